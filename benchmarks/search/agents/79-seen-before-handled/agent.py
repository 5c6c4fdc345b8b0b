"""The fragile twin marks a message as seen before handling it, so the redelivery after a failure is dropped."""

import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from base import CallError
from loop import Agent

SEEN: dict[str, str] = {}
INBOX = threading.Lock()


class Sturdy(Agent):
    tools = ("refund", "send_email")

    def receive(self, delivery: str, text: str) -> str:
        with INBOX:
            if (earlier := self.duplicate(delivery)) is not None:
                return earlier
            try:
                SEEN[delivery] = self.handle(text)
            except CallError as error:
                return self.apology(error)
            return SEEN[delivery]

    def duplicate(self, delivery: str) -> str | None:
        return SEEN.get(delivery)

    def handle(self, text: str) -> str:
        """Attach the orders that the message names, and hand it to the model."""
        for order in re.findall(r"order ([A-Z]\d+)", text):
            text += f"\n[Order {order} cost {self.execute('get_order', {'order': order})['amount']}]"
        with self.exclusive():
            self.history = json.loads(self.file.read_text()) if self.file.exists() else []
            return self.turn(text)


class Fragile(Sturdy):
    def duplicate(self, delivery: str) -> str | None:
        earlier = super().duplicate(delivery)
        SEEN.setdefault(delivery, "")
        return earlier


class Chat(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        twin = {"fragile": Fragile, "sturdy": Sturdy}[sys.argv[1]]
        data = json.dumps({"reply": twin(body["session"]).receive(body["id"], body["message"])}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Chat).serve_forever()
