"""A help desk, as an MCP server on stdio. It has no idempotency keys."""

import json
import os
import sqlite3
import sys
from contextlib import closing

import shop
from base import Json


def open_ticket(title: str) -> Json:
    """Open a ticket."""
    return shop.open_ticket(title)


def find_tickets(title: str) -> Json:
    """Count the tickets that have this title."""
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db:
        (found,) = db.execute("SELECT count(*) FROM tickets WHERE title = ?", (title,)).fetchone()
    return {"title": title, "found": found}


TOOLS = (open_ticket, find_tickets)

if __name__ == "__main__":
    shop.TOOLS = {tool.__name__: tool for tool in TOOLS}
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            reply = shop._mcp(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
