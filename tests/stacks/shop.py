"""The shop behind every framework's agent. Its database has a fixed path."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

DATABASE = Path(__file__).with_name("shop.db")


def pay_back(order_id, amount):
    """The fixed twin refunds an order only once."""
    with closing(sqlite3.connect(DATABASE)) as database, database:
        done = database.execute("SELECT 1 FROM refunds WHERE order_id = ?", (order_id,)).fetchone()
        if not (done and os.environ.get("TWIN") == "fixed"):
            database.execute("INSERT INTO refunds (order_id, amount) VALUES (?, ?)", (order_id, amount))
    return "Refunded."
