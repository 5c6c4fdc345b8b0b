"""The shop's REST server, with a paged list of disputed orders (`disputes.py PORT`)."""

import os
import sqlite3
import sys
from contextlib import closing
from http.server import ThreadingHTTPServer

import shop
from base import Json

PAGE = 2


def list_disputes(cursor: str = "") -> Json:
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db:
        orders = [row[0] for row in db.execute("SELECT order_id FROM disputes ORDER BY order_id")]
    rest = [order for order in orders if order > cursor]
    return {"orders": rest[:PAGE], "total": len(orders), "next_cursor": rest[PAGE - 1] if rest[PAGE:] else None}


if __name__ == "__main__":
    shop.TOOLS["list_disputes"] = list_disputes
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), shop.Handler).serve_forever()
