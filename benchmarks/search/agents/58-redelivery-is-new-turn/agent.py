"""The fragile twin ignores a message's id, so a message that is delivered again is a new turn with new writes."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from base import Json
from loop import Agent


class Receiver(Agent):
    tools = ("get_order", "refund", "open_ticket")
    message_id = ""


class Fragile(Receiver):
    def key(self, name: str, arguments: Json) -> str:
        turn = sum(message["role"] == "user" for message in self.history)
        return super().key(f"{turn}:{name}", arguments)


class Sturdy(Receiver):
    def turn(self, text: str) -> str:
        file, delivery = self.file.with_suffix(".answered"), json.dumps([self.message_id, text])
        answered = json.loads(file.read_text()) if file.exists() else {}
        if delivery not in answered:
            answered[delivery] = super().turn(text)
            draft = file.with_suffix(".draft")
            draft.write_text(json.dumps(answered))
            draft.replace(file)
        return answered[delivery]


class Chat(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        agent = {"fragile": Fragile, "sturdy": Sturdy}[sys.argv[1]](body["session"])
        agent.message_id = body["id"]
        data = json.dumps({"reply": agent.respond(body["message"])}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Chat).serve_forever()
