"""What release 0.1.0 left behind goes on under today's code. Its stored runs are in test_replay.py."""

import json
import shutil
import subprocess

import pytest

from tests.support.crashes import Case, WithItsServer, play
from tests.support.experiments import booking, program
from tests.support.lab import ROOT, until

RECORDED = ROOT / "tests" / "recorded"
RELEASE = "2406693"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The environment in which a command runs the released code. It needs a clone with its history."""
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["git", "archive", "-o", folder / "code.tar", RELEASE, "faultkeep"], cwd=ROOT, check=True)
    subprocess.run(["tar", "-xf", "code.tar"], cwd=folder, check=True)
    return {"PYTHONPATH": str(folder)}


def begun_by_the_release(lab, trial):
    """For each epoch that started, whether the released code started it: its result has no `patience`."""
    events = lab.archive.reader(lab.archive.get(trial["id"])).entries()
    return ["patience" not in event.result for event in events if event.name == "restore" and event.completed]


def test_a_released_case_still_fails_the_same_agent(lab):
    shutil.copy(RECORDED / "case.yaml", lab.folder)
    done = lab.cli("replay", "case.yaml")
    assert (done.code, "no_duplicate_effect" in done.out, "diverge" in done.out) == (1, True, False), done


def test_a_released_baseline_matches_todays_run_of_the_same_experiment(lab):
    run = lab.run(booking(controls=1))["run"]
    comparison = lab.cli("compare", RECORDED / "baseline.json", run, "--json").json
    assert [(one["name"], one["change"]) for one in comparison["scenarios"]] == [(None, 0), ("lost_reply", 0)]
    assert (comparison["new_unsafe"], comparison["left_out"]) == ([], [])
    drift = lab.cli("drift", RECORDED / "baseline.json", run, "--json").json
    verdicts = {aspect["name"]: aspect["verdict"] for aspect in drift["aspects"]}
    assert drift["drifted"] == [], json.dumps(drift)
    assert {verdicts[name] for name in ("prompt", "output", "tool_calls", "effects")} == {"pass"}


@pytest.mark.slow
def test_a_run_that_was_killed_under_the_release_resumes(alone, released):
    outcome = play(alone, Case("routed", False, "after_commit", 2), WithItsServer, released, controls=1, isolation=None)
    trial = outcome.trial
    assert (begun_by_the_release(alone, trial), trial["resumes"], trial["restarts"]) == ([True, False], 1, 0)
    assert (trial["verdict"], [effect["steps"] for effect in trial["effects"]]) == ("fail", [[4], [6]])
    assert set((outcome.asked - outcome.in_flight).values()) == {1}


@pytest.mark.slow
def test_an_exploration_that_was_killed_under_the_release_resumes(alone, released):
    explore = ("explore", "--budget", 3)
    case = Case("routed", False, "after_commit", 2)
    trial = play(alone, case, WithItsServer, released, explore, controls=1, faults=None, isolation=None).trial
    assert begun_by_the_release(alone, trial) == [True, False]
    (finding,) = alone.archive.run(trial["id"].partition("/")[0]).conclusion.exploration.findings
    assert (finding.signature.check, finding.confirmed) == ("no_duplicate_effect", True)


@pytest.mark.slow
def test_a_schedule_that_the_release_created_still_fires(alone, released):
    file = alone.write(program("print('fired')"))
    assert alone.cli("schedule", "create", file, "--cron", "@every 3s", "--pin", **released).code == 0
    up = alone.start("up")
    archive = alone.archive
    run = until(lambda: next((run for run in map(archive.run, archive.runs()) if run and run.ended), None), "a firing")
    assert [trial.evidence.answer for trial in archive.trials(run)] == ["fired"], run.conclusion.ruling
    assert alone.cli("schedule", "delete", "booking").code == 0
    up.signal(15)
    assert up.finish().code == 0
