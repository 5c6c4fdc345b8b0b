"""Kill a worker many times, at seeded moments, and count the outcomes that differ from an unharmed run's.

Then time how long a trial stands still after each kind of death, one case at a time.
"""

import argparse
import statistics
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.crashes import STORIES, Case, Outcome, WithItsServer, play, play_with_two_workers
from tests.support.lab import Lab, temporal_server


def count_differences(root: Path, address: str, kills: int, seed: int, at_once: int) -> int:
    def attempt(case: Case) -> Outcome:
        with Lab(Path(tempfile.mkdtemp(dir=root)), TEMPORAL_ADDRESS=address) as lab:
            return play(lab, case)

    twins = [Case(story, sturdy) for story in STORIES for sturdy in (False, True)]
    blows, endings = Counter[str](), Counter[str]()
    differences = drawn = 0
    with ThreadPoolExecutor(at_once) as pool:
        unharmed = dict(zip(twins, pool.map(attempt, twins), strict=True))
        wrong = [str(case) for case, outcome in unharmed.items() if (outcome.trial["verdict"] == "pass") != case.sturdy]
        if wrong:
            sys.exit(f"wrong verdicts with no crash at all: {', '.join(wrong)}")
        # A drawn moment may not occur in its story, so cases are drawn until enough blows have landed.
        while (missing := kills - endings["kills"]) > 0:
            cases = [Case.draw(f"{seed}/{number}") for number in range(drawn, drawn + missing)]
            drawn += len(cases)
            for case, outcome in zip(cases, pool.map(attempt, cases), strict=True):
                blows[case.moment] += len(outcome.blows)
                endings["pauses" if case.pause else "kills"] += len(outcome.blows)
                endings.update(resumes=outcome.trial["resumes"], restarts=outcome.trial["restarts"])
                found = outcome.differences(unharmed[Case(case.story, case.sturdy)])
                differences += bool(found)
                for difference in found:
                    print(f"DIFFERENT {case}: {difference}; {outcome.trial['epochs']}", flush=True)
                print(f"{endings['kills']} kills", end="\r", file=sys.stderr, flush=True)
    print(", ".join(f"{count} {name}" for name, count in endings.items()))
    print("by moment:", ", ".join(f"{name} {count}" for name, count in sorted(blows.items())))
    print(f"differences: {differences}")
    return differences


def time_recoveries(root: Path, address: str, rounds: int) -> None:
    shared, case = {"TEMPORAL_ADDRESS": address}, Case("routed", True, "after_commit")
    deaths = {
        "run killed, then resume": (shared, lambda lab: play(lab, case)),
        "run and its server killed, then resume": ({}, lambda lab: play(lab, case, WithItsServer)),
        "one of two workers killed": (shared, lambda lab: play_with_two_workers(lab, case)),
    }
    for name, (env, die) in deaths.items():
        times = []
        for _ in range(rounds):
            with Lab(Path(tempfile.mkdtemp(dir=root)), **env) as lab:
                times += die(lab).recoveries
        print(
            f"{name}: the agent runs again after {statistics.median(times):.1f} s (median), {max(times):.1f} s (worst)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--at-once", type=int, default=4, help="cases in parallel")
    parser.add_argument("--rounds", type=int, default=5, help="timings for each kind of death")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, temporal_server(Path(folder)) as server:
        root, address = Path(folder), f"127.0.0.1:{server.port}"
        differences = options.kills and count_differences(root, address, options.kills, options.seed, options.at_once)
        if options.rounds:
            time_recoveries(root, address, options.rounds)
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
