"""Who is blamed when a trial reaches its time limit."""

import pytest

from faultkeep.core.evidence import Evidence, TrialEnd
from faultkeep.verdicts.trial import judge
from tests.support.steps import model

STOPPED = TrialEnd(limit="the agent was stopped after 100s (limits.time)", took=100)


def calls(count, each, *, provider=1.0, apart=None, same=False):
    """Model calls that take `each` seconds, of which the share `provider` goes to a real model."""
    apart = each if apart is None else apart
    return tuple(
        model(prompt="Again." if same else f"Page {n}.").replace(at=n * apart, took=each, provider_time=each * provider)
        for n in range(count)
    )


@pytest.mark.parametrize(
    ("steps", "control", "verdict"),
    [
        pytest.param(calls(5, 20), calls(5, 1), "unknown", id="slow provider"),
        pytest.param(calls(1, 100), calls(5, 1), "unknown", id="silent provider"),
        pytest.param(calls(7, 14), calls(5, 14), "unknown", id="a few more calls than the control"),
        pytest.param(calls(5, 20), None, "unknown", id="no control"),
        pytest.param(calls(5, 20, same=True), calls(5, 1, same=True), "unknown", id="polls as its control does"),
        pytest.param(calls(50, 2), calls(5, 2), "fail", id="loops"),
        pytest.param(calls(10, 10, same=True), None, "fail", id="repeats itself"),
        pytest.param(calls(3, 20), calls(5, 1), "fail", id="hangs"),
        pytest.param(calls(5, 20, provider=0.1), calls(5, 1), "fail", id="the delay was injected"),
        pytest.param(calls(5, 5, apart=20), calls(5, 1), "fail", id="slow itself"),
        pytest.param((*calls(4, 20, apart=0), model().replace(at=99)), calls(5, 1), "fail", id="overlaps count once"),
    ],
)
def test_only_an_agent_that_was_getting_on_is_excused_by_its_provider(steps, control, verdict):
    controls = [Evidence(steps=control, closing=TrialEnd())] if control else []
    assert judge(Evidence(steps=steps, closing=STOPPED, controls=controls), []).verdict == verdict


def test_a_slow_provider_excuses_no_other_limit():
    closing = STOPPED.replace(limit="the agent was stopped after 5 steps (limits.steps)")
    assert judge(Evidence(steps=calls(5, 20), closing=closing), []).verdict == "fail"
