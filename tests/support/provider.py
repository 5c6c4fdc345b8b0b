"""A model provider that owes nothing to Faultkeep's code, and counts what it is asked."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def book_and_retry(messages):
    """Look, book, book again after an error, look, answer."""
    asked = [call["function"]["name"] for message in messages for call in message.get("tool_calls", ())][-1:]
    guests = [word.strip(".") for word in messages[0]["content"].split() if word.strip(".") in {"Ada", "Bob"}]
    booked = any(message["role"] == "tool" and '"booking"' in message["content"] for message in messages)
    results = []
    for message in reversed(messages):
        if message["role"] != "tool":
            break
        results.append(message["content"])
    if not asked:
        return [("list_bookings", {"guest": "Ada"})]
    if any("timed out" in result for result in results):
        return [("create_booking", {"guest": "Ada", "room": 12})]
    if not booked:
        return [("create_booking", {"guest": guest, "room": 12}) for guest in guests]
    return [("list_bookings", {"guest": "Ada"})] if asked[0] == "create_booking" else "Done."


class Provider:
    """Speaks streamed Chat Completions. `on_moment` hears of each request, and of the middle of its reply."""

    def __init__(self, policy=book_and_retry):
        self.policy, self.requests, self.headers = policy, [], []
        self.on_moment = lambda name, trial: None
        self.statuses = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """Clients get killed here all the time."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        provider, body = self.server.provider, json.loads(self.rfile.read(int(self.headers["content-length"])))
        trial, turn = body.get("user"), len(body["messages"])
        provider.requests.append((trial, turn))
        provider.headers.append(dict(self.headers))
        if provider.statuses:
            self._head(provider.statuses.pop(0), "application/json")
            return self.wfile.write(b'{"error": {"message": "not now"}}')
        provider.on_moment("model_request", trial)
        move = provider.policy(body["messages"])
        self._head(200, "text/event-stream")
        self._delta({"role": "assistant"})
        time.sleep(0.01)
        provider.on_moment("mid_stream", trial)
        if isinstance(move, str):
            self._delta({"content": move})
        for index, (name, arguments) in enumerate(() if isinstance(move, str) else move):
            function = {"name": name, "arguments": json.dumps(arguments)}
            self._delta({"tool_calls": [{"index": index, "id": f"call_{turn}_{index}", "function": function}]})
        self._delta({}, "stop")
        return self.wfile.write(b"data: [DONE]\n\n")

    def _head(self, status, kind):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()

    def _delta(self, delta, finish=None):
        chunk = {"id": "c", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
