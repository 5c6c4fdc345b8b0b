"""A judge that speaks Chat Completions, Messages and Responses, and keeps what it was sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple


class Asked(NamedTuple):
    instructions: str
    text: str
    headers: dict


class MockJudge(HTTPServer):
    """`policy` turns the material into a reply. The first requests get `statuses` instead."""

    def __init__(self, policy, statuses=()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.policy, self.statuses, self.requests = policy, list(statuses), []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        judge, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        *system, turn = (message["content"] for message in body.get("messages") or [{"content": body["input"]}])
        judge.requests.append(
            Asked(body.get("system") or body.get("instructions") or system[0], turn, dict(self.headers))
        )
        text = json.dumps(judge.policy(json.loads(turn)))
        replies = {
            "/v1/messages": {"type": "message", "content": [{"type": "text", "text": text}], "stop_reason": "end_turn"},
            "/v1/responses": {"output": [{"type": "message", "content": [{"type": "output_text", "text": text}]}]},
            "/v1/chat/completions": {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]},
        }
        self.send_response(judge.statuses.pop(0) if judge.statuses else 200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(replies[self.path]).encode())
