"""Using Faultkeep as a person would: files in a folder, and commands in processes of their own."""

import asyncio
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from ruamel.yaml import YAML

from faultkeep.evidence.archive import Archive
from faultkeep.evidence.home import Home
from faultkeep.evidence.store import FolderStore
from faultkeep.runtime.embedded import Embedded

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
QUIET = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "OTEL_SDK_DISABLED": "true",
}
_NOT_INHERITED = ("FAULTKEEP_", "TEMPORAL_", "OPENAI_", "ANTHROPIC_", "AWS_", "GOOGLE_", "GEMINI_", "PYTEST_")
# These change how pytest, rich or click draw their output. A test that is about one of them sets it.
_STYLING = {"CI", "BUILD_NUMBER", "GITHUB_ACTIONS", "COLUMNS", "LINES", "FORCE_COLOR", "NO_COLOR", "PY_COLORS"}


def until(condition, what="a condition", seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


@contextmanager
def temporal_server(folder):
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        try:
            yield runner.run(stack.enter_async_context(Embedded(Home(folder), print).running()))
        finally:
            runner.run(stack.aclose())


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Command:
    def __init__(self, lab, arguments, env):
        self._out, self._err = (Path(tempfile.mkdtemp(dir=lab.logs), name) for name in ("out", "err"))
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                list(map(str, arguments)), cwd=lab.folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )

    @property
    def err(self):
        return self._err.read_text()

    def signal(self, number):
        self.process.send_signal(number)

    def finish(self, seconds=180):
        try:
            code = self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"{self.process.args} did not end: {self.err}") from None
        return Done(code, self._out.read_text(), self.err)


class Lab:
    """A folder with the test programs in it, and a home of its own.

    A trial that passes files to its test keeps them in `signals`, and has `signalling` in its experiment.
    """

    def __init__(self, root, **env):
        self.folder, self.home, self.logs = root / "project", root / "home", root / "logs"
        self.logs.mkdir(parents=True)
        self.signals = root / "signals"
        self.signals.mkdir()
        self.signalling = {"isolation": {"writable": [str(self.signals)]}}
        shutil.copytree(PROGRAMS, self.folder, ignore=shutil.ignore_patterns("__pycache__"))
        self.mark = secrets.token_hex(6)
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not (name.startswith(_NOT_INHERITED) or name in _STYLING) or name == "FAULTKEEP_TEMPORAL"
        }
        own = {"FAULTKEEP_HOME": str(self.home), "FAULTKEEP_QUEUE": f"queue-{self.mark}", "LAB": self.mark}
        self.env = {**inherited, **QUIET, **own, "FAULTKEEP_ISOLATION": "off", **env}
        self.archive = Archive(FolderStore(self.home))
        self._commands = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for command in self._commands:
            command.process.kill()
            command.process.wait()

    def write(self, experiment, name="experiment.yaml"):
        yaml = YAML(typ="safe")
        yaml.sort_base_mapping_type_on_output = False
        yaml.dump(json.loads(json.dumps(experiment)), self.folder / name)
        return name

    def spawn(self, *arguments, **env):
        self._commands.append(Command(self, arguments, {**self.env, **env}))
        return self._commands[-1]

    def start(self, *arguments, **env):
        return self.spawn(sys.executable, "-m", "faultkeep", *arguments, **env)

    def cli(self, *arguments, **env):
        return self.start(*arguments, **env).finish()

    def run(self, experiment, *arguments, **env):
        """The JSON result of running an experiment, once its exit code is seen to agree."""
        done = self.cli("run", self.write(experiment), "--json", *arguments, **env)
        assert done.code == {"pass": 0, "fail": 1, "unknown": 3}.get(done.json.get("verdict")), done
        assert "Traceback" not in done.err
        return done.json

    def worker(self, **env):
        worker = self.spawn(sys.executable, ROOT / "worker.py", **env)
        until(lambda: "Worker ready" in worker.err, "the worker")
        return worker

    def steps(self, trial):
        return self.archive.trial(trial["id"]).evidence.steps

    def survivors(self):
        """The processes that came from this lab and still run: by their environment, folder or arguments."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = process.environ().get("LAB") == self.mark or process.cwd() == str(self.folder)
                if ours and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found


def findings(trial):
    """A trial's checks that did not pass: kind to verdict."""
    return {check["kind"]: check["verdict"] for check in trial["checks"] if check["verdict"] != "pass"}


def rows(trial, *columns):
    return [tuple(effect["after"][column] for column in columns) for effect in trial["effects"]]
