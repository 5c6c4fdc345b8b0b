"""Delta debugging for an agent that fails only some of the time.

One failure with the signature proves a plan, while a pass proves little. So a first sweep gives each candidate few
trials, and what is left is tested again with as many as the measured rate calls for.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from math import ceil, log

from faultkeep.core.data import JsonObject, canonical
from faultkeep.core.text import counted
from faultkeep.faults.plan import Rule
from faultkeep.payloads.runs import SearchRound
from faultkeep.payloads.search import Plan, Search, Shrinking, Signature
from faultkeep.search.strategy import WIDTH, TrialRequest, TrialSummary
from faultkeep.stats.intervals import wilson
from faultkeep.verdicts.gate import GateResult

# The chance of passing over a plan that would do, in the first sweep and in the last.
_FIRST_RISK, _LAST_RISK = 0.3, 0.005
_MOST_REPEATS, _FIRST_TRIES, _MEASURED = 30, 16, 10
Requests = Generator[list[TrialRequest], None, bool]
# Gives None for a rule that the experiment would refuse.
Parse = Callable[[JsonObject], Rule | None]
# Keys for which less is milder, with the least that is worth trying. Their defaults may be more than was written.
_AMOUNTS = {"delay": 0.01, "retry_after": 0.01, "keep_alive": 0.01, "rate": 0.01, "size": 1, "copies": 2, "after": 1}


@dataclass
class _Count:
    run: int = 0
    decided: int = 0
    hits: list[str] = field(default_factory=list)


class Shrinker:
    """Reduces `plan` while it still fails with the signature `keep`. `parse` validates each candidate's rules."""

    def __init__(self, search: Search, keep: Signature, plan: Plan, parse: Parse) -> None:
        self._search, self._keep, self._original, self._parse = search, keep, plan, parse
        self._plan, self._left, self._ran_out = plan, search.budget, False
        self._reserved = min(_MEASURED, search.budget // 4)
        # By plan: the trials that test it, and those that only measure it.
        self._tests: dict[str, _Count] = {}
        self._measures: dict[str, _Count] = {}
        self._counts = self._tests

    def advance(self, done: Iterable[tuple[TrialRequest, TrialSummary]]) -> list[TrialRequest]:
        """Trials are matched by request, so a search that another version began goes on with what it can use."""
        waiting: dict[str, deque[TrialSummary]] = {}
        for request, summary in done:
            waiting.setdefault(request.key, deque()).append(summary)
        for batch in self.batches():
            wanted = []
            for request in batch:
                if queue := waiting.get(request.key):
                    self.take(request, queue.popleft())
                else:
                    wanted.append(request)
            if wanted:
                return wanted
        return []

    def batches(self) -> Iterator[list[TrialRequest]]:
        """Each batch must have been taken in before the next is asked for."""
        fired = tuple(self._plan[index] for index in self._search.fired)
        fails = (yield from self._try_plans([fired], 4)) or (yield from self._try_plans([self._plan], _FIRST_TRIES))
        if not fails:
            return
        yield from self._sweep()
        while True:
            while (yield from self._try_plans(self._neighbours(), self._trials_needed(_FIRST_RISK))):
                continue
            yield from self._measure()
            if not (yield from self._try_plans(self._neighbours(), self._trials_needed(_LAST_RISK))):
                return

    def take(self, request: TrialRequest, summary: TrialSummary) -> None:
        count = self._counts.setdefault(canonical(request.faults), _Count())
        count.run, count.decided = count.run + 1, count.decided + summary.decides(self._keep)
        count.hits += [summary.id] * summary.shows(self._keep)
        self._left -= 1

    def conclude(self) -> SearchRound:
        key, source = canonical(self._plan), self._search.source
        tested, measured = self._tests.get(key, _Count()), self._measures.get(key, _Count())
        hits, (low, high) = len(measured.hits), wilson(len(measured.hits), measured.decided)
        found = Shrinking(
            source=source,
            signature=self._keep,
            original=self._original,
            faults=self._plan,
            example=next(iter([*measured.hits, *tested.hits]), ""),
            reproduced=hits,
            repeats=measured.decided,
            reproduction_rate=round(hits / measured.decided, 4) if measured.decided else None,
            interval=(round(low, 4), round(high, 4)),
            budget=self._search.budget,
            budget_ran_out=self._ran_out,
        )
        if found.example:
            reason = f"{self._keep.name} comes back with {len(self._plan)} of {counted(len(self._original), 'fault')}"
            return SearchRound(ruling=GateResult(verdict="fail", reason=reason), shrinking=found)
        undecided = f", {tested.run - tested.decided} of them undecided" if tested.run > tested.decided else ""
        reason = f"the failure of {source} did not come back in {counted(tested.run, 'trial')} of its plan{undecided}"
        return SearchRound(ruling=GateResult(verdict="unknown", reason=reason), shrinking=found)

    def _sweep(self) -> Iterator[list[TrialRequest]]:
        """Take out halves of the plan, then quarters, and so on."""
        size = len(self._plan)
        while size > 1:
            size, start = ceil(min(size, len(self._plan)) / 2), 0
            while start < len(self._plan) and size < len(self._plan):
                smaller = without(self._plan, start, size)
                if not (yield from self._try_plans([smaller], self._trials_needed(_FIRST_RISK))):
                    start += size

    def _neighbours(self) -> list[Plan]:
        plan = self._plan
        fewer = (without(plan, index, 1) for index in range(len(plan)))
        return [*fewer, *renumbered(plan, self._parse), *milder(plan, self._parse)]

    def _try_plans(self, plans: Iterable[Plan], trials: int) -> Requests:
        """Go on with the first of `plans` that fails in the same way within so many decided trials."""
        for plan in plans:
            count = self._tests.setdefault(canonical(plan), _Count())
            while not count.hits and count.decided < trials and count.run < 2 * trials:
                if (room := self._left - self._reserved) <= 0:
                    self._ran_out = True
                    return False
                size = min(max(count.run, 1), trials - count.decided, room, WIDTH)
                yield [TrialRequest(plan, like=self._search.like)] * size
            if count.hits:
                self._plan = plan
                return True
        return False

    def _measure(self) -> Iterator[list[TrialRequest]]:
        """With draws of their own, as the plan would have in a file."""
        self._counts = self._measures
        yield [TrialRequest(self._plan)] * min(self._left, _MEASURED)
        self._counts = self._tests

    def _trials_needed(self, risk: float) -> int:
        """How many passes in a row would be as unlikely as `risk` for a plan that fails as often as this one."""
        proven = [count for count in self._tests.values() if count.hits]
        measured = self._measures.get(canonical(self._plan))
        rate = min(map(_rate, [proven, [measured]] if measured else [proven]))
        return min(ceil(log(risk) / log(1 - rate)), _MOST_REPEATS)


def _rate(counts: list[_Count]) -> float:
    """Laplace's estimate, which is never 0 or 1."""
    return (sum(len(count.hits) for count in counts) + 1) / (sum(count.decided for count in counts) + 2)


def without(plan: Plan, start: int, count: int) -> Plan:
    return (*plan[:start], *plan[start + count :])


def renumbered(plan: Plan, parse: Parse) -> Iterator[Plan]:
    """The plan without one rule, and with later rules aimed earlier: they may have aimed at its retries."""
    rules = [rule for written in plan if (rule := parse(written))]
    for index, gone in enumerate(rules):
        shift, aim = gone.when.times, (gone.when.boundary, gone.when.target)
        moved = tuple(
            _with_when(written, nth=max(rule.when.nth - shift, gone.when.nth))
            if shift != "always" and (rule.when.boundary, rule.when.target) == aim and rule.when.nth > gone.when.nth
            else written
            for written, rule in zip(plan, rules, strict=True)
        )
        if moved != plan:
            yield without(moved, index, 1)


def milder(plan: Plan, parse: Parse) -> Iterator[Plan]:
    """The plan with one count or parameter made simpler, the boldest change first."""
    for index, written in enumerate(plan):
        if rule := parse(written):
            for changed in (*_counts(written, rule), *_parameters(written, rule)):
                if (other := parse(changed)) and _settings(other) != _settings(rule):
                    yield (*plan[:index], changed, *plan[index + 1 :])


def _settings(rule: Rule) -> tuple[JsonObject, JsonObject]:
    return rule.fault.model_dump(), rule.when.model_dump()


def _counts(written: JsonObject, rule: Rule) -> Iterator[JsonObject]:
    when = rule.when
    if when.probability is not None:
        yield _with_when(written, probability=None)
    for times in (1, 2, 4, 8) if when.times == "always" else _fewer(when.times):
        yield _with_when(written, times=None if times == rule.fault.usual_times() else times)
    for nth in _fewer(when.nth):
        yield _with_when(written, nth=nth)


def _fewer(number: int) -> list[int]:
    return sorted({1, number // 2, number - 1} - {0, number})


def _parameters(written: JsonObject, rule: Rule) -> Iterator[JsonObject]:
    values = rule.fault.model_dump()
    for key in (key for key in written if key not in {"kind", "when"}):
        if key in _AMOUNTS and isinstance(value := values.get(key), int | float):
            least = _AMOUNTS[key]
            for less in (least, value / 10, value / 2):
                if least <= (less := int(less) if isinstance(least, int) else round(less, 2)) < value:
                    yield {**written, key: less}
        else:
            yield {name: value for name, value in written.items() if name != key}


def _with_when(written: JsonObject, **changes: object) -> JsonObject:
    """None takes a key out."""
    when = written.get("when")
    changed = {**(when if isinstance(when, dict) else {"task": True}), **changes}
    return {**written, "when": {key: value for key, value in changed.items() if value is not None}}
