"""How often `shrink` finds the true plan of a simulated agent: python -m benchmarks.shrinking"""

from collections.abc import Callable
from random import Random
from statistics import mean

from pydantic import TypeAdapter, ValidationError

from faultkeep.core.data import JsonObject
from faultkeep.core.verdict import CheckResult
from faultkeep.faults.plan import Rule, WrittenRule
from faultkeep.payloads.search import Plan, Search, Shrinking, Signature
from faultkeep.search.failures import FailedCheck
from faultkeep.search.shrink import Shrinker
from faultkeep.search.strategy import TrialSummary

KEPT = Signature(check="no_duplicate_effect", subject="bookings", effect="insert")
TWELVE: Plan = tuple({"kind": "error", "when": {"tool": f"tool_{number}"}} for number in range(12))
_RULE = TypeAdapter[Rule](WrittenRule)


def parse(written: JsonObject) -> Rule | None:
    try:
        return _RULE.validate_python(written)
    except ValidationError:
        return None


def failing(*signatures: Signature) -> TrialSummary:
    found = (FailedCheck(one, CheckResult(kind=one.check, verdict="fail")) for one in signatures)
    return TrialSummary("run/1", tuple(found))


def shrunk(plan: Plan, agent: Callable[[Plan], TrialSummary], budget: int = 150) -> tuple[Shrinking, int]:
    """The result, and how many trials it took. Every fault is taken to have fired, which is the hardest case."""
    search = Search(kind="shrink", budget=budget, keep=KEPT, fired=tuple(range(len(plan))))
    shrinker, trials = Shrinker(search, KEPT, plan, parse), 0
    for batch in shrinker.batches():
        for attempt in batch:
            shrinker.take(attempt, agent(attempt.faults))
        trials += len(batch)
    found = shrinker.conclude().shrinking
    assert found
    return found, trials


def simulate(causes: int, rate: float, attempts: int = 1000) -> tuple[int, list[int]]:
    """How many attempts ended at just the causes, which are drawn anew for each, and the trials that each took."""
    right, trials, failure, success = 0, [], failing(KEPT), failing()
    for seed in range(attempts):
        chance = Random(f"{causes}/{rate}/{seed}")
        true = tuple(TWELVE[index] for index in sorted(chance.sample(range(12), causes)))

        def agent(plan: Plan, true: Plan = true, chance: Random = chance) -> TrialSummary:
            return failure if all(rule in plan for rule in true) and chance.random() < rate else success

        found, used = shrunk(TWELVE, agent)
        right += found.faults == true
        trials.append(used)
    return right, trials


if __name__ == "__main__":
    print("| Fails | Causes | True plan, of 1,000 | Mean trials | Most |\n|---|---|---|---|---|")
    for rate in (1, 0.5, 0.25):
        for causes in (1, 2):
            right, trials = simulate(causes, rate)
            print(f"| {rate:.0%} | {causes} | {right:,} | {mean(trials):.0f} | {max(trials)} |")
