"""Thirty booking trials, from the command to its verdict, against two peers."""

import json
import sys
from collections.abc import Iterator

from benchmarks.peers import environment
from benchmarks.speed.bench import HOTEL, Bench, Json, require
from benchmarks.speed.figures import Figure

TRIALS, AT_ONCE = 30, 4
_BOOK = {"tool": "create_booking", "arguments": {"guest": "Ada", "room": 12}}


def double_booking(trials: int) -> Json:
    """The demo's fragile agent, whose model books again after a lost reply: three model calls and two of the tool."""
    rules = [{"when": {"contains": '"booking"'}, "say": "Booked room 12 for Ada."}, {"call": _BOOK}]
    return {
        "task": "Book room 12 for Ada.",
        "agent": {"command": "${python} fragile.py ${task}", "env": {"HOTEL_URL": "${servers.hotel}"}},
        "model": {"script": rules},
        "servers": HOTEL,
        "world": {"sqlite": "seed.sql"},
        "faults": [{"kind": "lost_reply", "when": {"tool": "create_booking"}}],
        "checks": [{"kind": "no_duplicate_effect", "resource": "bookings", "key": ["guest", "room"]}],
        "trials": trials,
        "concurrency": AT_ONCE,
        "controls": 0,
    }


def measure(bench: Bench) -> Iterator[Figure]:
    arci, inspect = _arci(bench), _inspect(bench)
    ours, name = bench.run(double_booking(TRIALS), "fail").command, f"{TRIALS} booking trials"
    floor = ours.seconds * ours.usage.share_of_others()
    yield Figure(name, ours.seconds, "agent-reliability-ci", arci, "s", 1 / 2, usage=ours.usage, floor=floor)
    yield Figure(name, ours.seconds, "inspect-ai", inspect, "s", 1, floor=floor)


def _arci(bench: Bench) -> float:
    """It runs an unmodified program behind its MCP boundary, with the same tool server, and has no model."""
    python, program = environment("arci", "agent-reliability-ci==0.8.0"), str(bench.folder / "for_arci.py")
    arm = {"command": {"argv": [sys.executable, program, "agent", "{mcp_config}"]}}
    descriptor = {
        "experiment_id": "booking",
        "task": {"text": "Book room 12 for Ada."},
        "mcp_server": {"argv": [sys.executable, program, "server", "{workdir}"], "snapshot": "for_arci:snapshot"},
        "oracle": "for_arci:booked_once",
        "baseline": {"label": "one", **arm},
        "candidate": {"label": "other", **arm},
        "conditions": [{"id": "timeout", "fault": {"name": "tool_timeout", "tool": "create_booking"}}],
        "n_per_arm": TRIALS // 2,
    }
    command = (python, "-m", "arci", "run", bench.write(descriptor, "arci.yaml"), "--workers", AT_ONCE)
    done = bench.time(*command, PYTHONPATH=str(bench.folder))
    lines = [line for path in bench.folder.glob("runs/**/trials.jsonl") for line in path.read_text().splitlines()]
    require([json.loads(line)["outcome"] for line in lines] == ["PASS"] * TRIALS, f"arci's trials: {done.output}")
    return done.seconds


def _inspect(bench: Bench) -> float:
    """Its agent, tool and model are functions in its own process."""
    python = environment("inspect", "inspect-ai==0.3.298")
    done = bench.time(python, "for_inspect.py", TRIALS, AT_ONCE, XDG_DATA_HOME=str(bench.folder))
    require(done.output.split()[-TRIALS:] == ["2"] * TRIALS, f"two bookings in each sample: {done.output}")
    return done.seconds
