"""Time the look that follows a step, in a small database and in a large one, for SQLite and Postgres.

A step inserts, updates and deletes one row each. The two sizes take turns, so that both meet the same noise.
With no write-ahead log, SQLite's look after a write reads the whole file, so there the bound is on the idle look.
"""

import argparse
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from random import Random

from faultkeep.worlds.group import Worlds
from tests.support.postgres import postgres_server, run
from tests.support.worlds import restored

MOST = 2
SEED = """
CREATE TABLE bookings (id INTEGER PRIMARY KEY, guest TEXT, room INTEGER);
INSERT INTO bookings WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
SELECT i, 'guest ' || i, i % 500 FROM n;
"""
STEP = """
INSERT INTO bookings VALUES (-{row}, 'Ada', 12);
UPDATE bookings SET room = room + 1 WHERE id = {row};
DELETE FROM bookings WHERE id = {row} + 1;
"""


def in_sqlite(path: str, sql: str) -> None:
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"BEGIN; {sql}; COMMIT")


def look(worlds: Worlds, expected: int, *, thorough: bool = False) -> float:
    start = time.perf_counter()
    effects, whole = worlds.observe(thorough=thorough)
    took = time.perf_counter() - start
    if len(effects) != expected or not whole:
        sys.exit(f"a look saw {len(effects)} effects, not {expected}")
    return took


def measure(name: str, seeds: dict[int, str], write: Callable[[str, str], object], folder: Path, steps: int) -> float:
    """Returns the ratio of the median looks that is bounded."""
    kind, idle = name.split()[0], {rows: [] for rows in seeds}
    with ExitStack() as stack:
        worlds, restoring, looks = {}, {}, {rows: [] for rows in seeds}
        for rows, seed in seeds.items():
            start = time.perf_counter()
            worlds[rows] = stack.enter_context(restored(folder, db={kind: seed}))
            restoring[rows] = time.perf_counter() - start
            if name == "sqlite wal":
                held = stack.enter_context(closing(sqlite3.connect(worlds[rows].live["db"].location)))
                held.executescript("PRAGMA journal_mode = WAL; SELECT * FROM sqlite_master")
                look(worlds[rows], 0)
        chosen = {rows: Random(1).sample(range(1, rows, 2), steps) for rows in seeds}
        for step in range(steps):
            for rows in sorted(seeds, reverse=step % 2):
                write(worlds[rows].live["db"].location, STEP.format(row=chosen[rows][step]))
                looks[rows].append(look(worlds[rows], 3))
                idle[rows].append(look(worlds[rows], 0))
        for rows in seeds:
            print(
                f"{name}, {rows:,} rows: a step's look {statistics.median(looks[rows]) * 1000:.2f} ms (median); "
                f"an idle look {statistics.median(idle[rows]) * 1000:.2f} ms; "
                f"restore {restoring[rows]:.2f} s; the last look {look(worlds[rows], 0, thorough=True):.2f} s"
            )
    small, large = (statistics.median((idle if name == "sqlite" else looks)[rows]) for rows in sorted(seeds))
    print(f"{name}: ratio {large / small:.2f}")
    return large / small


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="in the large database")
    parser.add_argument("--steps", type=int, default=300)
    options = parser.parse_args()
    seeds = {rows: SEED.format(rows=rows) for rows in (1000, options.rows)}
    with tempfile.TemporaryDirectory() as name, postgres_server() as postgres:
        files = {rows: f"{name}/{rows}.db" for rows in seeds}
        for rows, seed in seeds.items():
            in_sqlite(files[rows], seed)
        templates = {rows: postgres.template(seed) for rows, seed in seeds.items()}
        ratios = [
            measure("sqlite", files, in_sqlite, Path(name), options.steps),
            measure("sqlite wal", files, in_sqlite, Path(name), options.steps),
            measure("postgres", templates, run, Path(name), options.steps),
        ]
    sys.exit(f"a ratio is above {MOST}" if max(ratios) > MOST else 0)


if __name__ == "__main__":
    main()
