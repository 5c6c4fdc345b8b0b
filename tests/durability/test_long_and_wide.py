"""Long trials, wide runs, large bodies and run-wide caps."""

import signal
import threading

import pytest

from faultkeep.isolation import holder
from tests.support.experiments import booking, program
from tests.support.lab import until
from tests.support.provider import Provider

pytestmark = pytest.mark.isolated

LOOK = {"tool": "list_bookings", "arguments": {"guest": "Nobody at all, on turn ${turn}"}}


def conversation(turns, **changes):
    script = [{"when": {"before_turn": turns}, "call": LOOK}, {"say": "Done."}]
    limits = {"steps": 2 * turns, "time": "20m"}
    return booking(**{"model": {"script": script}, "faults": None, "checks": ["no_crash"], "limits": limits, **changes})


def evidence_size(lab, result):
    """Uncompressed, since compression would hide a history that repeats itself."""
    blobs = sum(path.stat().st_size for path in (lab.home / "runs" / result["run"]).glob("blobs/*"))
    return blobs + sum(history.ByteSize() for history in lab.archive.get(result["trials"][0]["id"]))


@pytest.mark.slow
def test_evidence_grows_linearly_and_a_long_trial_continues_as_new(lab):
    short, long = lab.run(conversation(20)), lab.run(conversation(200))
    assert [result["trials"][0]["step_count"] for result in (short, long)] == [39, 399]
    assert len(lab.archive.get(long["trials"][0]["id"])) > 1
    assert evidence_size(lab, long) <= 12 * evidence_size(lab, short)


@pytest.mark.parametrize("routed", [True, False])
@pytest.mark.slow
def test_a_10_mb_tool_result_works_and_stays_out_of_the_history(lab, routed):
    script = [{"when": {"turn": 1}, "call": LOOK}, {"when": {"contains": '789"}'}, "say": "All of it."}]
    (trial,) = lab.run(booking("huge", routed=routed, model={"script": script}, faults=None))["trials"]
    assert (trial["verdict"], trial["answer"]) == ("pass", "All of it.")
    assert len(lab.steps(trial)[1].saw.text) > 10**7
    assert lab.archive.get(trial["id"])[0].ByteSize() < 10**5


@pytest.mark.slow
def test_a_cascade_of_2000_steps_survives_three_worker_restarts(lab):
    def policy(messages):
        turn = len(messages) // 2
        return [("create_booking", {"guest": "Ada", "room": turn})] if turn < 1000 else "Done."

    with Provider(policy) as provider:
        reached = {turns: threading.Event() for turns in (200, 550, 900)}
        provider.on_moment = lambda *_: len(provider.requests) in reached and reached[len(provider.requests)].set()
        faults = [{"kind": "malformed_result", "when": {"tool": "*", "probability": 0.05, "times": "always"}}]
        checks = [{"kind": "no_duplicate_effect"}, "no_crash"]
        experiment = conversation(1001, model={"upstream": provider.url}, faults=faults, checks=checks)
        run = lab.cli("submit", lab.write(experiment)).out.strip()
        for event in reached.values():
            worker = lab.worker()
            assert event.wait(600)
            worker.signal(signal.SIGKILL)
        lab.worker()
        (trial,) = lab.start("wait", run, "--json").finish(600).json["trials"]
    assert [trial[key] for key in ("verdict", "step_count", "resumes", "restarts")] == ["pass", 2001, 3, 0]
    assert [effect["after"]["room"] for effect in trial["effects"]] == list(range(1000))
    assert 1001 <= len(provider.requests) <= 1004


@pytest.mark.slow
def test_a_wide_run_continues_as_new_and_counts_every_trial_once(lab):
    result = lab.run(program("", agent={"command": "true"}, trials=400, concurrency=8))
    assert (result["passed"], len(result["trials"])) == (400, 400)
    assert lab.archive.run(result["run"]).conclusion.progress.finished == 400
    assert len(lab.archive.get(result["run"])) > 1


def test_a_cap_on_model_calls_is_exact_and_the_run_keeps_what_it_has(lab):
    with Provider() as provider:
        result = lab.run(
            booking(model={"upstream": provider.url}, trials=20, concurrency=2, budget={"model_calls": 13})
        )
    assert len(provider.requests) <= 13
    assert (result["status"], result["verdict"]) == ("stopped", "fail")
    assert "budget.model_calls" in result["stopped"]
    assert 2 <= result["failed"] <= len(result["trials"]) < 20


@pytest.mark.parametrize(("cap", "value"), [("tokens", 300), ("time", "2s")])
def test_a_cap_stops_even_a_single_endless_trial(lab, cap, value):
    result = lab.run(conversation(10**6, budget={cap: value}))
    assert (result["verdict"], result["status"], result["unknown"]) == ("unknown", "stopped", 1)
    assert f"budget.{cap}" in result["trials"][0]["reason"]
    assert lab.survivors() == []


@pytest.mark.slow
def test_cancel_stops_the_agents_and_keeps_the_finished_trials(lab):
    waiting = lab.signals / "waiting"
    code = f"import os, time; os.environ['FAULTKEEP_TRIAL'][-2:] == '/1' or (open('{waiting}', 'w'), time.sleep(600))"
    worker = lab.worker()
    run = lab.cli("submit", lab.write(program(code, trials=5, concurrency=1, **lab.signalling))).out.strip()
    until(waiting.exists)
    assert lab.cli("prune", run).code == 2
    assert lab.cli("cancel", run).code == 0
    done = lab.cli("wait", run, "--json")
    assert (done.code, done.json["stopped"]) == (3, "the run was cancelled")
    assert [trial["verdict"] for trial in done.json["trials"]] == ["pass", "unknown"]
    # The worker keeps one process, from which it forks each trial's namespaces.
    others = [process.cmdline()[-1] for process in lab.survivors() if process.pid != worker.process.pid]
    assert others in ([], [holder.__file__])
    worker.signal(signal.SIGTERM)
    assert worker.finish().code == 0
    until(lambda: not lab.survivors(), "the worker's processes to end")
