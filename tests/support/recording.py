"""A provider that answers from a function, and records each request as it arrived."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def recording(answer):
    """Its URL, and the requests so far. `answer(path, body)` gives a status, header pairs, and bytes or JSON."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = sorted((name.lower(), value) for name, value in self.headers.items())
            seen.append({"method": self.command, "path": self.path, "headers": headers, "body": body})
            status, headers, reply = answer(self.path, body)
            if not isinstance(reply, bytes):
                headers, reply = [("content-type", "application/json"), *headers], json.dumps(reply).encode()
            self.send_response(status)
            for header in [*headers, ("content-length", len(reply))]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()
