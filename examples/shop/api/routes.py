from flask import Blueprint, g

from api import orders

blueprint = Blueprint("orders", __name__)


@blueprint.get("/<int:order_id>/receipt")
def receipt(order_id: int) -> dict[str, object]:
    return orders.load_receipt(g.db, order_id)


@blueprint.delete("/<int:order_id>")
def cancel_order(order_id: int) -> str:
    orders.cancel(g.db, order_id)
    return ""
