"""Killing or pausing a worker at a chosen moment, and comparing the outcome with an unharmed run's.

The moments are reported by the agent, its tools and the provider, so Faultkeep has no hook for this.
"""

import json
import os
import signal
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer

import psutil

from tests.support.experiments import LOST_REPLY, NO_DUPLICATE, booking
from tests.support.lab import until
from tests.support.provider import Provider

SILENCE = {**LOST_REPLY, "style": "silence"}
LATE = {"kind": "latency", "delay": "1h", "when": {"tool": "create_booking"}}
ADA_ONLY = {"kind": "lost_reply", "when": {"tool": "create_booking", "where": {"guest": "Ada"}}}
STORIES = {
    "routed": ((), {}),
    "unrouted": ((), {"routed": False}),
    "gives_up": (("impatient",), {"faults": [SILENCE]}),
    "late_write": (("impatient",), {"faults": [LATE]}),
    "deferred": ((), {"faults": [{"kind": "late_commit", "after": 4, "when": {"tool": "create_booking"}}]}),
    "parallel": (("parallel",), {"task": "Book Ada and Bob.", "faults": [ADA_ONLY]}),
}
MOMENTS = ("before_call", "before_commit", "after_commit", "model_request", "mid_stream", "before_answer")


class Listener(Provider):
    """Also hears the moments of the test programs, at the socket `moments`. A request to a port would be a step."""

    def __enter__(self):
        # A socket's path must be short.
        self._folder, provider = tempfile.TemporaryDirectory(), self
        self.moments = f"{self._folder.name}/moments"
        self.signalling = {"isolation": {"writable": [self._folder.name]}}

        class Handler(StreamRequestHandler):
            def handle(self):
                if line := self.rfile.readline():
                    provider.on_moment(*json.loads(line))

        self._socket = ThreadingUnixStreamServer(self.moments, Handler)
        self._socket.daemon_threads = True
        threading.Thread(target=self._socket.serve_forever, args=(0.02,), daemon=True).start()
        return super().__enter__()

    def __exit__(self, *_):
        self._socket.shutdown()
        self._socket.server_close()
        self._folder.cleanup()
        super().__exit__()


@dataclass(frozen=True)
class Case:
    """`moment` is one of MOMENTS, whose `nth` occurrence is hit; or `fast_forward` or `judging`."""

    story: str
    sturdy: bool
    moment: str = ""
    nth: int = 1
    pause: bool = False
    flags: tuple = ()

    def __str__(self):
        how = "pause" if self.pause else "kill"
        return f"{self.story}-{'sturdy' if self.sturdy else 'fragile'}-{how}-{self.moment}-{self.nth}"

    @classmethod
    def draw(cls, seed):
        chance = Random(seed)
        moment = chance.choice([*MOMENTS, "fast_forward", "judging"])
        most = {"before_call": 4, "before_commit": 2, "after_commit": 2, "model_request": 5, "mid_stream": 5}
        story, sturdy = chance.choice(sorted(STORIES)), chance.random() < 0.5
        return cls(story, sturdy, moment, chance.randint(1, most.get(moment, 1)), pause=chance.random() < 0.15)

    def experiment(self, provider, **changes):
        flags, own = STORIES[self.story]
        flags = (*flags, *self.flags, *(["sturdy"] if self.sturdy else []))
        checks = [NO_DUPLICATE, "no_crash", {"kind": "max_tool_calls", "at_most": 5}]
        common = {"model": {"upstream": provider.url}, "checks": checks, "controls": int(self.moment == "judging")}
        return booking(*flags, **{**common, **provider.signalling, **own, **changes})


@dataclass
class Outcome:
    trial: dict
    asked: Counter
    in_flight: Counter
    blows: list
    recoveries: list

    @property
    def essence(self):
        """What must not depend on a crash. Overlapping writes may land in either order."""
        trial = self.trial
        ledger = sorted((e["op"], e["resource"], e["after"]["guest"], e["after"]["room"]) for e in trial["effects"])
        return (
            trial["verdict"],
            [check["verdict"] for check in trial["checks"]],
            trial["answer"],
            trial["step_count"],
            ledger,
        )

    def differences(self, unharmed):
        found = [] if self.essence == unharmed.essence else [f"{self.essence} != {unharmed.essence}"]
        if extra := self.asked - unharmed.asked - self.in_flight:
            found.append(f"the provider was asked again for turns that were not in flight: {dict(extra)}")
        return found


@dataclass
class Saboteur:
    """Hears every moment of trial 1, and strikes at the chosen ones. `strike` and `relieve` can be replaced."""

    lab: object
    case: Case
    provider: Listener
    run: str
    commands: list = field(default_factory=list)
    seen: Counter = field(default_factory=Counter)
    in_flight: Counter = field(default_factory=Counter)
    blows: list = field(default_factory=list)
    recoveries: list = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)
    paused: object = None

    def hear(self, name, trial):
        if not trial.endswith("/1"):
            return
        with self.lock:
            self.seen[name] += 1
            moment, lives = self.case.moment, self.seen["agent_started"]
            if name == "agent_started" and len(self.recoveries) < len(self.blows):
                self.recoveries.append(time.monotonic() - self.blows[-1])
                self.wake()
            if moment == "judging" and name == "agent_started" and lives == 1:
                threading.Thread(target=self._ambush_the_judge, args=self._block_the_judge()).start()
            elif moment == "fast_forward":
                # First late in the trial, then again while the new agent is being served the record.
                late = name == "before_answer" and not self.blows
                if late or (name == "before_call" and lives == 2 and len(self.blows) == 1):
                    self.blow()
            elif (name, self.seen[name]) == (moment, self.case.nth):
                self.blow()

    def blow(self):
        # In an agent that waits for each reply, only its latest request can be in flight.
        self.in_flight.update([turn for trial, turn in self.provider.requests if trial.endswith("/1")][-1:])
        self.blows.append(time.monotonic())
        self.strike()
        self.relieve()

    def strike(self):
        victim = self.commands[-1]
        victim.signal(signal.SIGSTOP if self.case.pause else signal.SIGKILL)
        self.paused = victim if self.case.pause else None

    def relieve(self):
        self.commands.append(self.lab.start("resume", self.run, "--json", MOMENTS=self.provider.moments))

    def wake(self):
        if self.paused:
            self.paused.signal(signal.SIGCONT)

    def _block_the_judge(self):
        """The judge reads the control's archive, so a named pipe in its place holds it there."""
        path = self.lab.home / "runs" / self.run / "trials" / "c1.zip"
        until(path.exists)
        content = path.read_bytes()
        path.unlink()
        os.mkfifo(path)
        return path, content

    def _ambush_the_judge(self, path, content):
        with path.open("wb") as pipe, self.lock:
            path.unlink()
            path.write_bytes(content)
            self.blow()
            if self.case.pause:
                pipe.write(content)

    def outcome(self):
        # A killed command gives no result, but its successor is in the list before that is noticed.
        def last_has_ended():
            with self.lock:
                return self.commands[-1].process.poll() is not None

        until(last_has_ended, "the run", 240)
        self.wake()
        result = self.commands[-1].finish().json
        assert result.get("trials"), result
        asked = Counter(turn for trial, turn in self.provider.requests if trial.endswith("/1"))
        return Outcome(result["trials"][0], asked, self.in_flight, self.blows, self.recoveries)


def play(lab, case, saboteur=Saboteur, env=None, command=("run",), **changes):
    """Run a case with `command`, and go on after each blow with `faultkeep resume`."""
    with Listener() as provider:
        run = f"crash-{os.urandom(6).hex()}"
        actor = saboteur(lab, case, provider, run)
        provider.on_moment = actor.hear
        name = lab.write(case.experiment(provider, **changes), f"{run}.yaml")
        with actor.lock:
            actor.commands.append(
                lab.start(*command, name, "--id", run, "--json", MOMENTS=provider.moments, **(env or {}))
            )
        outcome = actor.outcome()
        for started in actor.commands:
            started.finish()
        return outcome


def server_processes(lab):
    supervisor = psutil.Process(json.loads((lab.home / "temporal" / "server.json").read_text())["pid"])
    return [*reversed(supervisor.children(recursive=True)), supervisor]


class WithItsServer(Saboteur):
    def strike(self):
        for process in server_processes(self.lab):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        super().strike()


def play_with_two_workers(lab, case):
    """Submit a case to two workers, and kill the one that holds the agent."""

    class KillsTheHost(Saboteur):
        def strike(self):
            # A fork has the command line of its fork server, and lies below it.
            lines = [one.parents() for one in lab.survivors() if "booker.py" in " ".join(one.cmdline())]
            next(workers[one.pid] for one in max(lines, key=len) if one.pid in workers).signal(signal.SIGKILL)

        def relieve(self):
            """The other worker is already there."""

    with Listener() as provider:
        actor = KillsTheHost(lab, case, provider, f"two-{lab.mark}")
        provider.on_moment = actor.hear
        workers = {worker.process.pid: worker for worker in [lab.worker(MOMENTS=provider.moments) for _ in range(2)]}
        assert lab.cli("submit", lab.write(case.experiment(provider)), "--id", actor.run).out == f"{actor.run}\n"
        actor.commands.append(lab.start("wait", actor.run, "--json"))
        return actor.outcome()
