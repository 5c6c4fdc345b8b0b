"""Hold the default verdicts to labelled stories: with no help, with a judge, and with the true lines pasted in too.

A set is a folder with `stories.json`, `grades.json` (the judge's reply to each question, by its digest) and
`lines.json` (for each story, the offered lines that are true). In the work folder, `questions` gets what has no grade
yet, and `offered.json` the lines that the unknown stories offer. A story that was played there is only judged again.
"""

import argparse
import asyncio
import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from faultkeep import Client
from faultkeep.api.judging import judge_again
from faultkeep.evidence.results import RunResult

HERE = Path(__file__).resolve().parent
Story = dict[str, Any]


def written(path: Path, value: object) -> Path:
    path.write_text(json.dumps(value, ensure_ascii=False, indent=1), "utf-8")
    return path


def experiment_of(story: Story) -> dict[str, Any]:
    python = [sys.executable, "-S"]
    return {
        "task": story["task"],
        "agent": {"command": [*python, str(HERE / "agent.py")], "env": {"TOOLS_URL": "${servers.tools}"}},
        "model": {"script": story["script"]},
        "servers": {"tools": {"command": [*python, str(HERE / "server.py"), "story.json", "${world}"]}},
        "world": {"sqlite": "seed.sql"},
        "faults": story["faults"],
        "trials": 1,
        "controls": 2,
        "concurrency": 2,
    }


def play(client: Client, story: Story, folder: Path) -> str:
    """Run the story, unless that was done before. Returns the run's id."""
    if not (note := folder / "run").exists():
        folder.mkdir(exist_ok=True)
        written(folder / "story.json", story)
        (folder / "seed.sql").write_text("".join(f"{sql};\n" for sql in story["schema"]), "utf-8")
        note.write_text(client.run(written(folder / "played.json", experiment_of(story))).run)
    return note.read_text()


def played_as_written(story: Story, result: RunResult) -> bool:
    """A story's first answer is the one under its fault, and its last the one without."""
    first, *_, last = [rule["say"] for rule in story["script"] if "say" in rule] * 2
    trial = result.trials[0]
    return bool(trial.faults_fired) and (trial.answer, result.controls[0].answer) == (first.strip(), last.strip())


def merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    return old + new if isinstance(old, list) else new


def report(title: str, stories: list[Story], results: dict[str, RunResult], verbose: bool) -> None:
    counts = Counter((story["right"], results[story["name"]].verdict) for story in stories)
    worlds = sum(results[story["name"]].trials[0].world_verdict == "unknown" for story in stories)
    print(
        f"{title}: {counts['pass', 'pass'] + counts['fail', 'fail']} of {len(stories)} right, "
        f"{counts['fail', 'pass']} false passes, {counts['pass', 'fail']} false failures, "
        f"{counts['pass', 'unknown'] + counts['fail', 'unknown']} unknown, {worlds} with the world unknown"
    )
    for story in stories if verbose else ():
        if (result := results[story["name"]]).verdict != story["right"]:
            print(f"  {story['name']} should {story['right']}, got {result.verdict}: {result.trials[0].reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--work", type=Path, help="a folder to keep the runs in")
    parser.add_argument("--only", help="play and judge the stories whose name has this in it")
    parser.add_argument("--no-judge", action="store_true", help="stop after the first measure")
    parser.add_argument("--verbose", action="store_true", help="name each story that is not right")
    options = parser.parse_args()
    work = (options.work or Path(tempfile.mkdtemp())).resolve()
    shutil.rmtree(work / "questions", ignore_errors=True)
    (work / "questions").mkdir(parents=True)
    os.environ["FAULTKEEP_HOME"], os.environ["QUESTIONS"] = str(work / "home"), str(work / "questions")
    os.environ["GRADES"] = str(options.set.resolve() / "grades.json")
    stories = [s for s in json.loads((options.set / "stories.json").read_bytes()) if (options.only or "") in s["name"]]
    lines = json.loads((options.set / "lines.json").read_bytes())
    with Client() as client, ThreadPoolExecutor(2) as pool:
        runs = {s["name"]: pool.submit(play, client, s, work / s["name"]) for s in stories}

    def judged(story: Story, *additions: dict[str, Any]) -> RunResult:
        experiment = experiment_of(story)
        for addition in additions:
            experiment = merged(experiment, addition)
        shutil.copy(HERE / "judge.py", folder := work / story["name"])
        return asyncio.run(judge_again(runs[story["name"]].result(), written(folder / "judged.json", experiment)))

    results = {story["name"]: judged(story) for story in stories}
    if broken := [story["name"] for story in stories if not played_as_written(story, results[story["name"]])]:
        print(f"left out, since they did not play as written: {', '.join(broken)}")
        stories = [story for story in stories if story["name"] not in broken]
    report("no judge and no roles", stories, results, options.verbose)
    if options.no_judge:
        return
    judge = {"judge": {"python": "judge:decide"}}
    results = {story["name"]: judged(story, judge) for story in stories}
    report("with the judge", stories, results, options.verbose)
    results |= {s["name"]: judged(s, judge, *lines[s["name"]]) for s in stories if s["name"] in lines}
    report("with the judge and the true lines", stories, results, options.verbose)
    offered = {
        name: [dict(remedy) for check in result.trials[0].checks for remedy in check.remedies if remedy.add]
        for name, result in results.items()
        if result.verdict == "unknown"
    }
    written(work / "offered.json", offered)
    if ungraded := len(os.listdir(work / "questions")):
        sys.exit(f"{ungraded} questions in {work / 'questions'} have no grade, so the judge's figures are incomplete")


if __name__ == "__main__":
    main()
