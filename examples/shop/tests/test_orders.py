import sqlite3
from pathlib import Path

from api.orders import load_receipt


def test_a_receipt_is_in_cents():
    db = sqlite3.connect(":memory:")
    for migration in sorted(Path("db/migrations").iterdir()):
        db.executescript(migration.read_text())
    db.executescript("INSERT INTO customers (id, name) VALUES (1, 'Cafe'); INSERT INTO orders VALUES (7, 1, 1250)")
    assert load_receipt(db, 7) == {"customer": "Cafe", "cents": 1250}
