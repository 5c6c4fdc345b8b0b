"""The shop's REST server, with an inbox that offers a message until it is acknowledged (`inbox.py PORT`)."""

import os
import sqlite3
import sys
from contextlib import closing
from http.server import ThreadingHTTPServer

import shop
from base import Json, refusal


def next_message() -> Json:
    """Show the oldest message that has not been acknowledged."""
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db:
        row = db.execute("SELECT id, text FROM inbox WHERE NOT acknowledged ORDER BY id").fetchone()
    return {"status": "waiting", "id": row[0], "text": row[1]} if row else {"status": "empty"}


def ack_message(message: str, idempotency_key: str | None = None) -> Json:
    """Acknowledge a message."""
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db, db:
        if not db.execute("UPDATE inbox SET acknowledged = 1 WHERE id = ?", (message,)).rowcount:
            raise refusal(f"there is no message {message}")
    return {"status": "acknowledged", "id": message}


if __name__ == "__main__":
    shop.TOOLS.update(next_message=next_message, ack_message=ack_message)
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), shop.Handler).serve_forever()
