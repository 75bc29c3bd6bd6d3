import sqlite3

from flask import Flask, g

from api.routes import blueprint

app = Flask(__name__)
app.register_blueprint(blueprint, url_prefix="/api/orders")


@app.before_request
def connect() -> None:
    g.db = sqlite3.connect("shop.db", isolation_level=None)
