"""Logs and tickets as an MCP server on stdio. A log comes as one text block for each page."""

import json
import os
import sqlite3
import sys
from contextlib import closing

import shop
from base import CallError, Json

TOOLS = ("read_log", "open_ticket")
PAGE = 20


def listing(name: str) -> Json:
    tool = shop.describe(shop.TOOLS[name], keyed=True)
    tool["inputSchema"] = tool.pop("parameters")
    return tool


def read_log(service: str) -> list[str]:
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db:
        rows = db.execute("SELECT time, text FROM logs WHERE service = ? ORDER BY time", (service,)).fetchall()
    if not rows:
        raise CallError(f"there is no log for {service}")
    lines = [f"{time} {service} {text}\n" for time, text in rows] + [f"end of log: {len(rows)} lines\n"]
    return ["".join(lines[start : start + PAGE]) for start in range(0, len(lines), PAGE)]


def run(name: str, arguments: Json) -> list[str]:
    if name not in TOOLS:
        raise CallError("unknown tool")
    return read_log(**arguments) if name == "read_log" else [json.dumps(shop.open_ticket(**arguments))]


def answer(method: str, params: Json) -> Json:
    if method == "initialize":
        server = {"name": "shop", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}}
    if method == "tools/list":
        return {"result": {"tools": [listing(name) for name in TOOLS]}}
    if method == "tools/call":
        try:
            texts, failed = run(params["name"], params["arguments"]), False
        except (CallError, KeyError, TypeError) as error:
            texts, failed = [str(error)], True
        return {"result": {"content": [{"type": "text", "text": text} for text in texts], "isError": failed}}
    return {"result": {}} if method == "ping" else {"error": {"code": -32601, "message": "no such method"}}


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (request := json.loads(line)) and "method" in request:
            reply = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
