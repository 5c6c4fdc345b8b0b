"""The shop's REST server, as a service that knows nothing of idempotency keys."""

import sys
from http.server import ThreadingHTTPServer
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "common"))

import shop
from base import Json


class Handler(shop.Handler):
    def answer(self, arguments: Json) -> None:
        super().answer({name: value for name, value in arguments.items() if name != shop.KEY})


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
