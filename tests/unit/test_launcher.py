"""The launcher, in interpreters that have no Faultkeep, against a gateway that answers for every call."""

import json
import os
import subprocess
import threading
import venv
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from faultkeep.experiment.agent import Agent
from faultkeep.instrument import launcher
from faultkeep.isolation.launcher import read_report, unwrapped, with_launcher
from faultkeep.isolation.processes import Launch
from faultkeep.isolation.programs import FileChecker

AGENT = '''
import asyncio, inspect, json, sys, typing
from decimal import Decimal

def framework(function):
    described.append([str(inspect.getfullargspec(function)), function.__doc__, inspect.getsource(function),
        str(typing.get_type_hints(function)), function.__qualname__, function.__globals__ is globals()])
    return lambda *args, **kwargs: ["outside", function(*args, **kwargs)]

described = []

@framework
def refund(order: "Decimal", /, amount: int = 5, *notes, urgent=False, **more) -> str:
    """Refund an order."""
    return f"{order} {amount} {notes} {urgent} {more} {sys._getframe().f_code.co_name} {sys._getframe().f_lineno}"

class Base:
    def _run(self, __hidden=0):
        return "base"

class Lookup(Base):
    def _run(self, order):
        return super()._run()

def lines():
    yield 1

def main():
    count = 0
    async def notify(who):
        nonlocal count
        count += 1
        return count
    results = [refund(7, 25, "late", why="broken"), Lookup()._run(7), Base()._run(), asyncio.run(notify("Ada"))]
    own = getattr(sys, "customized", None), [entry for entry in sys.path if "startup" in entry], __file__[-8:]
    print(json.dumps({"results": results, "described": described, "own": own}))

if __name__ == "__main__":
    main()
'''
WRAP = ["agent:refund", "agent:Lookup._run", "agent.py:Base._run", "agent:main.notify"]


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    venv.create(folder := tmp_path_factory.mktemp("bare"), symlinks=True)
    return os.environ.get("AGENT_PYTHON", str(folder / "bin" / "python"))


@pytest.fixture
def start(tmp_path, python):
    """Runs a shell command. Returns how it ended, the calls that the gateway got, and the gaps."""
    (tmp_path / "agent.py").write_text(AGENT)
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("import sys; sys.customized = True")
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"value": "injected"}')

    def run(command, wrap=(), gateway=True):
        agent = Agent(command=command, wrap=wrap)
        env = {"PYTHON": python, "PYTHONPATH": "site", "FAULTKEEP_SCRATCH": str(tmp_path)}
        env |= {"FAULTKEEP_GATEWAY": f"http://127.0.0.1:{server.server_port}"} if gateway else {}
        env = with_launcher(Launch([], env, tmp_path), agent).env
        done = subprocess.run(command, shell=True, env=env, cwd=tmp_path, capture_output=True, text=True)
        return done, calls, [gap.reason for gap in unwrapped(agent, read_report(str(tmp_path)), control=True)]

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield run
        server.shutdown()


@pytest.mark.parametrize(
    "way",
    [
        "agent.py",
        "-m agent",
        "-c 'import agent; agent.main()'",
        '-c \'import runpy; runpy.run_path("agent.py", {}, "__main__")\'',
    ],
)
def test_every_kind_of_function_is_wrapped_innermost_however_its_file_is_loaded(start, way):
    done, calls, gaps = start(f"$PYTHON {way}", WRAP)
    assert (done.stderr, gaps) == ("", [])
    assert json.loads(done.stdout)["results"] == [["outside", "injected"], "injected", "injected", "injected"]
    assert [(call["name"], call["arguments"]) for call in calls] == [
        ("refund", {"order": 7, "amount": 25, "notes": ["late"], "urgent": False, "why": "broken"}),
        ("Lookup._run", {"order": 7}),
        ("Base._run", {"_Base__hidden": 0}),
        ("notify", {"who": "Ada"}),
    ]


def test_the_agent_and_its_framework_see_no_difference_and_no_rewritten_code_is_cached(start):
    wrapped, _, gaps = start("$PYTHON agent.py", WRAP, gateway=False)
    assert (wrapped.stdout, gaps) == (start("$PYTHON agent.py")[0].stdout, [])
    assert json.loads(wrapped.stdout)["own"] == [True, [], "agent.py"]
    start("$PYTHON -m agent", WRAP)
    assert start("$PYTHON -m agent")[0].stdout == wrapped.stdout


@pytest.mark.parametrize(("ending", "code", "said"), [("sys.exit(4)", 4, ""), ("1 / 0", 1, "ZeroDivisionError")])
def test_a_script_ends_as_it_would_have(start, tmp_path, ending, code, said):
    (tmp_path / "agent.py").write_text(f"import atexit, sys\ndef f(): pass\natexit.register(print, 'end')\n{ending}")
    done, _, _ = start("$PYTHON agent.py", ["__main__:f"])
    assert (done.returncode, done.stdout, said in done.stderr) == (code, "end\n", True)


def test_a_launcher_that_did_not_start_is_a_gap(start):
    assert "without -I" in start("$PYTHON -I agent.py", WRAP[:1])[2][0]


def test_a_name_that_matches_nothing_is_an_error_before_the_run_or_a_gap_after_it(start, tmp_path):
    wrap = ["agent:refnd", "agent:notify", "agent:lines", "elsewhere:refund"]
    errors = [text for _, text in FileChecker(tmp_path, True, False).program(("agent",), {"wrap": wrap})]
    assert errors == [
        "agent.py defines no function 'refnd'. Did you mean 'refund'?",
        "agent.py defines no function 'notify'. Did you mean 'main.notify'?",
        "lines is a generator, and has no one result. Wrap a function that returns.",
    ]
    gaps = start("$PYTHON agent.py", wrap)[2]
    assert (len(gaps), "Did you mean 'refund'?" in gaps[0], "never imported" in gaps[3]) == (4, True, True)


def test_only_an_interpreters_own_folders_hold_installed_code():
    folders = ["env/lib/site-packages", "usr/lib/python3/dist-packages", "home/my-packages"]
    assert [launcher._is_installed(f"/{folder}/agent.py") for folder in folders] == [True, True, False]
