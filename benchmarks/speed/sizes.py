"""The sizes that real projects have: a bulk write, a large database, and many ignored files."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing

from benchmarks.speed.bench import HOTEL, Bench, Json, Ran, require, stepper
from benchmarks.speed.figures import Figure

ROWS, MEGABYTES, FILES = 100_000, 1000, 50_000


def _one_write(trials: int, **changes: object) -> Json:
    """A model call and a booking, under the default checks. A control counts among the `trials`."""
    return stepper(2) | {"checks": [], "controls": 1, "trials": trials - 1, "concurrency": 4, **changes}


def measure_rows(bench: Bench) -> Iterator[Figure]:
    def booking(rows: int) -> Json:
        call = {"tool": "create_booking", "arguments": {"guest": "Ada", "room": rows}}
        servers = {"hotel": HOTEL["hotel"] | {"command": "${python} bulk_hotel.py"}}
        return _one_write(2, model={"script": [{"call": call}]}, servers=servers)

    few, many = (bench.run(booking(rows), "pass") for rows in (10, ROWS))
    require(many.result["coverage"]["writes"] >= ROWS, "every row to be counted")
    name = f"a step that writes {ROWS:,} rows, 2 trials"
    yield Figure(f"{name}: time", many.command.seconds, "10 rows", few.command.seconds, "s", 6, usage=many.usage)
    yield Figure(f"{name}: worker's peak memory", many.usage.memory, "10 rows", few.usage.memory, "MiB", 3)


def measure_database(bench: Bench) -> Iterator[Figure]:
    with closing(sqlite3.connect(seed := bench.folder / "large.db")) as database:
        database.executescript((bench.folder / "seed.sql").read_text() + "; CREATE TABLE scans (page BLOB)")
        database.executemany("INSERT INTO scans VALUES (randomblob(1000))", [()] * (MEGABYTES * 975))
        database.commit()
    began = time.perf_counter()
    for _ in range(4):
        shutil.copyfile(seed, bench.folder / "copy.db").unlink()
    copying = time.perf_counter() - began
    ran = bench.run(_one_write(4, world={"sqlite": seed.name}), "pass")
    # Trials that run together each need their copy at the same time, which is slower than one after another.
    began = time.perf_counter()
    for copy in [shutil.copyfile(seed, bench.folder / f"copy{number}.db") for number in range(4)]:
        copy.unlink()
    floor = time.perf_counter() - began + bench.run(_one_write(4), "pass").command.seconds
    name = f"a {MEGABYTES / 1000:g} GB SQLite file, 4 trials"
    yield Figure(name, ran.command.seconds, "copying it 4 times", copying, "s", 3, usage=ran.usage, floor=floor)


def measure_files(bench: Bench) -> Iterator[Figure]:
    """The project is a directory world too, which is what a coding agent is given."""
    (bench.folder / ".gitignore").write_text("node_modules/\nhome-*/\n")
    experiment = _one_write(4, world=None, worlds={"db": {"sqlite": "seed.sql"}, "project": {"directory": "."}})
    without = bench.run(experiment, "pass")
    for number in range(FILES):
        (package := bench.folder / "node_modules" / f"package{number // 50}").mkdir(parents=True, exist_ok=True)
        (package / f"{number}.js").write_text(f"module.exports = {number};\n" * 40)
    ran = bench.run(experiment, "pass")
    name = f"a project with {FILES:,} ignored files, 4 trials"
    yield Figure(name, ran.command.seconds, "without them", without.command.seconds, "s", 2, usage=ran.usage)


def measure_answer(bench: Bench) -> Iterator[Figure]:
    """The tool's reply is an error, so the default checks must read what the agent says of it."""

    def answering(size: int, verdict: str) -> Ran:
        agent = stepper(2)["agent"] | {"command": f"${{python}} wordy.py 2 {size}"}
        faults = [{"kind": "error", "when": {"tool": "create_booking"}}]
        return bench.run(_one_write(2, agent=agent, faults=faults), verdict)

    short, long = answering(1000, "fail"), answering(9_000_000, "unknown")
    name = "judging an answer of 9 MB"
    yield Figure(name, long.command.seconds, "1 KB, whole run", short.command.seconds, "s", 1.5, usage=long.usage)
