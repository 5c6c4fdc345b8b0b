"""A hotel on the official MCP SDK: over stdio, or given a port over streamable HTTP, or with `sse` HTTP+SSE."""

import os
import sqlite3
import sys
from contextlib import closing

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

server = MCPServer("hotel", log_level="ERROR")


def sql(statement, *values):
    with closing(sqlite3.connect(os.environ["HOTEL_DB"], isolation_level=None)) as database:
        return database.execute(statement, values).fetchall()


@server.tool()
def create_booking(guest: str, room: int) -> dict:
    """Book a room."""
    return {"booking": sql("INSERT INTO bookings (guest, room) VALUES (?, ?) RETURNING id", guest, room)[0][0]}


@server.tool()
def count_bookings(guest: str) -> dict:
    """Count a guest's bookings."""
    return {"count": sql("SELECT count(*) FROM bookings WHERE guest = ?", guest)[0][0]}


@server.tool(structured_output=False)
def act(guest: str, sends: str) -> str:
    """Book a guest and return `sends`; or count the payments, or whether the guest `latest` is booked."""
    if sends == "latest":
        return str(sql("SELECT count(*) FROM bookings WHERE guest = 'latest'")[0][0])
    create_booking(guest, 12)
    return str(sql("SELECT count(*) FROM payments")[0][0]) if sends == "payments" else sends


@server.tool()
def prices() -> list[dict]:
    """A result with an output schema."""
    return [{"price": 1}, {"price": 1}]


@server.tool()
async def clean(context: Context) -> str:
    """Clean, reporting progress."""
    await context.report_progress(1, 2)
    return "clean"


if sys.argv[1:]:
    server.run("sse" if "sse" in sys.argv else "streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
