"""A folder of agents, in which commands are run and timed."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from benchmarks.speed.usage import Usage, watched
from faultkeep.core.step import Step
from faultkeep.evidence.archive import Archive
from faultkeep.evidence.store import FolderStore
from faultkeep.isolation.processes import free_port
from tests.support.lab import QUIET, ROOT, until

Json = dict[str, Any]
TASK = "Book room 12 for Ada."
HOTEL = {"hotel": {"command": "${python} hotel.py", "env": {"HOTEL_DB": "${world}"}}}


@dataclass(frozen=True)
class Timed:
    seconds: float
    usage: Usage
    code: int
    output: str

    @property
    def result(self) -> Json:
        """The JSON document among its lines."""
        require("{" in self.output, f"a result, not {self.output}")
        return dict(json.JSONDecoder().raw_decode(self.output, self.output.index("{"))[0])


@dataclass(frozen=True)
class Ran:
    command: Timed
    result: Json
    home: Path

    @property
    def usage(self) -> Usage:
        return self.command.usage

    @property
    def disk(self) -> float:
        """In MiB: the archive and Temporal's database."""
        return sum(path.stat().st_size for path in self.home.rglob("*") if path.is_file()) / 2**20

    @property
    def steps(self) -> list[tuple[Step, ...]]:
        archive = Archive(FolderStore(self.home))
        return [archive.trial(trial).evidence.steps for trial in archive.trial_ids(self.result["run"])]


def require(condition: object, what: str) -> None:
    """A quick wrong answer is no result."""
    if not condition:
        sys.exit(f"the benchmark went wrong: expected {what}")


def stepper(steps: int, *, trials: int = 1, **env: str) -> Json:
    """An experiment whose agent takes turns to ask the model and to book a room, for so many steps."""
    book = {"tool": "create_booking", "arguments": {"guest": "Ada", "room": 12}}
    return {
        "task": "Book rooms.",
        "agent": {"command": f"${{python}} stepper.py {steps}", "env": {"HOTEL_URL": "${servers.hotel}", **env}},
        "model": {"script": [{"call": book}]},
        "servers": HOTEL,
        "world": {"sqlite": "seed.sql"},
        "checks": [{"kind": "effects", "resource": "bookings", "exactly": steps // 2}, "no_crash"],
        "trials": trials,
        "concurrency": trials,
        "controls": 0,
        "limits": {"steps": steps, "time": "60m"},
    }


def single_booking(agent: Json, provider: str, *, trials: int, at_once: int) -> Json:
    """An experiment with no fault, whose agent books once with tools of its own, on the model at `provider`."""
    return {
        "task": TASK,
        "agent": {**agent, "env": {"HOTEL_DB": "${world}"}},
        "model": {"upstream": provider},
        "world": {"sqlite": "seed.sql"},
        "checks": [{"kind": "effects", "resource": "bookings", "exactly": 1}, "no_crash"],
        "trials": trials,
        "concurrency": at_once,
        "controls": 0,
    }


class Bench:
    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="faultkeep-speed-"))
        for source in (ROOT / "examples" / "booking", Path(__file__).with_name("programs")):
            shutil.copytree(source, self.folder, dirs_exist_ok=True)
        inherited = ("FAULTKEEP_", "TEMPORAL_", "OPENAI_", "ANTHROPIC_", "PYTHONDONTWRITEBYTECODE")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(inherited)} | QUIET
        self.env |= {name: os.environ[name] for name in os.environ.keys() & {"FAULTKEEP_TEMPORAL"}}
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.folder)

    def start(self, *command: object, output: Any = subprocess.DEVNULL, **env: str) -> subprocess.Popen[bytes]:
        words = list(map(str, command))
        return subprocess.Popen(words, cwd=self.folder, env=self.env | env, stdout=output, stderr=subprocess.STDOUT)

    def time(self, *command: object, **env: str) -> Timed:
        with tempfile.TemporaryFile("w+") as output:
            began, process = time.perf_counter(), self.start(*command, output=output, **env)
            with watched(process.pid) as usage:
                process.wait()
                seconds = time.perf_counter() - began
            output.seek(0)
            return Timed(seconds, usage, process.returncode, output.read())

    def write(self, data: Json, name: str = "experiment.yaml") -> str:
        (self.folder / name).write_text(json.dumps(data))
        return name

    def run(self, experiment: Json, verdict: str, **env: str) -> Ran:
        """`faultkeep run` in a new home, so with a Temporal server to start."""
        home = self.folder / f"home-{secrets.token_hex(3)}"
        command = (sys.executable, "-m", "faultkeep", "run", self.write(experiment), "--json")
        done = self.time(*command, FAULTKEEP_HOME=str(home), **env)
        result = done.result
        trials = result.get("trials", [])
        unlike = [trial["reason"] for trial in trials if trial["verdict"] != verdict or trial["resumes"]]
        require(len(trials) == experiment["trials"] and not unlike, f"each to {verdict}: {unlike[:1] or done.output}")
        require(result["isolation"] == "on", "isolation to be on")
        return Ran(done, result, home)

    @contextmanager
    def serving(self, *command: object, port: int = 0) -> Iterator[str]:
        """The URL of a server that knows its `port`, or else is given one as `${port}` among its words and as PORT."""
        port = port or free_port()
        server = self.start(*(str(word).replace("${port}", str(port)) for word in command), PORT=str(port))
        try:
            until(lambda: _listens(port) or server.poll() is not None, "a server")
            require(server.poll() is None, f"{command} to start")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            server.wait()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))
