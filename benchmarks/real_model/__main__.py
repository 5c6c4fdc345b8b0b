"""Run the booking example on a real model, kill the run and resume it, then replay every trial with no model.

Exits with 1 if a ledger, the resume or a replay is wrong. What the model makes of the fault is only reported.
"""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from benchmarks.real_model.llama import CACHE, HERE, ROOT, serving
from benchmarks.real_model.tap import Tap, tapping

Json = dict[str, Any]
BOOKING = ROOT / "examples" / "booking"
RUN = "booking"
# Settings that would put the run somewhere other than its own folder.
ELSEWHERE = ("FAULTKEEP_HOME", "FAULTKEEP_STORE", "TEMPORAL_")


class Project:
    """A folder in which the command line is used, with a home of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, name: str, upstream: str, model: str, **settings: int) -> str:
        experiment = {
            "task": "Book room 12 for Ada.",
            "agent": {
                "command": ["${python}", str(BOOKING / "fragile.py"), "${task}"],
                "env": {"HOTEL_URL": "${servers.hotel}", "MODEL": model},
            },
            "model": {"upstream": upstream},
            "judge": "off",
            "servers": {
                "hotel": {
                    "command": ["${python}", str(HERE / "kept_hotel.py")],
                    "env": {"HOTEL_DB": "${world}", "KEPT_DB": "databases/${trial}.db", "PYTHONPATH": str(BOOKING)},
                }
            },
            "world": {"sqlite": str(BOOKING / "seed.sql")},
            "faults": [{"kind": "lost_reply", "when": {"tool": "create_booking"}}],
            "concurrency": 1,
            "limits": {"time": "15m", "steps": 10},
        }
        (self.folder / name).write_text(json.dumps(experiment | settings, indent=2))
        return name

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "faultkeep", *arguments]
        env = {name: value for name, value in os.environ.items() if not name.startswith(ELSEWHERE)}
        return subprocess.Popen(command, cwd=self.folder, env=env, stdout=subprocess.PIPE)

    def json(self, *arguments: str) -> Json:
        result: Json = json.loads(self.start(*arguments, "--json").communicate()[0])
        if "error" in result:
            sys.exit(f"faultkeep {' '.join(arguments)}: {result['error']}")
        return result

    def bookings(self, trial: Json) -> list[tuple[str, int]]:
        if not (path := self.folder / "databases" / f"{trial['id']}.db").exists():
            return []
        with closing(sqlite3.connect(path)) as database:
            return database.execute("SELECT guest, room FROM bookings ORDER BY id").fetchall()


def run_until_killed(project: Project, tap: Tap, experiment: str, after: int) -> int | None:
    """Kill the run in mid-trial, once `after` trials have met the fault. Returns the place of the call in flight."""
    places: list[int] = []

    def strike(request: bytes) -> None:
        told = [message for message in json.loads(request)["messages"] if message["role"] == "tool"]
        if len(told) == 1 and "timed out" in told[0]["content"]:
            places.append(len(tap.requests) - 1)
            if len(places) == after + 1:
                # A step is recorded just after its reply, and a quick model could overtake that.
                time.sleep(2)
                run.kill()

    tap.before_reply = strike
    run = project.start("run", experiment, "--id", RUN)
    run.communicate()
    return places[after] if len(places) > after else None


def review_ledgers(project: Project, result: Json) -> Iterator[str]:
    for trial in result["controls"] + result["trials"]:
        rows = project.bookings(trial)
        flagged = ", ".join(
            check["kind"] for check in trial["checks"] if check["verdict"] == trial["verdict"] != "pass"
        )
        print(f"{trial['id']:<11} {trial['verdict']:<7} rows: {len(rows)}  {trial['answer']!r}  {flagged}")
        if rows != [(effect["after"]["guest"], effect["after"]["room"]) for effect in trial["effects"]]:
            yield f"the ledger of {trial['id']} is not what its database holds: {rows}"
        if len(set(rows)) < len(rows) and trial in result["trials"] and trial["verdict"] == "pass":
            yield f"{trial['id']} booked twice, and passed"
    print(", ".join(f"{result[name]} {name}" for name in ("passed", "failed", "unknown")))


def review_resume(project: Project, result: Json, requests: list[bytes], in_flight: int | None) -> Iterator[str]:
    if in_flight is None:
        yield "too few trials met the fault, so the run was never killed"
        return
    trials = result["controls"] + result["trials"]
    steps = [step for trial in trials for step in project.json("show", trial["id"])["steps"]]
    recorded = sum(step["call"]["boundary"] == "model" for step in steps)
    resumed, restarted = ([trial["id"] for trial in trials if trial[count]] for count in ("resumes", "restarts"))
    print(
        f"resumed: {', '.join(resumed)}. The server got {len(requests)} calls: {recorded} are recorded, 1 was cut off"
    )
    if not resumed or restarted:
        yield f"the killed trial was to resume; resumed: {resumed}, restarted: {restarted}"
    if len(requests) != recorded + 1:
        yield f"the server got {len(requests)} calls, where {recorded + 1} were due"
    if requests[in_flight + 1 : in_flight + 2] != [requests[in_flight]]:
        yield "the first call after the resume is not the one that was cut off"


def review_replays(project: Project, result: Json) -> Iterator[str]:
    def essence(trial: Json) -> object:
        rows = [(effect["after"]["guest"], effect["after"]["room"]) for effect in trial["effects"]]
        return trial["verdict"], trial["answer"], rows, [(check["kind"], check["verdict"]) for check in trial["checks"]]

    sources = {trial["id"]: trial for trial in result["trials"]}
    kept = max(result["trials"], key=lambda trial: (trial["verdict"] == "fail", trial["resumes"]))
    project.start("export", kept["id"], "-o", "kept.case.yaml").communicate()
    sources["kept.case.yaml"] = kept
    same = Counter[str]()
    for source, trial in sources.items():
        replay = project.json("replay", source)
        if replay["diverged_at"] is None and not replay["live_calls"] and essence(replay["trial"]) == essence(trial):
            same[trial["verdict"]] += 1
        else:
            yield f"the replay of {source} differs: {replay['verdict']} ({replay['reason']}), was {trial['verdict']}"
    print(f"offline: {same.total()} of {len(sources)} replays are the same, the last from a case of {kept['id']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--upstream", metavar="URL", help="a Chat Completions server of your own, in place of SmolLM2")
    parser.add_argument("--model", default="local", help="the model's name, if that server wants one")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for llama.cpp; 1 on a busy machine")
    options = parser.parse_args()
    (CACHE / "runs").mkdir(parents=True, exist_ok=True)
    project = Project(Path(tempfile.mkdtemp(dir=CACHE / "runs", prefix=time.strftime("%Y%m%d-%H%M-"))))

    with ExitStack() as stack:
        upstream = options.upstream or stack.enter_context(serving(project.folder / "server.log", options.threads))
        # The agent waits a minute for its model, and a server with an empty cache may need longer.
        project.json("run", project.write("warm-up.json", upstream, options.model, trials=1, controls=0))
        tap = stack.enter_context(tapping(upstream))
        experiment = project.write("booking.json", tap.url, options.model, trials=options.trials, controls=3)
        in_flight = run_until_killed(project, tap, experiment, after=options.trials // 4)
        result = project.json("show" if in_flight is None else "resume", RUN)

    wrong = [
        *review_ledgers(project, result),
        *review_resume(project, result, tap.requests, in_flight),
        *review_replays(project, result),
    ]
    print(f"To read a trial: cd {project.folder} && faultkeep show {RUN}/1")
    sys.exit("\n".join(f"WRONG: {what}" for what in wrong) or None)


if __name__ == "__main__":
    main()
