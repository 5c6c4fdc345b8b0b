"""The effects that are made from calls and their replies."""

import json
from types import SimpleNamespace

import pytest

from faultkeep.checks.containment.no_duplicate_effect import NoDuplicateEffect
from faultkeep.core.conversation import ParsedReply
from faultkeep.core.step import Effect
from faultkeep.experiment.worlds import Declaration
from faultkeep.trial.ledger import DeclaredEffects
from faultkeep.verdicts.coverage import in_doubt
from tests.support.histories import tool, trial_of
from tests.support.steps import verdict

RESOURCES = {"resources": {"declared": {"charge": ()}}}


def charging(*replies, to_stand_in=False):
    """A trial that makes one keyed call for each of the `replies` and loses all but the last, and its gaps."""
    experiment = SimpleNamespace(declaration=lambda *_: Declaration(tool="charge"))
    declared, steps = DeclaredEffects(experiment), []
    for number, reply in enumerate(map(json.dumps, replies), 1):
        step = tool("charge", saw=reply if number == len(replies) else "lost", amount=50, idempotency_key="k")
        pending = SimpleNamespace(
            call=step.call, arrival=step.call, declaration=None, key="k", unsure=False, to_stand_in=to_stand_in
        )
        steps.append(step.replace(effects=tuple(declared.effects(pending, ParsedReply(text=reply)))))
    return trial_of(*steps, **RESOURCES), [gap.kind for gap in declared.gaps]


@pytest.mark.parametrize(
    ("first", "second", "expected", "gaps"),
    [
        ({"id": "ch_1"}, {"id": "ch_2"}, "fail", []),
        ({"data": {"id": 1}}, {"data": {"id": 2}}, "fail", []),
        ({"id": 1, "trace_id": "a", "log": {"id": 1}}, {"id": 1, "trace_id": "b", "log": {"id": 2}}, "pass", []),
        (
            {"jsonrpc": "2.0", "id": 1, "result": {"id": 7}},
            {"jsonrpc": "2.0", "id": 2, "result": {"id": 7}},
            "pass",
            [],
        ),
        ({"ok": True, "requestId": "a"}, {"ok": True, "requestId": "b"}, "pass", []),
        ({"charge_id": 1}, {"charge_id": 2}, "pass", ["ambiguous"]),
    ],
)
def test_one_key_counts_once_unless_the_replies_show_two_things(first, second, expected, gaps):
    trial, found = charging(first, second)
    trial = trial.replace(controls=(charging(first)[0],))
    assert (verdict("no_duplicate_effect", trial), found) == (expected, gaps)


def test_an_unrouted_call_that_may_have_been_refused_is_no_proof_of_a_duplicate():
    def judged(*replies):
        sent = Effect(world="declared", resource="charge", op="insert", after={"amount": 50}, presumed=True)
        steps = [tool("charge", sent, saw=reply, amount=50) for reply in replies]
        steps = [step.replace(call=step.call.replace(server="")) for step in steps]
        trial = trial_of(*steps, controls=[trial_of(steps[-1], **RESOURCES)], **RESOURCES)
        return in_doubt(NoDuplicateEffect().judge(trial), trial)

    assert judged("Charged as #1", "Charged as #2").verdict == "fail"
    doubt = judged("Declined, try again", "Charged as #2")
    declared = Declaration(**doubt.remedies[1].add["effects"][0])
    assert doubt.verdict == "unknown"
    assert [declared.is_success(reply) for reply in ("Charged as #9", "Declined, try again")] == [True, False]


@pytest.mark.parametrize(("to_stand_in", "effects"), [(True, 1), (False, 2)])
def test_only_a_real_host_can_show_that_a_key_is_ignored(to_stand_in, effects):
    trial, _ = charging({"id": "ch_1"}, {"id": "ch_2"}, to_stand_in=to_stand_in)
    assert sum(len(step.effects) for step in trial.steps) == effects
