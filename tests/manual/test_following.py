"""Following each page from top to bottom, in a copy of the examples. Only a stand-in on loopback is ever called."""

import asyncio
import json
import re
import shutil
import signal
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from faultkeep.core.exchange import Request
from faultkeep.experiment.script import ScriptRule
from faultkeep.gateway.models.scripted import Script
from faultkeep.protocols import protocol_for
from tests.manual.pages import BLOCKS, blocks
from tests.support.lab import ROOT, temporal_server, until

PAY = {"tool": "pay", "arguments": {"payee": "Acme", "amount": 1250}}
REFUND = {"tool": "refund", "arguments": {"order_id": 7, "amount": 25}}
RULES = [
    *(
        {"when": {"seen": word, **when}, "call": call}
        for word, call in (("Pay Acme", PAY), ("Refund order", REFUND))
        for when in ({"turn": 1}, {"contains": "timed out"})
    ),
    {"say": "Done."},
]
# Sections that speak of the reader's own folder, and the folder that stands for it.
OWN = {
    ("README.md", ""): "tests/manual/own_agent",
    ("frameworks.md", "Node"): "tests/starters/node",
    ("ci.md", ""): "examples/booking",
    ("packs.md", ""): "examples/booking",
}
# The reader's own experiment is a copy of sturdy.yaml, with as few trials as the page's commands need.
OWN_EXPERIMENT = {"ci.md": ("faultkeep.yaml", 4), "packs.md": ("agent.yaml", 1)}
NEED_NODE = {("frameworks.md", "Node")}
# For lines with no comment that says so.
EXITS = {"faultkeep run agent.yaml --pack": 1, "faultkeep run examples/booking/fragile.yaml": 1}
# Commands that last until they are stopped, and what they print once they are ready.
LASTING = {"faultkeep up": "Worker ready", "faultkeep proxy": "Listening on"}
OUTSIDE = re.compile(r"https://api\.(openai|anthropic)\.com|http://127\.0\.0\.1:(8000|4318)")
LEFTOVERS = shutil.ignore_patterns(".faultkeep", "__pycache__")
CALL_TESTS = """
import ast, asyncio, sys
names = {"__name__": "__main__"}
waiting = eval(compile(sys.argv[1], "block", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
if waiting:
    asyncio.run(waiting)
for name in [name for name in names if name.startswith("test_")]:
    names[name]()
"""


class StandIn(BaseHTTPRequestHandler):
    """A scripted provider, which also takes alerts and telemetry."""

    def do_POST(self):
        body, wire = (
            self.rfile.read(int(self.headers["content-length"])),
            protocol_for(Request("POST", self.path, {}, b"")),
        )
        if not wire:
            self.send_response(200)
            return self.end_headers()
        script = Script([ScriptRule(**rule) for rule in RULES], "", "")
        reply = script.answer(wire, Request("POST", "", {}, body), wire.conversation(json.loads(body)), repr(body))
        self.send_response(reply.status)
        self.send_header("content-type", reply.headers["content-type"])
        self.end_headers()
        return self.wfile.write(b"".join(asyncio.run(reply.read())))


class Reader:
    """Someone at a shell in the clone, with its environment active."""

    def __init__(self, lab, url):
        self.lab, self.url, self.clone, self.printed, self.background = lab, url, lab.folder.parent / "clone", "", []
        for name in {"examples", *OWN.values()}:
            shutil.copytree(ROOT / name, self.clone / name, dirs_exist_ok=True, ignore=LEFTOVERS)
        lab.folder = self.clone
        lab.env = {name: value for name, value in lab.env.items() if not name.startswith("OTEL_")}
        del lab.env["FAULTKEEP_ISOLATION"]
        lab.env |= {"PATH": f"{sys.prefix}/bin:{lab.env['PATH']}", "ALERT_URL": f"{url}/alert"}
        lab.env |= {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url, "OPENAI_API_KEY": "none"}
        # The frameworks bring pytest plugins of their own, which take seconds to load.
        lab.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "faultkeep.pytest_plugin"}

    def local(self, text):
        return self.confined(OUTSIDE.sub(self.url, text))

    def confined(self, text):
        assert set(re.findall(r"https?://[^/\s\"']+", text)) <= {self.url}, f"this would leave the test: {text}"
        return text

    def follow(self, block):
        if own := OWN.get((block.page, block.heading), OWN.get((block.page, ""))):
            self.lab.folder = self.clone / own
        if block.page in OWN_EXPERIMENT:
            (name, trials), sturdy = OWN_EXPERIMENT[block.page], (self.lab.folder / "sturdy.yaml").read_text()
            (self.lab.folder / name).write_text(re.sub(r"trials: \d+", f"trials: {trials}", sturdy))
        if block.language == "yaml" and block.file:
            (self.lab.folder / block.file).write_text(self.local(block.text))
        elif block.language == "sh":
            self.printed = "".join(self.type(line) for line in block.lines if not block.excused(line))
        elif block.language == "text":
            printed = " ".join(self.printed.split())
            shown = [
                " ".join(line.partition(" ...")[0].split()) for line in OUTSIDE.sub(self.url, block.text).split("\n")
            ]
            assert [line for line in shown if line not in printed] == [], f"{block} is not in:\n{self.printed}"

    def type(self, line):
        command, _, comment = self.local(line).partition(" #")
        command = command.strip()
        if command.startswith("source "):
            return ""
        if command.startswith("cd "):
            self.lab.folder = (self.lab.folder / command.removeprefix("cd ")).resolve(strict=True)
            return ""
        for file in filter(Path.exists, (self.lab.folder / name for name in re.findall(r"\S+\.yaml", command))):
            self.confined(re.sub(r"(?m)(^| )#.*", "", file.read_text()))
        running = self.lab.spawn("bash", "-c", f"exec env {command.removesuffix('&')}")
        if ready := next((text for start, text in LASTING.items() if command.startswith(start)), None):
            until(lambda: ready in running.err + running._out.read_text() or running.process.poll() is not None, line)
            assert running.process.poll() is None, running.finish()
            if command.endswith("&"):
                self.background.append(running)
                return ""
            running.signal(signal.SIGINT)
        done = running.finish(400)
        said = re.search(r"exits with (\d)", comment)
        expected = int(said[1]) if said else next((code for text, code in EXITS.items() if text in command), 0)
        assert (done.code, "Traceback" in done.err) == (expected, False), f"{line}\n{done.out}{done.err}"
        return done.out + done.err


@pytest.fixture
def reader(alone):
    alone.home.mkdir(mode=0o700)
    with temporal_server(alone.home), ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        reader = Reader(alone, f"http://127.0.0.1:{server.server_port}")
        yield reader
        for running in reader.background:
            running.signal(signal.SIGINT)
            running.finish()
        server.shutdown()


def part_of(block):
    return (block.page, block.heading if (block.page, block.heading) in NEED_NODE else "")


@pytest.mark.parametrize(
    "part",
    [
        pytest.param(
            part, id="#".join(filter(None, part)), marks=getattr(pytest.mark, "services" if part[1] else "slow")
        )
        for part in dict.fromkeys(map(part_of, blocks("sh")))
    ],
)
def test_a_pages_commands_exit_and_print_as_it_says(reader, part):
    for block in BLOCKS:
        if part_of(block) == part:
            reader.follow(block)


@pytest.mark.slow
@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_python_blocks_run(reader, block):
    reader.lab.folder = reader.clone / "examples" / "booking"
    done = reader.lab.spawn(sys.executable, "-c", CALL_TESTS, reader.local(block.text)).finish()
    assert done.code == 0, done.err
