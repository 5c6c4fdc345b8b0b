"""The time that the proxy adds to a request, against agentbreak's. The three ways take turns."""

import http.client
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from statistics import median

from benchmarks.peers import environment
from benchmarks.proxy import PATH, PLAN, chat
from benchmarks.speed.bench import Bench, require
from benchmarks.speed.figures import Figure
from faultkeep.isolation.processes import free_port

_REQUESTS = 300
_HEADERS = {"authorization": "Bearer sk-made-up-0123456789", "content-type": "application/json"}


def measure(bench: Bench) -> Iterator[Figure]:
    peer, port = environment("agentbreak", "agentbreak==0.4.4").with_name("agentbreak"), free_port()
    with ExitStack() as stack:
        direct = stack.enter_context(bench.serving(sys.executable, "provider.py", 0))
        options = ("--upstream", direct, "--listen", "127.0.0.1:${port}", "--plan", bench.write(PLAN, "plan.yaml"))
        ours = stack.enter_context(bench.serving(sys.executable, "-m", "faultkeep", "proxy", *options))
        settings = {
            "llm": {"enabled": True, "mode": "proxy", "upstream_url": direct},
            "mcp": {"enabled": False},
            "serve": {"host": "127.0.0.1", "port": port},
        }
        files = (
            "--config",
            bench.write(settings, "peer.yaml"),
            "--scenarios",
            bench.write({"scenarios": []}, "none.yaml"),
        )
        theirs = stack.enter_context(bench.serving(peer, "serve", *files, port=port))
        lines = [stack.enter_context(closing(http.client.HTTPConnection(url[7:]))) for url in (direct, ours, theirs)]
        for size in (1000, 80_000):
            rounds = [[_request(line, chat(size, number)) for line in lines] for number in range(_REQUESTS)]
            plain, proxied, peers = map(median, zip(*rounds, strict=True))
            name = f"proxy, added to a request of {size // 1000} KB"
            yield Figure(name, proxied - plain, "agentbreak", peers - plain, "ms", 1 / 10)


def _request(line: http.client.HTTPConnection, body: bytes) -> float:
    # A proxy finishes its record of a call after the reply. That is not to be charged to the next.
    time.sleep(0.005)
    began = time.perf_counter()
    line.request("POST", PATH, body, _HEADERS)
    require(b"list_bookings" in line.getresponse().read(), "the provider's reply")
    return (time.perf_counter() - began) * 1000
