"""The time of a step, against an activity that does nothing."""

import os
import sys
from collections.abc import Iterator

from benchmarks.speed.bench import Bench, require, stepper
from benchmarks.speed.figures import Figure
from benchmarks.speed.usage import watched
from tests.support.lab import temporal_server


def measure(bench: Bench) -> Iterator[Figure]:
    for name, trials, steps in (("one trial", 1, 300), ("30 trials at once", 30, 60)):
        (home := bench.folder / f"server-{trials}").mkdir()
        with temporal_server(home) as server:
            address = f"127.0.0.1:{server.port}"
            idle = bench.time(sys.executable, "no_ops.py", address, trials, steps)
            require(not idle.code, f"the no-ops to run: {idle.output}")
            with watched(os.getpid()) as served:
                ran = bench.run(stepper(steps, trials=trials), "pass", TEMPORAL_ADDRESS=address)
        ran.usage.server = served.server
        ours = _pace([step.began for trial in ran.steps for step in trial])
        baseline = _pace(list(map(float, idle.output.split())))
        measured, floor = f"time per step, {name}", ours * ran.usage.share_of_others(sdk=idle.usage.own)
        yield Figure(measured, ours, "a no-op activity", baseline, "ms", 1.5, usage=ran.usage, floor=floor)


def _pace(moments: list[float]) -> float:
    """Milliseconds from one to the next, over the middle three fifths: by then all have started, and none ended."""
    middle = sorted(moments)[len(moments) // 5 : -len(moments) // 5]
    return (middle[-1] - middle[0]) / (len(middle) - 1) * 1000
