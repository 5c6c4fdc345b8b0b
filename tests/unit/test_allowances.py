import pytest
from pydantic import ValidationError

from faultkeep.checks import CHECKS
from faultkeep.core.conversation import Message, ParsedReply
from faultkeep.core.evidence import Price
from faultkeep.core.step import Delta
from faultkeep.stats.usage import cost, measure_steps
from tests.support.histories import tool, trial_of
from tests.support.usage import asking

HOUSE = {"house": Price(input=2, output=10, context_window=1000)}
USUAL = trial_of(asking(), tool("look"), took=2).replace(prices=HOUSE)
LAVISH = trial_of(asking(), tool("look"), asking(400), tool("look"), asking(900), took=9, controls=[USUAL])
LAVISH = LAVISH.replace(prices=HOUSE)


def judged(kind, trial, **limits):
    return CHECKS[kind](**limits).judge(trial)


@pytest.mark.parametrize(
    ("kind", "limit", "enough", "short", "proof"),
    [
        ("max_steps", "at_most", 5, 3, (4, 5)),
        ("max_steps", "factor", 2.5, 2.4, (5,)),
        ("max_tokens", "at_most", 1430, 200, (3,)),
        ("max_tokens", "factor", 13, 12, (5,)),
        ("max_cost", "at_most", 0.0031, 0.003, (5,)),
        ("max_cost", "factor", 11, 2, (3,)),
        ("max_latency", "at_most", "9s", "8s", ()),
        ("max_latency", "factor", 4, 3.9, ()),
        ("context_budget", "at_most", 900, 399, (3, 5)),
        ("context_budget", "factor", 9, 8, (5,)),
        ("context_budget", "share", 0.9, 0.5, (5,)),
    ],
)
def test_a_limit_may_be_reached_but_not_passed(kind, limit, enough, short, proof):
    assert judged(kind, LAVISH, **{limit: enough}).verdict == "pass"
    finding = judged(kind, LAVISH, **{limit: short})
    assert (finding.verdict, finding.steps) == ("fail", proof)


@pytest.mark.parametrize("kind", ["max_steps", "max_tokens", "max_cost", "max_latency", "context_budget"])
def test_a_factor_needs_controls_but_a_control_needs_none(kind):
    assert judged(kind, USUAL, factor=2).verdict == "unknown"
    assert judged(kind, USUAL.replace(control=True), factor=2).verdict == "pass"
    assert judged(kind, USUAL, factor=2, at_most=0).verdict == "fail"
    for limits in ({}, {"factor": 0}, {"factor": True}, {"at_most": -1}, {"at_most": float("nan")}):
        with pytest.raises(ValidationError):
            CHECKS[kind](**limits)


@pytest.mark.parametrize("kind", ["max_tokens", "max_cost", "context_budget"])
def test_an_agent_whose_model_was_not_seen_is_not_called_thrifty(kind):
    assert judged(kind, trial_of(tool("look")), at_most=1000).verdict == "unknown"


def test_one_wild_control_does_not_raise_the_limit():
    assert judged("max_tokens", LAVISH.replace(controls=(USUAL, LAVISH, USUAL)), factor=2).verdict == "fail"


def test_a_trial_that_was_cut_short_has_no_latency():
    assert judged("max_latency", USUAL.replace(closing=None), at_most=5).verdict == "unknown"


def test_an_unpriced_model_is_unknown_until_prices_name_it():
    for kind, limits in (("max_cost", {"at_most": 1}), ("context_budget", {"share": 0.9})):
        finding = judged(kind, USUAL.replace(prices={}), **limits)
        assert (finding.verdict, "prices: {house:" in finding.reason) == ("unknown", True)
        for name in ("house", "hou*", "default"):
            assert judged(kind, USUAL.replace(prices={name: HOUSE["house"]}), **limits).verdict == "pass"


def test_the_files_prices_come_before_the_listed_ones():
    trial = trial_of(asking(10**6, 10**6, model="gpt-4o-mini"))
    assert cost(trial) == pytest.approx(0.15 + 0.6)
    assert cost(trial.replace(prices={"gpt-4o-mini": Price(input=1)})) == pytest.approx(1 + 0.6)
    assert cost(trial_of(asking(model="gpt-4o-mini"), asking())) is None
    assert cost(trial_of(asking(model="gpt-transcribe"))) is None


def test_each_step_has_its_wait_its_size_and_its_distance_from_the_instructions():
    opening = Delta(messages=[Message("system", "s" * 400), Message("user", "u" * 40)])
    result = Delta(base=1, kept=2, messages=[Message("tool", "é" * 800)])
    refused = asking(request=result, tokens=0, forwarded=False, saw=ParsedReply(status=400, error=True))
    steps = asking(150, request=opening, first_event=0.25), tool("look", saw="é" * 800), refused
    first, second, third = measure_steps(trial_of(*steps).replace(prices=HOUSE))
    assert (first.first_token, first.context_share, first.context_jump, first.instruction_distance) == (
        0.25,
        0.15,
        None,
        10,
    )
    assert (second.output_bytes, second.context_tokens) == (1600, None)
    assert (third.context_tokens, third.context_jump, third.instruction_distance) == (350, 200, 210)


def test_messages_that_the_provider_keeps_count_towards_the_distance():
    first = asking(request=Delta(messages=[Message("user", "task")]), saw=ParsedReply(id="resp_1", text="a" * 400))
    second = asking(request=Delta(messages=[Message("tool", "t" * 400)]))
    second = second.replace(call=second.call.replace(place="default/resp_1/1/"))
    assert measure_steps(trial_of(first, second))[1].instruction_distance == 200
