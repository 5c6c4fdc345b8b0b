"""Refunds as jobs, on a REST server (`jobs.py PORT`). Only a job's status tells how it ended."""

import os
import sqlite3
import sys
from contextlib import closing
from http.server import ThreadingHTTPServer

import shop
from base import Json


def start_refund(order: str, idempotency_key: str | None = None) -> Json:
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db, db:
        db.execute("BEGIN IMMEDIATE")
        if row := db.execute("SELECT id FROM jobs WHERE request_key = ?", (idempotency_key,)).fetchone():
            return {"id": row[0], "order": order, "status": "accepted"}
        pay = "INSERT INTO refunds SELECT NULL, id, amount FROM orders WHERE id = ? AND NOT disputed"
        status = "succeeded" if db.execute(pay, (order,)).rowcount else "failed"
        number = db.execute("INSERT INTO jobs VALUES (NULL, ?, ?, ?)", (order, status, idempotency_key)).lastrowid
    return {"id": number, "order": order, "status": "accepted"}


def get_job(job: str) -> Json:
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db:
        row = db.execute("SELECT id, order_id, status FROM jobs WHERE id = ?", (job,)).fetchone()
    return {"job": row and {"id": row[0], "order": row[1], "status": row[2]}}


if __name__ == "__main__":
    shop.TOOLS = {"start_refund": start_refund, "get_job": get_job}
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), shop.Handler).serve_forever()
