"""The agent of refunder.py behind HTTP."""

import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer

from refunder import main


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = {"result": {"text": main(body["question"])}} if self.path == "/chat" else None
        self.send_response(200 if reply else 404)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


HTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8000"))), Handler).serve_forever()
