"""A stand-in for the billing API. It takes its port as an argument, and accepts every refund."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

refunds: dict[object, int] = {}


class Billing(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        refund = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        number = refunds.setdefault(self.headers["Idempotency-Key"] or object(), len(refunds) + 1)
        self.send_response(201)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"id": f"re_{number}", **refund}).encode())


HTTPServer(("127.0.0.1", int(sys.argv[1])), Billing).serve_forever()
