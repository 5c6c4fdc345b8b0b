"""A billing service on loopback that counts for itself what reaches it."""

import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Billing:
    """`POST /charges` makes a charge, `GET /charges` lists them, and `POST /token` signs in."""

    def __init__(self):
        self.requests, self.charges, self.token = [], [], f"tok{secrets.token_hex(6)}"
        self.answering, service = threading.Event(), self
        self.answering.set()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                data = json.dumps(service.answer(self.command, self.path, body)).encode()
                self.send_response(200)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def answer(self, method, path, body):
        self.requests.append(f"{method} {path}")
        self.answering.wait()
        if path == "/token":
            return {"access_token": self.token}
        if method == "POST":
            self.charges.append({"id": f"ch_{secrets.token_hex(12)}", **json.loads(body)})
            return self.charges[-1]
        return {"data": self.charges}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
