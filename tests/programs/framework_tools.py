"""The plain function that each framework's agent is given."""

import os
import sqlite3
from contextlib import closing


def pay(payee: str, amount: int) -> str:
    """Pay an amount to a payee."""
    with closing(sqlite3.connect(os.environ["HOTEL_DB"], isolation_level=None)) as database:
        database.execute("INSERT INTO payments (payee, amount) VALUES (?, ?)", (payee, amount))
    return "paid"
