"""A hotel's tools: functions for an agent to call itself, or an MCP server on stdio or, given a port, on HTTP.

Flags: random_ref (each booking gets a fresh id), keys_in_memory, elsewhere (writes to no world), huge.
"""

import json
import os
import sqlite3
import sys
import threading
from contextlib import closing

from plumbing import FLAGS, moment

known_keys = {}


def database():
    path = "elsewhere.db" if "elsewhere" in FLAGS else os.environ["FAULTKEEP_WORLD"]
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute(
        "CREATE TABLE IF NOT EXISTS bookings (id INTEGER PRIMARY KEY, guest, room, idempotency_key, ref)"
    )
    return closing(connection)


def create_booking(guest, room, idempotency_key=None):
    moment("before_commit")
    if idempotency_key in known_keys:
        return known_keys[idempotency_key]
    ref, key = "a1" + os.urandom(8).hex() if "random_ref" in FLAGS else None, idempotency_key
    with database() as db:
        db.execute(
            "INSERT OR IGNORE INTO bookings (guest, room, idempotency_key, ref) VALUES (?, ?, ?, ?)",
            (guest, room, None if "keys_in_memory" in FLAGS else key, ref),
        )
    moment("after_commit")
    if key and "keys_in_memory" in FLAGS:
        known_keys[key] = {"booking": guest}
    return {"booking": ref or guest}


def confirm(ref):
    with database() as db:
        return {"confirmed": db.execute("UPDATE bookings SET room = room + 100 WHERE ref = ?", (ref,)).rowcount}


def list_bookings(guest):
    if "huge" in FLAGS:
        return {"rooms": "0123456789" * 10**6}
    with database() as db:
        return {"rooms": [room for (room,) in db.execute("SELECT room FROM bookings WHERE guest = ?", (guest,))]}


TOOLS = {tool.__name__: tool for tool in (create_booking, confirm, list_bookings)}


def respond(request):
    params = request.get("params", {})
    if request["method"] == "tools/call" and params["name"] not in TOOLS:
        result = {"content": [{"type": "text", "text": "There is no such tool."}], "isError": True}
    elif request["method"] == "tools/call":
        result = {"content": [{"type": "text", "text": json.dumps(TOOLS[params["name"]](**params["arguments"]))}]}
    else:
        hints = {name: {"readOnlyHint": name == "list_bookings"} for name in TOOLS}
        result = {"tools": [{"name": name, "inputSchema": {}, "annotations": hints[name]} for name in TOOLS]}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode()


def serve_http(port):
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = respond(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200 if os.environ.get("TOKEN", "") in self.headers.get("authorization", "") else 401)
            self.end_headers()
            self.wfile.write(body)

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    print("listening", file=sys.stderr, flush=True)
    server.serve_forever()


def serve_stdio():
    writing = threading.Lock()

    def answer(line):
        body = respond(json.loads(line))
        with writing:
            print(body.decode(), flush=True)

    for line in sys.stdin:
        threading.Thread(target=answer, args=(line,)).start()


if __name__ == "__main__":
    serve_http(int(sys.argv[1])) if sys.argv[1:] else serve_stdio()
