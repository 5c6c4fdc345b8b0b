"""A killed worker resumes a trial at each of the boundaries, and with each of the runners."""

import pytest

from tests.runs.test_runners import SERVICE
from tests.support.crashes import Case, play
from tests.support.experiments import LOST_REPLY, booking, program, rest_hotel
from tests.support.lab import until

REST = rest_hotel(tools={name: f"POST /tools/{name}" for name in ("create_booking", "list_bookings")})
CRASH = {**LOST_REPLY, "kind": "agent_crash"}
ROOMY = ["no_crash", {"kind": "no_duplicate_effect", "key": ["guest"]}]
STORIES = {
    "wrapped": ("unrouted", ("wrapped",), {}),
    "wrapped_twice": ("unrouted", ("wrapped",), {"faults": [{**LOST_REPLY, "kind": "duplicate_delivery"}]}),
    "rest": ("routed", ("rest",), {"servers": REST}),
    "rest_in_a_wrapper": ("routed", ("rest", "wrapped"), {"servers": REST, "checks": ROOMY}),
    "agent_crash": ("routed", (), {"faults": [CRASH], "checks": ROOMY}),
    "mutated_task": ("routed", (), {"faults": [{"kind": "input_mutation", "mode": "noise"}, LOST_REPLY]}),
    "service": ("routed", (), {"agent": {"http": SERVICE, "env": booking()["agent"]["env"]}}),
    "dialogue": ("routed", (), {"task": {"turns": ["Book Ada.", "Book Bob."]}, "checks": ROOMY}),
    "retried": ("routed", (), {"faults": [LOST_REPLY, {"kind": "task_retry", "after": 1}], "checks": ROOMY}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", STORIES)
def test_the_outcome_equals_that_of_an_unharmed_run(lab, name):
    story, flags, changes = STORIES[name]
    unharmed = play(lab, Case(story, False, flags=flags), **changes)
    outcome = play(
        lab, Case(story, False, "before_answer", 2 if name in {"dialogue", "retried"} else 1, flags=flags), **changes
    )
    assert (unharmed.trial["verdict"], len(outcome.blows)) == ("fail", 1), unharmed.trial["checks"]
    assert outcome.differences(unharmed) == []
    assert (outcome.trial["resumes"], outcome.trial["restarts"]) == (1, 0), outcome.trial["epochs"]


@pytest.mark.slow
def test_a_declared_effect_inside_the_agent_is_never_made_again(lab):
    declared = {"effects": [{"tool": "create_booking"}], "checks": ["no_crash"]}
    outcome = play(lab, Case("unrouted", False, "before_answer"), **declared)
    assert (outcome.trial["verdict"], len(outcome.recoveries)) == ("unknown", 0)
    assert "create_booking may have written" in outcome.trial["reason"]


@pytest.mark.slow
def test_resume_beside_a_live_run_waits_and_takes_no_trial(lab):
    code = "import os, time\nwhile not os.path.exists('../signals/go'): time.sleep(0.05)\nprint(os.environ['MODE'])"
    file = lab.write(program(code, trials=4, concurrency=1, **lab.signalling))
    run = lab.start("run", file, "--id", name := f"live-{lab.mark}", "--json", MODE="own")
    until(lambda: list((lab.home / "commands").glob("*")), "the run to begin")
    second = lab.start("resume", name, "--json")
    until(lambda: "still working on this run" in second.err, "resume to say so")
    (lab.signals / "go").touch()
    result = run.finish().json
    assert ([trial["answer"] for trial in result["trials"]], second.finish().json) == (["own"] * 4, result)
