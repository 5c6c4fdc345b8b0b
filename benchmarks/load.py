"""Run the crash stories idle and then beside busy loops, and count the outcomes that differ and the epochs lost."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.crashes import STORIES, Case, Outcome, play
from tests.support.lab import Lab

# It ends by itself if this program is killed.
_BUSY = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**5))"


def attempt(case: Case) -> Outcome:
    """With an embedded server of its own, which has to start under the same load."""
    with tempfile.TemporaryDirectory() as root, Lab(Path(root)) as lab:
        return play(lab, case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", type=int, default=20)
    parser.add_argument("--stories", nargs="+", choices=STORIES, default=list(STORIES))
    parser.add_argument("--agents", nargs="+", choices=["fragile", "sturdy"], default=["fragile", "sturdy"])
    options = parser.parse_args()
    cases = [Case(story, agent == "sturdy") for story in options.stories for agent in options.agents]
    idle, differing, lost = {case: attempt(case) for case in cases}, 0, 0
    loops = [subprocess.Popen([sys.executable, "-S", "-c", _BUSY]) for _ in range(options.loops)]
    try:
        for case in cases:
            began, outcome = time.monotonic(), attempt(case)
            trial, found = outcome.trial, outcome.differences(idle[case])
            differing, lost = differing + bool(found), lost + len(trial["epochs"]) - 1
            took = f"{time.monotonic() - began:.0f} s at a load average of {os.getloadavg()[0]:.0f}"
            print(f"{case.story}, {'sturdy' if case.sturdy else 'fragile'}: {trial['verdict']}, {took}", flush=True)
            for line in (*found, *[trial["reason"]] * bool(found), *(one["reason"] for one in trial["epochs"][1:])):
                print(f"  {line}")
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
    print(f"{len(cases)} cases, {differing} differ, {lost} epochs lost")
    sys.exit(bool(differing or lost))


if __name__ == "__main__":
    main()
