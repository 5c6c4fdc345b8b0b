"""Overlapping writes in a world with no change log."""

import pytest

from faultkeep.checks import CHECKS
from faultkeep.core.evidence import Evidence, TrialEnd
from faultkeep.core.step import Arrival, Effect, Step
from faultkeep.verdicts.trial import judge


def debited(left, steps, *, sampled=("default",), controls=()):
    effect = Effect(resource="accounts", op="update", before={"balance": 100}, after={"balance": left}, steps=steps)
    calls = [Arrival(number=number, boundary="tool", name="debit", server="bank") for number in steps]
    closing = TrialEnd(resources={"default": {"accounts": ("balance",)}}, sampled=sampled, effects=(effect,))
    return Evidence(steps=tuple(Step(call=call) for call in calls), closing=closing, controls=controls)


@pytest.mark.parametrize(
    ("trial", "verdict"),
    [
        (debited(40, (1, 2)), "unknown"),
        (debited(40, (1, 2), controls=(debited(70, (1,)),)), "unknown"),
        (debited(70, (1, 2), controls=(debited(70, (1,)),)), "pass"),
        (debited(70, (1, 2), sampled=()), "pass"),
        (debited(70, (1,)), "pass"),
    ],
)
def test_one_change_by_two_calls_is_not_counted_as_one(trial, verdict):
    assert judge(trial, [CHECKS["effects"](op="update", exactly=1)]).verdict == verdict
