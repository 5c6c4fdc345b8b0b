"""Run the parts, and print their table. It exits with 1 if a ratio is out of reach."""

import argparse
import sys
import time

from benchmarks import speed
from benchmarks.speed import booking, forking, relaying, resuming, scaling, sizes, starting, stepping, waiting
from benchmarks.speed.bench import Bench
from benchmarks.speed.figures import Figure, profile, table

PARTS = {
    "steps": stepping.measure,
    "booking": booking.measure,
    "langchain": forking.measure,
    "proxy": relaying.measure,
    "waiting": waiting.measure,
    "long": scaling.measure_long,
    "wide": scaling.measure_wide,
    "rows": sizes.measure_rows,
    "database": sizes.measure_database,
    "files": sizes.measure_files,
    "answer": sizes.measure_answer,
    "resume": resuming.measure,
    "start": starting.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=speed.__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default, all")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - PARTS.keys():
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    figures: list[Figure] = []
    for name in names:
        began = time.monotonic()
        with Bench() as bench:
            figures += PARTS[name](bench)
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    print(table(figures), profile(figures), "Every model was scripted.", sep="\n\n")
    sys.exit(0 if all(figure.reached for figure in figures) else 1)


main()
