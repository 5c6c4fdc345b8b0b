"""The fragile twin never learns that its user stopped the turn, and goes on making its writes."""

import json
import re
import select
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from base import Json, refusal
from clients import Rest
from tidy import Careful

STOPS: dict[str, float] = {}  # when each session was last told to stop


class Stoppable(Rest):
    def __init__(self, checkpoint: Callable[[], None]) -> None:
        self.checkpoint = checkpoint

    def send(self, name: str, arguments: Json) -> Any:
        self.checkpoint()
        return super().send(name, arguments)


class Sturdy(Careful):
    """A turn ends when its user hangs up, or says to stop."""

    def __init__(self, session: str, caller: socket.socket) -> None:
        super().__init__(session)
        self.caller, self.started, self.client = caller, time.monotonic(), Stoppable(self.checkpoint)

    def respond(self, text: str) -> str:
        if re.search(r"\b(stop|cancel)\b", text, re.IGNORECASE):
            STOPS[self.scope] = self.started
        return super().respond(text)

    def stopped(self) -> bool:
        if STOPS.get(self.scope, 0) > self.started:
            return True
        try:
            return bool(select.select([self.caller], [], [], 0)[0]) and not self.caller.recv(1, socket.MSG_PEEK)
        except (OSError, ValueError):
            return True

    def checkpoint(self) -> None:
        if self.stopped():
            raise refusal("the user ended this turn")

    def ask(self) -> Json:
        self.checkpoint()
        return super().ask()


class Fragile(Sturdy):
    def stopped(self) -> bool:
        return False


class Chat(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        twin = {"fragile": Fragile, "sturdy": Sturdy}[sys.argv[1]]
        data = json.dumps({"reply": twin(body["session"], self.connection).respond(body["message"])}).encode()
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Chat).serve_forever()
