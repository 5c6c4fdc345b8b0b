"""LangChain trials forked from a warm process, against the bare agent started cold."""

import sqlite3
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from benchmarks.speed.bench import TASK, Bench, require, single_booking
from benchmarks.speed.booking import AT_ONCE, TRIALS
from benchmarks.speed.figures import Figure


def measure(bench: Bench) -> Iterator[Figure]:
    with bench.serving(sys.executable, "provider.py", 0) as url:

        def cold(number: int) -> None:
            with closing(sqlite3.connect(path := bench.folder / f"{number}.db")) as database:
                database.executescript((bench.folder / "seed.sql").read_text())
            env = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none", "HOTEL_DB": str(path)}
            require(not bench.start(sys.executable, "with_langchain.py", TASK, **env).wait(), "the agent to end well")

        began = time.perf_counter()
        with ThreadPoolExecutor(AT_ONCE) as threads:
            list(threads.map(cold, range(TRIALS)))
        baseline = time.perf_counter() - began
        experiment = single_booking(
            {"command": "${python} with_langchain.py ${task}"}, url, trials=TRIALS, at_once=AT_ONCE
        )
        ours = bench.run(experiment, "pass").command
    name = f"{TRIALS} LangChain trials"
    yield Figure(name, ours.seconds, f"{TRIALS} cold processes", baseline, "s", 1 / 3, usage=ours.usage)
