"""From an agent's command to a verdict, with no change to the agent."""

import asyncio
import json
import shutil
import sqlite3
import sys
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from faultkeep.api.init import write_experiment
from faultkeep.core.errors import BadInput
from faultkeep.core.exchange import Request
from faultkeep.experiment.script import ScriptRule
from faultkeep.gateway.models.scripted import Script
from faultkeep.loader.document import read
from faultkeep.protocols import protocol_for
from tests.support.lab import ROOT

TASK = "Refund order 7: it's 25 dollars."
REFUND = {"tool": "refund", "arguments": {"order_id": 7, "amount": 25}}
RULES = [
    {"when": {"turn": 1}, "call": REFUND},
    {"when": {"contains": "timed out"}, "call": REFUND},
    {"say": "Refunded."},
]


@contextmanager
def provider():
    """A scripted model at a URL of its own."""
    script = Script([ScriptRule(**rule) for rule in RULES], "", "")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, wire = (
                self.rfile.read(int(self.headers["content-length"])),
                protocol_for(Request("POST", self.path, {}, b"")),
            )
            reply = script.answer(wire, Request("POST", "", {}, body), wire.conversation(json.loads(body)), repr(body))
            self.send_response(reply.status)
            self.send_header("content-type", reply.headers["content-type"])
            self.end_headers()
            self.wfile.write(b"".join(asyncio.run(reply.read())))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def project(name, parent):
    folder = shutil.copytree(ROOT / "tests" / "starters" / name, parent / "my agënt")
    with closing(sqlite3.connect(folder / "shop.db")) as database:
        database.executescript((folder / "schema.sql").read_text())
    return folder


@pytest.mark.parametrize(
    "name",
    [
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("langchain", "openai_agents", "pydantic_ai")),
        pytest.param("node", marks=pytest.mark.services),
    ],
)
def test_init_then_explore_finds_the_double_refund(lab, tmp_path, name):
    lab.folder = project(name, tmp_path)
    before = {path: path.read_bytes() for path in lab.folder.iterdir() if path.is_file()}
    command = ("node", "agent.mjs") if name == "node" else ("python", "agent.py")
    path = {"PATH": f"{sys.prefix}/bin:{lab.env['PATH']}"}
    with provider() as url:
        assert lab.cli("init", "--task", TASK, "--model", url, *command, **path).code == 0
        done = lab.cli("explore", "faultkeep.yaml", "--budget", 5, "--json", **path)
    lines = [line for line in (lab.folder / "faultkeep.yaml").read_text().splitlines() if not line.startswith("#")]
    failed = {check["kind"] for trial in done.json["trials"] for check in trial["checks"] if check["verdict"] == "fail"}
    assert (done.code, "no_duplicate_effect" in failed, len(lines) <= 10) == (1, True, True), done
    assert {path: path.read_bytes() for path in before} == before


@pytest.fixture
def drafted(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTKEEP_HOME", str(tmp_path / "home"))
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)

    def draft(folder, *command, **options):
        notes = write_experiment(command, folder / "faultkeep.yaml", **options)
        return read(folder / "faultkeep.yaml").data, " ".join(notes)

    return draft


def test_the_task_the_provider_and_the_database_are_found(drafted, tmp_path):
    data, _ = drafted(project("pydantic_ai", tmp_path), "python agent.py", task="no: 7 # ${x}")
    assert (data["task"], data["model"], data["world"]) == (
        "no: 7 # ${x}",
        {"upstream": "https://api.anthropic.com"},
        {"sqlite": "shop.db"},
    )
    assert data["agent"] == {"command": "python agent.py", "env": {"AGENT_TASK": "${task}", "SHOP_DB": "${world}"}}


def test_a_database_at_a_fixed_path_is_overwritten_only_if_asked(drafted, tmp_path):
    folder = project("langchain", tmp_path)
    (folder / "agent.py").write_text(
        (folder / "agent.py").read_text().replace('os.environ.get("SHOP_DB", "shop.db")', '"shop.db"')
    )
    data, notes = drafted(folder, "python", "agent.py", TASK)
    assert (data["task"], data["agent"]["command"], "world" in data, "--in-place" in notes) == (
        TASK,
        "python agent.py ${task}",
        False,
        True,
    )
    with pytest.raises(BadInput, match="exists"):
        drafted(folder, "python", "agent.py", TASK, in_place=True)
    (folder / "faultkeep.yaml").unlink()
    assert drafted(folder, "python", "agent.py", TASK, in_place=True)[0]["world"] == {
        "sqlite": "faultkeep-seed.db",
        "at": "shop.db",
    }


def test_a_script_stands_for_a_database_that_is_not_made_yet(drafted, tmp_path):
    (folder := project("node", tmp_path)).joinpath("shop.db").unlink()
    data, _ = drafted(folder, "python", "agent.mjs", task=TASK)
    assert (data["world"], data["servers"]["shop"]["env"]) == ({"sqlite": "schema.sql"}, {"SHOP_DB": "${world}"})


def test_a_credential_in_the_mcp_configuration_is_not_copied(drafted, tmp_path):
    folder = project("node", tmp_path)
    server = {
        "command": "python",
        "args": ["server.py", "--token", "hunter2hunter2"],
        "env": {"API_KEY": "hunter2hunter2"},
    }
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"my shop": server}}))
    data, notes = drafted(folder, "python", "agent.mjs", task=TASK)
    assert data["servers"] == {
        "my_shop": {"command": ["python", "server.py", "--token", "${env.TOKEN}"], "env": {"API_KEY": "${env.API_KEY}"}}
    }
    assert "API_KEY is not set" in notes


def test_the_provider_in_a_dotenv_file_is_used_and_an_override_is_warned_of(drafted, tmp_path):
    folder = project("langchain", tmp_path)
    (folder / ".env").write_text("export OPENAI_BASE_URL='http://127.0.0.1:9/v1'\nSHOP_DB=shop.db\nnot a line\n")
    data, notes = drafted(folder, "python", "agent.py", TASK)
    assert (data["model"], "go on to http://127.0.0.1:9/v1" in notes) == ({"upstream": "http://127.0.0.1:9/v1"}, True)
    assert "override" not in notes
    (folder / "faultkeep.yaml").unlink()
    (folder / "agent.py").write_text("load_dotenv(override=True)\n" + (folder / "agent.py").read_text())
    assert "override OPENAI_BASE_URL, SHOP_DB" in drafted(folder, "python", "agent.py", TASK)[1]
