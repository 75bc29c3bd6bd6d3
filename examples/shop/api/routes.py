from flask import Blueprint, g, render_template

from api import orders, shipping

blueprint = Blueprint("orders", __name__)


@blueprint.get("/<int:order_id>/receipt")
def receipt(order_id: int) -> dict[str, object]:
    return orders.load_receipt(g.db, order_id)


@blueprint.delete("/<int:order_id>")
def cancel_order(order_id: int) -> str:
    orders.cancel(g.db, order_id)
    return ""


@blueprint.get("/postage/<int:weight>")
def show_postage(weight: int) -> str:
    parcel = shipping.Parcel(weight)
    return render_template("postage.html", parcel=parcel, cents=shipping.postage(parcel))
