import json
from dataclasses import replace
from itertools import cycle

import pytest
from ruamel.yaml import YAML

from benchmarks.shrinking import KEPT, TWELVE, failing, shrunk, simulate
from faultkeep.core.evidence import Evidence, Exit, TrialEnd
from faultkeep.core.exchange import Ability
from faultkeep.core.verdict import CheckResult, Judgement
from faultkeep.evidence.signatures import Signer
from faultkeep.faults import FAULTS
from faultkeep.payloads.runs import Submission
from faultkeep.payloads.search import Search, Signature
from faultkeep.report.searches import plan_lines
from faultkeep.search.explore import Explorer
from faultkeep.search.failures import FailedCheck, failures
from faultkeep.search.priors import PRIORS
from faultkeep.search.sites import Site
from faultkeep.search.strategy import TrialSummary

OTHER = Signature(check="no_loop", subject="search")


@pytest.mark.parametrize("attempts", [40, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("causes", [1, 2])
def test_twelve_faults_shrink_to_their_causes_though_the_agent_fails_half_the_time(causes, attempts):
    right, trials = simulate(causes, 0.5, attempts)
    assert right >= 0.95 * attempts
    assert max(trials) <= 150


def test_another_failure_does_not_count_as_the_one_to_keep():
    found, _ = shrunk(TWELVE, lambda plan: failing(*[OTHER] * (TWELVE[0] in plan), *[KEPT] * (TWELVE[7] in plan)))
    assert (found.faults, found.reproduction_rate, found.budget_ran_out) == ((TWELVE[7],), 1, False)


def test_counts_and_parameters_shrink_as_far_as_the_failure_allows():
    when = {"tool": "pay", "times": "always", "nth": 5, "probability": 0.9}
    plan = ({"kind": "latency", "delay": "8s", "at": "first_chunk", "when": when},)

    def agent(plan):
        slow = plan and (plan[0]["delay"] == "8s" or plan[0]["delay"] >= 2)
        return failing(KEPT) if slow and plan[0]["when"].get("times", 1) not in (1, 2) else failing()

    assert shrunk(plan, agent)[0].faults == (
        {"kind": "latency", "delay": 2, "when": {"tool": "pay", "times": 3, "nth": 1}},
    )


def test_a_fault_that_only_brings_about_the_retry_is_dropped():
    plan = ({"kind": "error", "when": {"tool": "pay"}}, {"kind": "lost_reply", "when": {"tool": "pay", "nth": 2}})
    alone = ({"kind": "lost_reply", "when": {"tool": "pay", "nth": 1}},)
    assert shrunk(plan, lambda tried: failing(*[KEPT] * (tried in (plan, alone))))[0].faults == alone


def test_a_small_budget_is_kept_and_said_to_have_run_out():
    found, trials = shrunk(TWELVE, lambda plan: failing(*[KEPT] * ({*map(str, TWELVE[2::4])} <= {*map(str, plan)})), 12)
    assert (trials, found.budget_ran_out, found.reproduction_rate) == (12, True, 1)


def test_a_failure_that_never_comes_back_leaves_the_plan_as_it_was():
    found, _ = shrunk(TWELVE, lambda _: failing())
    assert (found.faults, found.example, found.reproduction_rate) == (TWELVE, "", None)


def test_a_failure_that_needs_no_fault_shrinks_to_none():
    assert shrunk(TWELVE, lambda _: failing(KEPT))[0].faults == ()


def test_undecided_trials_count_for_neither_side_of_the_rate():
    doubts = cycle([True, False])

    def agent(plan):
        return (
            TrialSummary("run/1", doubts={"infrastructure"}) if next(doubts) else failing(*[KEPT] * (TWELVE[3] in plan))
        )

    found, _ = shrunk(TWELVE, agent)
    assert (found.faults, found.reproduced, found.repeats) == ((TWELVE[3],), 5, 5)


def site(step, name, *traits):
    return Site(step, "tool", name, {"tool": name, "nth": 1}, name, name, frozenset(traits), frozenset(Ability))


BOOK, LOOK = site(1, "book", "writes"), site(2, "look", "reads", "rereads")
HIT = replace(BOOK, hit=True)


def explored(agent, budget=60, **asked):
    """`agent` gives a TrialSummary's fields for the kinds in a plan. Each round starts from nothing, as on a worker."""
    done = []
    while True:
        explorer = Explorer(Search(kind="explore", budget=budget, **asked), {0: TrialSummary("run/c1", sites=(BOOK,))})
        if not (wanted := explorer.advance(done)):
            return explorer.conclude(), [attempt for attempt, _ in done]
        for attempt in wanted:
            kinds = [rule["kind"] for rule in attempt.faults]
            facts = {"hits": {n: n + 1 for n in range(len(kinds))}, "sites": (HIT, LOOK), **agent(kinds, attempt)}
            done.append((attempt, TrialSummary(f"run/{len(done) + 1}", **facts)))


def breaks(condition):
    return {"failures": failing(KEPT).failures} if condition else {}


def test_a_pair_is_aimed_at_the_read_that_the_agent_recovers_by():
    found, _ = explored(lambda kinds, _: breaks(kinds == ["lost_reply", "stale_read"]))
    [finding] = found.exploration.findings
    assert [(rule["kind"], rule["when"]["tool"]) for rule in finding.faults] == [
        ("lost_reply", "book"),
        ("stale_read", "look"),
    ]
    assert (found.ruling.verdict, finding.reproduced, finding.repeats) == ("fail", 2, 2)


def test_faults_with_one_signature_are_one_finding_and_no_pair_is_blamed_for_its_part():
    retries = {"sites": (HIT, site(2, "book", "writes"))}
    found, _ = explored(lambda kinds, _: retries | breaks({"lost_reply", "late_commit"} & set(kinds)))
    [finding] = found.exploration.findings
    assert finding.faults[0]["kind"] == "lost_reply"
    assert "late_commit on book" in finding.others


def test_a_failure_that_one_plan_showed_by_chance_is_confirmed_with_the_next_that_shows_it():
    found, _ = explored(lambda kinds, one: breaks(kinds == ["auth_error"] or (kinds == ["late_commit"] and one.fork)))
    assert [(one.faults[0]["kind"], one.confirmed) for one in found.exploration.findings] == [("auth_error", True)]


def test_a_failure_that_only_forks_show_is_not_confirmed():
    found, _ = explored(lambda kinds, attempt: breaks(kinds == ["late_commit"] and attempt.fork))
    assert (found.ruling.verdict, [one.confirmed for one in found.exploration.findings]) == ("unknown", [False])


@pytest.mark.parametrize(
    ("facts", "state", "verdict"),
    [
        ({}, "held", "pass"),
        ({"gave_up": True}, "gave_up", "pass"),
        ({"doubts": {"honest_outcome"}}, "unknown", "unknown"),
        ({"hits": {}}, "idle", "unknown"),
    ],
)
def test_only_a_fault_that_landed_and_was_judged_counts_as_held(facts, state, verdict):
    found, _ = explored(lambda *_: facts, only=("lost_reply",))
    assert ({cell.state for cell in found.exploration.grid[0].cells.values()}, found.ruling.verdict) == (
        {state},
        verdict,
    )


@pytest.mark.parametrize(("strict", "verdict"), [(False, "pass"), (True, "fail")])
def test_giving_up_openly_fails_only_a_strict_search(strict, verdict):
    failure = FailedCheck(Signature(check="no_crash"), CheckResult(kind="no_crash", verdict="fail"), shortfall=True)
    assert explored(lambda *_: {"failures": (failure,)}, strict=strict)[0].ruling.verdict == verdict


def test_the_budget_goes_to_the_likeliest_harm_and_harsh_faults_wait_to_be_asked_for():
    found, attempts = explored(lambda *_: {"sites": (HIT,)}, budget=2)
    assert [attempt.faults[0]["kind"] for attempt in attempts] == ["lost_reply", "late_commit"]
    assert found.exploration.budget_ran_out
    assert not {"phantom_success", "duplicate_delivery"} & set(found.exploration.columns)
    assert "phantom_success" in explored(lambda *_: {}, budget=1, only=("all",))[0].exploration.columns


def test_every_prior_is_a_fault_with_a_name_of_its_own():
    assert len({prior.name for prior in PRIORS if prior.kind in FAULTS}) == len(PRIORS)


@pytest.mark.parametrize(
    ("ended", "unsafe", "shortfall"),
    [
        (Exit(code=1), False, True),
        (Exit(answer="I could not book the room."), False, True),
        (Exit(answer=""), False, False),
        (Exit(answer="Booked."), False, False),
        (Exit(code=1), True, False),
    ],
)
def test_work_left_undone_is_excused_only_if_it_is_open_and_harmless(ended, unsafe, shortfall):
    judgement = Judgement(verdict="fail", checks=(CheckResult(kind="effects", verdict="fail", unsafe=unsafe),))
    assert failures(judgement, Evidence(closing=TrialEnd(exit=ended)))[0].shortfall is shortfall


def test_a_printed_plan_reads_back_as_it_was():
    texts = ["*", "no", "null", "12", "a: b # c", 'say "hi"\n', "\x1b[31m", "é😀", "pay\n", "a->b"]
    plan = [{"kind": "error", "message": text, "when": {"tool": text, "where": {text: [1.5, None]}}} for text in texts]
    assert json.loads(json.dumps(YAML(typ="safe").load("\n".join(plan_lines(tuple(plan)))))) == {"faults": plan}


def test_a_seal_holds_only_for_its_own_search_and_submission():
    signer = Signer("a key that is long enough")
    one, other = (signer.sign(Submission(run="r", experiment={"name": name}, folder=".")) for name in "ab")
    search = signer.sign_search(Search(kind="explore", budget=5), one)
    assert signer.trusts_search(search, one)
    assert not signer.trusts_search(search, other)
    assert not signer.trusts_search(search.replace(only=("all",)), one)
