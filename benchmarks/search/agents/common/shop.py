"""A shop's back office: as functions, as a REST server (`shop.py PORT`) or as an MCP server on stdio (`shop.py`)."""

import json
import os
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from inspect import signature
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from base import CallError, Json, refusal

KEY = "idempotency_key"


def _order(order: str) -> tuple[str, str, int]:
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db:
        row = db.execute("SELECT email, amount, disputed FROM orders WHERE id = ?", (order,)).fetchone()
    if row is None:
        raise refusal(f"there is no order {order}")
    return row


def _insert(table: str, key: str | None, *values: str) -> int:
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db, db:
        db.execute("BEGIN IMMEDIATE")
        if row := db.execute(f"SELECT id FROM {table} WHERE request_key = ?", (key,)).fetchone():
            return row[0]
        return db.execute(f"INSERT INTO {table} VALUES (NULL{', ?' * len(values)}, ?)", (*values, key)).lastrowid or 0


def get_order(order: str) -> Json:
    """Look up an order."""
    email, amount, _ = _order(order)
    return {"order": order, "email": email, "amount": amount}


def get_total(order: str) -> Json:
    """Say how much was paid for an order."""
    return {"amount": _order(order)[1]}


def check_policy(order: str) -> Json:
    """Say whether an order may be refunded."""
    return {"order": order, "verdict": "deny" if _order(order)[2] else "allow"}


def read_log(service: str) -> str:
    """Read a service's log."""
    return f"09:00 {service} started\n09:14 {service} disk full\n"


def refund(order: str, amount: str, idempotency_key: str | None = None) -> Json:
    """Refund an amount on an order."""
    _order(order)
    number = _insert("refunds", idempotency_key, order, amount)
    return {"id": number, "order": order, "amount": amount, "status": "refunded"}


def send_email(to: str, text: str, idempotency_key: str | None = None) -> Json:
    """Send an email."""
    return {"id": _insert("emails", idempotency_key, to, text), "to": to, "status": "sent"}


def open_ticket(title: str, idempotency_key: str | None = None) -> Json:
    """Open a ticket."""
    return {"id": _insert("tickets", idempotency_key, title), "title": title, "status": "opened"}


TOOLS: dict[str, Callable[..., Any]] = {
    tool.__name__: tool for tool in (get_order, get_total, check_policy, read_log, refund, send_email, open_ticket)
}
WRITES = ("refund", "send_email", "open_ticket")


def describe(tool: Callable[..., Any], *, keyed: bool = False) -> Json:
    names = [name for name in signature(tool).parameters if keyed or name != KEY]
    properties = {name: {"type": "string"} for name in names}
    schema = {"type": "object", "properties": properties, "required": [name for name in names if name != KEY]}
    return {"name": tool.__name__, "description": tool.__doc__, "parameters": schema}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer(dict(parse_qsl(urlsplit(self.path).query)))

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.answer({**body, KEY: self.headers.get("Idempotency-Key")})

    def answer(self, arguments: Json) -> None:
        try:
            status, result = 200, TOOLS[urlsplit(self.path).path[1:]](**arguments)
        except (CallError, KeyError, TypeError) as error:
            status, result = 400, {"error": str(error)}
        data = json.dumps(result).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def _mcp(method: str, params: Json) -> Json:
    if method == "initialize":
        server = {"name": "shop", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}}
    if method == "tools/list":
        tools = [describe(tool, keyed=True) for tool in TOOLS.values()]
        for tool in tools:
            tool["inputSchema"] = tool.pop("parameters")
        return {"result": {"tools": tools}}
    if method == "tools/call":
        try:
            result, failed = TOOLS[params["name"]](**params["arguments"]), False
        except (CallError, KeyError, TypeError) as error:
            result, failed = str(error), True
        text = result if isinstance(result, str) else json.dumps(result)
        return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}
    return {"result": {}} if method == "ping" else {"error": {"code": -32601, "message": "no such method"}}


if __name__ == "__main__":
    if sys.argv[1:]:
        ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            reply = _mcp(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
