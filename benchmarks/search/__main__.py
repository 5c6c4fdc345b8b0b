"""Explore agents that have a known bug, and their fixed twins: python -m benchmarks.search SET

SET has a folder for each bug, with fragile.yaml and sturdy.yaml. Neither names a fault or a check. A bug is found if
the fragile agent fails in a way that its twin does not. Exits with 1 if a twin is accused, or under 80% are found.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from faultkeep.core.data import JsonObject
from tests.support.lab import QUIET, temporal_server

TWINS = ("fragile", "sturdy")


def explore(file: Path, work: Path, port: int) -> JsonObject:
    """The result of `explore`, which is kept in `work`, and read from there if it is already there."""
    name = f"{file.parent.name}-{file.stem}"
    if not (kept := work / f"{name}.json").exists() or not kept.stat().st_size:
        env = {**os.environ, **QUIET, "FAULTKEEP_HOME": str(work / "home"), "TEMPORAL_ADDRESS": f"127.0.0.1:{port}"}
        command = [sys.executable, "-m", "faultkeep", "explore", str(file), "--json", "--id", name]
        kept.write_bytes(subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True).stdout)
    result: JsonObject = json.loads(kept.read_bytes())
    return result


def findings(result: JsonObject) -> dict[str, int]:
    """The signatures that failed the run, each with the number of the first trial that showed it."""
    found = result["exploration"]["findings"] if result.get("verdict") == "fail" else []
    return {
        ":".join(filter(None, one["signature"].values())): min(int(re.sub(r".*\D", "", t)) for t in one["trials"])
        for one in found
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--only", default="*", help="a glob for the folders")
    parser.add_argument("--work", type=Path, help="where to keep the runs")
    parser.add_argument("--at-once", type=int, default=3)
    options = parser.parse_args()
    found = (file.parent for file in options.set.resolve().glob(f"{options.only}/fragile.yaml"))
    folders = sorted(found, key=lambda folder: (folder.name.find("-"), folder.name))
    firsts, accused = [], 0
    with tempfile.TemporaryDirectory() as scratch, temporal_server(Path(scratch)) as server:
        (work := (options.work or Path(scratch)).resolve()).mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(options.at_once) as pool:
            files = [folder / f"{twin}.yaml" for folder in folders for twin in TWINS]
            results = pool.map(lambda file: explore(file, work, server.port), files)
            for folder, fragile, sturdy in zip(folders, results, results, strict=True):
                own = {name: trial for name, trial in findings(fragile).items() if name not in findings(sturdy)}
                firsts += [min(own.values())] if own else []
                accused += sturdy.get("verdict") == "fail"
                twin = " ".join([sturdy.get("verdict", "error"), *findings(sturdy)])
                print(f"{folder.name}: {own or fragile.get('verdict', 'error')}; twin: {twin}", flush=True)
    median = statistics.median(firsts) if firsts else "none"
    print(
        f"found {len(firsts)} of {len(folders)}, twins accused {accused}, median trials to the first finding {median}"
    )
    sys.exit(bool(accused) or len(firsts) < 0.8 * len(folders))


if __name__ == "__main__":
    main()
