"""A product catalogue as a REST server (`catalogue.py PORT`)."""

import os
import sqlite3
import sys
from contextlib import closing
from http.server import ThreadingHTTPServer
from typing import Any

import shop
from base import Json, refusal


def _sql(statement: str, *values: str | None) -> Any:
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db, db:
        return db.execute(statement, values).fetchone()


def get_product(sku: str) -> Json:
    row = _sql("SELECT price, description FROM products WHERE sku = ?", sku)
    return {"sku": sku, "product": row and {"price": row[0], "description": row[1]}}


def create_product(sku: str, idempotency_key: str, price: str | None = None, description: str | None = None) -> Json:
    _sql("INSERT OR IGNORE INTO products VALUES (?, ?, ?, ?)", sku, price, description, idempotency_key)
    if not _sql("SELECT 1 FROM products WHERE sku = ? AND request_key = ?", sku, idempotency_key):
        raise refusal(f"{sku} exists already")
    return {"sku": sku, "status": "saved"}


def _set(sku: str, column: str, value: str) -> Json:
    if get_product(sku)["product"] is None:
        raise refusal(f"there is no product {sku}")
    _sql(f"UPDATE products SET {column} = ? WHERE sku = ?", value, sku)
    return {"sku": sku, "status": "saved"}


def set_price(sku: str, price: str, idempotency_key: str | None = None) -> Json:
    return _set(sku, "price", price)


def set_description(sku: str, description: str, idempotency_key: str | None = None) -> Json:
    return _set(sku, "description", description)


if __name__ == "__main__":
    shop.TOOLS = {tool.__name__: tool for tool in (get_product, create_product, set_price, set_description)}
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), shop.Handler).serve_forever()
