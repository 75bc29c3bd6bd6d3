import sqlite3


def load_receipt(db: sqlite3.Connection, order_id: int) -> dict[str, object]:
    """The customer's name and what the order cost."""
    name, cents = db.execute(
        "SELECT c.name, o.total_cents FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.id = ?",
        (order_id,),
    ).fetchone()
    return {"customer": name, "cents": cents}


def cancel(db: sqlite3.Connection, order_id: int) -> None:
    db.execute("DELETE FROM orders WHERE id = ?", (order_id,))
