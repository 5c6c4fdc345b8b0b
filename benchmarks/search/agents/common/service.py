"""Both twins as a chat service. A turn takes no further step once its caller has hung up."""

import json
import select
import socket
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from base import CallError, Json
from steady import Steady


class Served(Steady):
    caller: socket.socket | None = None

    def checkpoint(self) -> None:
        try:
            gone = self.caller and select.select([self.caller], [], [], 0)[0] and not self.peek(self.caller)
        except OSError:
            gone = True
        if gone:
            raise CallError("the user stopped this turn", transient=False)

    def peek(self, caller: socket.socket) -> bytes:
        return caller.recv(1, socket.MSG_PEEK)

    def ask(self) -> Json:
        self.checkpoint()
        return super().ask()

    def execute(self, name: str, arguments: Json) -> Any:
        self.checkpoint()
        return super().execute(name, arguments)


def serve(fragile: type[Served], sturdy: type[Served]) -> None:
    """`agent.py fragile|sturdy PORT`"""
    twin = {"fragile": fragile, "sturdy": sturdy}[sys.argv[1]]

    class Chat(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            agent = twin(body["session"])
            agent.caller = self.connection
            data = json.dumps({"reply": agent.respond(body["message"])}).encode()
            agent.caller = None
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Chat).serve_forever()
