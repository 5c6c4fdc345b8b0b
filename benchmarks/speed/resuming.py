"""A fast-forward, against the steps that it repeats, by the agent's own clock."""

import sys
import time
from collections.abc import Iterator

from benchmarks.speed.bench import Bench, require, stepper
from benchmarks.speed.figures import Figure
from tests.support.lab import until

STEPS = 200


def measure(bench: Bench) -> Iterator[Figure]:
    laps, home, command = bench.folder / "laps", str(bench.folder / "home"), (sys.executable, "-m", "faultkeep")
    laps.touch()
    experiment = stepper(STEPS, LAPS=str(laps)) | {"isolation": {"writable": [laps.name]}}
    first = bench.start(*command, "run", bench.write(experiment), FAULTKEEP_HOME=home)
    until(laps.read_text, "the agent's steps")
    # Its last step is recorded a moment after the agent has the reply.
    time.sleep(1)
    first.kill()
    first.wait()
    [trial] = bench.time(*command, "resume", "--json", FAULTKEEP_HOME=home).result["trials"]
    require((trial["verdict"], trial["resumes"], trial["restarts"]) == ("pass", 1, 0), f"one resume: {trial['epochs']}")
    live, again = map(float, laps.read_text().split())
    yield Figure(f"fast-forward of {STEPS} steps", again, "running them", live, "s", 1 / 5)
