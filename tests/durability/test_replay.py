"""Today's code against histories that were recorded earlier: see tests/recorded/README.md."""

import json

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from faultkeep.evidence.archive import Archive
from faultkeep.evidence.blobs import data_converter
from faultkeep.evidence.store import FolderStore
from faultkeep.runtime.worker import WORKFLOWS
from tests.support.lab import ROOT

RECORDED = ROOT / "tests" / "recorded"
ARCHIVE = Archive(FolderStore(RECORDED))
RUNS = sorted(path.stem for path in (RECORDED / "results").glob("*.json"))


def test_there_are_recordings():
    assert RUNS == ARCHIVE.runs() != []


@pytest.mark.parametrize("run", RUNS)
def test_a_run_that_was_stored_with_no_default_judge_gains_none(run):
    assert not ARCHIVE.run(run).input.submission.default_judge


@pytest.mark.parametrize("run", RUNS)
async def test_the_workflows_replay(run):
    replayer = Replayer(workflows=WORKFLOWS, data_converter=data_converter(ARCHIVE.store))
    for workflow in [run, *ARCHIVE.trial_ids(run)]:
        for history in ARCHIVE.get(workflow):
            result = await replayer.replay_workflow(WorkflowHistory(workflow, history.events))
            assert result.replay_failure is None


def holds(now, then):
    """Whether `now` has all that `then` had. Fields may be added."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("run", RUNS)
def test_the_stored_run_still_shows_the_same_result(alone, run):
    result = alone.cli("show", run, "--json", FAULTKEEP_STORE=str(RECORDED)).json
    assert holds(result, json.loads((RECORDED / "results" / f"{run}.json").read_text()))
