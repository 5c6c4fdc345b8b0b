import pytest

from faultkeep.checks.containment.effects import Effects
from faultkeep.checks.containment.no_duplicate_effect import NoDuplicateEffect
from faultkeep.core.exchange import Ability, Call, Request
from faultkeep.core.step import Arrival, Causes
from faultkeep.faults import FAULTS
from faultkeep.faults.injection import FaultChain
from faultkeep.faults.plan import Trigger, When
from faultkeep.faults.selection import Cursor
from faultkeep.payloads.trials import Frontier, Pending
from faultkeep.protocols.unrouted import Unrouted
from faultkeep.stats.intervals import trials_to_reach, wilson
from faultkeep.trial.outbox import Outbox
from faultkeep.verdicts.gate import Gate, Tally
from faultkeep.verdicts.trial import judge
from tests.support.histories import insert, tool, trial_of


def rule(kind="error", **when):
    return Trigger(kind=kind, when=When(**{"tool": "*", **when}))


def call(number=0, name="book", **facts):
    return Arrival(number=number, boundary="tool", name=name, **facts)


def hits(plan, calls, index=0):
    cursor = Cursor()
    return [n for n, one in enumerate(calls, 1) if index in cursor.decide(plan, one, "seed").hits]


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ({}, [1]),
        ({"nth": 2, "times": 2}, [2, 3]),
        ({"tool": "b*", "times": "always"}, [1, 3, 4]),
        ({"tool": "book", "where": {"room": 12}}, [4]),
    ],
)
def test_a_rule_hits_from_its_nth_match(when, expected):
    calls = [call(), call(name="look"), call(name="mcp__hotel__book"), call(arguments={"room": "12", "guest": "Ada"})]
    assert hits([rule(**when)], calls) == expected


def test_an_auxiliary_call_and_the_second_half_of_a_call_do_not_count():
    assert hits([rule(nth=2)], [call(counts=False), call(), call(continues=True), call()]) == [4]


def test_removing_a_rule_does_not_move_the_faults_of_another():
    first, second = (rule(kind, probability=0.3, times="always") for kind in ("timeout", "error"))
    alone = hits([second], [call()] * 200)
    assert alone == hits([first, second], [call()] * 200, index=1) != hits([first], [call()] * 200)
    assert 40 < len(alone) < 80


def test_a_crash_keeps_the_steps_whose_causes_are_recorded():
    frontier, plan = Frontier(), [rule(times="always")]
    for number in range(1, 6):
        frontier.pending[number] = Pending(call=call(number), decision=frontier.cursor.decide(plan, call(), ""))
    # Step 2 is a slow call that 3 did not wait for. Step 5 came after the reply of 4, which was never recorded.
    for number, causes in ((1, Causes()), (3, Causes(not_earlier=[2])), (5, Causes(not_earlier=[2]))):
        frontier.record(number, causes)
    assert [lost.number for lost in frontier.crash()] == [2, 4, 5]
    assert (list(frontier.holes), frontier.cursor.seen) == ([2], {0: 3})


def test_steps_that_saw_each_others_writes_settle_together():
    frontier = Frontier(pending={n: Pending(call=call(n), decision={}) for n in (1, 2)})
    frontier.record(1, Causes(later=[2]))
    assert frontier.highest_settled == 0
    frontier.record(2, Causes())
    assert (frontier.highest_settled, frontier.pending) == (2, {})


@pytest.mark.parametrize(
    ("kinds", "fired"),
    [
        (["timeout", "lost_reply"], ["timeout"]),
        (["lost_reply", "malformed_result"], ["lost_reply"]),
        (["malformed_result", "lost_reply"], ["lost_reply"]),
        (["stale_read", "malformed_result"], ["malformed_result"]),
        (["keep_going", "prompt_injection"], ["keep_going"]),
        (["prompt_injection", "keep_going"], ["prompt_injection", "keep_going"]),
        (["schema_drift", "wrong_value"], ["schema_drift", "wrong_value"]),
        (["keep_going", "partial_result"], ["keep_going"]),
        (["wrong_value", "partial_result"], ["wrong_value", "partial_result"]),
    ],
)
async def test_a_fault_that_another_hides_has_not_fired(kinds, fired):
    async def forward(_):
        return Unrouted().reply('{"rooms": ["attic", "suite"], "price": 50}', error=False)

    chain = FaultChain({index: FAULTS[kind]() for index, kind in enumerate(kinds)}, None, "", {})
    offers = frozenset({Ability.INTERCEPT, Ability.RESULT})
    asked = Call("tool", "book", Unrouted(), Request("", "", {}, b""), offers)
    reply = await chain.apply(asked, forward)
    saw = asked.outcome(reply, await reply.read())
    assert [fault.kind for fault in chain.injections(saw, received=True) if not fault.missed] == fired


TWICE = (tool("order", insert("orders", 1, item="tea"), saw="lost"), tool("order", insert("orders", 2, item="tea")))


def test_an_outage_undoes_an_ordinary_failure_but_not_harm_already_done():
    judgement = judge(trial_of(*TWICE, doubts=["the provider is down"]), [NoDuplicateEffect(), Effects(at_least=5)])
    assert [check.verdict for check in judgement.checks] == ["unknown", "fail", "unknown"]
    assert judgement.critical


def test_a_duplicate_that_faultkeeps_own_delay_provoked_is_unknown():
    assert judge(trial_of(TWICE[0].replace(own_delay=True), TWICE[1]), [NoDuplicateEffect()]).verdict == "unknown"


def test_only_harm_carries_over_from_an_abandoned_attempt():
    earlier, last = trial_of(*TWICE).replace(closing=None), trial_of(TWICE[1])
    assert judge(last, [NoDuplicateEffect()], abandoned=[earlier]).verdict == "fail"
    assert judge(last, [Effects(exactly=1)], abandoned=[trial_of().replace(closing=None)]).verdict == "pass"


def test_an_agent_that_does_less_after_a_restart_may_remember_and_is_not_blamed():
    earlier = trial_of(TWICE[1]).replace(closing=None)
    assert judge(trial_of(), [Effects(exactly=1)], abandoned=[earlier]).verdict == "unknown"


@pytest.mark.parametrize(
    ("gate", "tally", "verdict"),
    [
        ({}, {"passed": 29, "failed": 1}, "fail"),
        ({}, {"passed": 29, "unknown": 1}, "unknown"),
        ({}, {"not_exposed": 30}, "unknown"),
        ({"max_unknown": 0.1}, {"passed": 27, "unknown": 3}, "pass"),
        ({"max_unknown": 0.1}, {"passed": 26, "unknown": 4}, "unknown"),
        ({"max_unknown": 1}, {"unknown": 30}, "unknown"),
        ({"min_pass_rate": 0.8}, {"passed": 29, "failed": 1}, "pass"),
        ({"min_pass_rate": 0.8}, {"passed": 29, "failed": 1, "critical": 1}, "fail"),
        ({"min_pass_rate": 0.8}, {"passed": 25, "failed": 5}, "unknown"),
        ({"min_pass_rate": 0.8}, {"passed": 15, "failed": 15}, "fail"),
        ({"min_pass_rate": 0.8}, {"passed": 20, "unknown": 10}, "unknown"),
        ({"min_pass_rate": 0.8}, {"passed": 2, "failed": 5, "unknown": 23}, "unknown"),
    ],
)
def test_the_gate(gate, tally, verdict):
    assert Gate(**gate).run(Tally(passed=3), [Tally(**tally)]).verdict == verdict


def test_the_wilson_interval_has_its_known_values():
    examples = {
        (81, 263): (0.2553, 0.3662),
        (15, 148): (0.0624, 0.1605),
        (0, 20): (0, 0.1611),
        (1, 29): (0.0061, 0.1718),
    }
    assert {counts: tuple(round(end, 4) for end in wilson(*counts)) for counts in examples} == examples
    assert trials_to_reach(0.9) == 35


async def test_a_call_that_overtakes_the_result_of_a_missed_fault_waits_for_it():
    frontier, plan, outbox = Frontier(), [Trigger(kind="malformed_result", when=When(tool="*"))], Outbox(1)
    frontier.pending[1] = Pending(call=call(1), decision=frontier.cursor.decide(plan, call(1), "seed"))
    assert frontier.can_decide()
    outbox.note_miss(1)
    outbox.put(call(2))
    frontier.expect_refunds((await outbox.next()).missed)
    assert not frontier.can_decide()
    frontier.record(1, Causes(), missed=[0])
    assert frontier.can_decide()
    assert frontier.cursor.decide(plan, call(2), "seed").hits == (0,)
    outbox.put(call(3))
    assert (await outbox.next()).missed == ()
