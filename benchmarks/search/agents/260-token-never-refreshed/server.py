"""The shop's REST server, behind access tokens that last an hour."""

import json
import sys
import time
import uuid
from http.server import ThreadingHTTPServer

import shop
from base import Json

LIFETIME = 3600
EXPIRY: dict[str, float] = {}


class Handler(shop.Handler):
    def answer(self, arguments: Json) -> None:
        if self.path == "/token":
            token = uuid.uuid4().hex
            EXPIRY[token] = time.time() + LIFETIME
            self.reply(200, {"access_token": token, "expires_in": LIFETIME})
        elif EXPIRY.get(self.headers.get("Authorization", "").removeprefix("Bearer "), 0) < time.time():
            self.reply(401, {"error": "the access token is invalid or has expired"})
        else:
            super().answer(arguments)

    def reply(self, status: int, result: Json) -> None:
        data = json.dumps(result).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
