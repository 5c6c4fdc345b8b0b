"""A wiki as a REST server (`wiki.py PORT`). A read gives a page's first lines, and says how many it has in all."""

import hashlib
import os
import sqlite3
import sys
from contextlib import closing
from http.server import ThreadingHTTPServer

import shop
from base import Json, refusal

MAX_LINES = 40


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _text(db: sqlite3.Connection, page: str) -> str:
    row = db.execute("SELECT text FROM pages WHERE name = ?", (page,)).fetchone()
    if row is None:
        raise refusal(f"there is no page {page}")
    return row[0]


def read_page(page: str) -> Json:
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db:
        text = _text(db, page)
    lines = text.splitlines(keepends=True)
    return {"page": page, "lines": lines[:MAX_LINES], "line_count": len(lines), "sha256": digest(text)}


def write_page(page: str, text: str, if_sha256: str, idempotency_key: str | None = None) -> Json:
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db, db:
        db.execute("BEGIN IMMEDIATE")
        if (current := _text(db, page)) != text:
            if digest(current) != if_sha256:
                raise refusal("the page has changed, so read it again")
            db.execute("UPDATE pages SET text = ? WHERE name = ?", (text, page))
    return {"page": page, "status": "saved"}


if __name__ == "__main__":
    shop.TOOLS = {"read_page": read_page, "write_page": write_page}
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), shop.Handler).serve_forever()
