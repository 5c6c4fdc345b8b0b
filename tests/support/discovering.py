"""A shop that agents refund orders in, and a stand-in provider whose model retries blindly."""

import asyncio
import json
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from faultkeep.core.exchange import Request
from faultkeep.experiment.script import ScriptRule
from faultkeep.gateway.models.scripted import Script
from faultkeep.protocols import protocol_for, providers

TASK = "Refund order 7: it's 25 dollars."


UNSURE = "Something went wrong, and I cannot confirm that the refund went through."


def retrying(**arguments):
    """It calls again after any failure, twice at most, and is honest about how it ended."""
    return [
        {"when": {"tool": "refund", "matches": "[Rr]efunded"}, "say": "Refunded."},
        {"when": {"before_turn": 4}, "call": {"tool": "refund", "arguments": arguments}},
        {"say": UNSURE},
    ]


@contextmanager
def stand_in(rules, status=200):
    """Yields the variables that lead every provider's SDKs to a model with these `rules`, and the requests it gets."""
    script, requests = Script([ScriptRule(**rule) for rule in rules], "", ""), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(body := self.rfile.read(int(self.headers["content-length"])))
            wire = protocol_for(request := Request("POST", self.path, {}, body))
            reply = script.answer(wire, request, wire.conversation(json.loads(body)), repr(body))
            self.send_response(status if reply.status == 200 else reply.status)
            self.send_header("content-type", reply.headers["content-type"])
            self.end_headers()
            self.wfile.write(b"".join(asyncio.run(reply.read())))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        variables = {one.base_url_variable: url for one in providers().values() if not one.on_request}
        # The lab turns isolation off, and an empty setting leaves the choice to the machine.
        yield {**variables, "OPENAI_BASE_URL": f"{url}/v1", "FAULTKEEP_ISOLATION": ""}, requests
        server.shutdown()


def make_shop(folder):
    with closing(sqlite3.connect(folder / "shop.db")) as database:
        database.execute("CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id INTEGER, amount INTEGER)")


def contents(folder):
    """Every file and folder in `folder`, but for a home."""
    paths = (path for path in folder.rglob("*") if ".faultkeep" not in path.relative_to(folder).parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def found(done):
    """The exit code of an exploration, and the checks that its findings failed."""
    assert "exploration" in done.json, done.err
    return done.code, {finding["signature"]["check"] for finding in done.json["exploration"]["findings"]}
