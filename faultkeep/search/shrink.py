"""Delta debugging for an agent that fails only some of the time.

One failure with the signature proves a plan, while a pass proves little. So a first sweep gives each candidate few
trials, and what is left is tested again with as many as the measured rate calls for.
"""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from math import ceil, log

from faultkeep.core.data import canonical
from faultkeep.core.text import counted
from faultkeep.payloads.runs import SearchRound
from faultkeep.payloads.search import Plan, Search, Shrinking, Signature
from faultkeep.search.reductions import Parse, closed_up, milder, without
from faultkeep.search.strategy import WIDTH, Seen, TrialRequest
from faultkeep.stats.intervals import wilson
from faultkeep.verdicts.gate import Ruling

# The chance of passing over a plan that would do, in the first sweep and in the last.
_HASTY, _CAREFUL = 0.3, 0.005
_MOST_REPEATS, _FIRST_TRIES, _MEASURED = 30, 16, 10
Asking = Generator[list[TrialRequest], None, bool]


@dataclass
class _Count:
    run: int = 0
    decided: int = 0
    hits: list[str] = field(default_factory=list)


class Shrinker:
    def __init__(self, search: Search, keep: Signature, plan: Plan, parse: Parse) -> None:
        self._search, self._keep, self._original, self._parse = search, keep, plan, parse
        self._plan, self._left, self._ran_out = plan, search.budget, False
        self._kept_back = min(_MEASURED, search.budget // 4)
        # By plan: the trials that test it, and those that only measure it.
        self._tests: dict[str, _Count] = {}
        self._measures: dict[str, _Count] = {}
        self._counts = self._tests

    def batches(self) -> Iterator[list[TrialRequest]]:
        fired = tuple(self._plan[index] for index in self._search.fired)
        if not (yield from self._adopts([fired], 4)) and not (yield from self._adopts([self._plan], _FIRST_TRIES)):
            return
        yield from self._sweep()
        while True:
            while (yield from self._adopts(self._neighbours(), self._patience(_HASTY))):
                continue
            yield from self._measure()
            if not (yield from self._adopts(self._neighbours(), self._patience(_CAREFUL))):
                return

    def take(self, attempt: TrialRequest, seen: Seen) -> None:
        count = self._counts.setdefault(canonical(attempt.faults), _Count())
        count.run, count.decided = count.run + 1, count.decided + seen.decides(self._keep)
        count.hits += [seen.id] * seen.shows(self._keep)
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
            return SearchRound(ruling=Ruling(verdict="fail", reason=reason), shrinking=found)
        undecided = f", {tested.run - tested.decided} of them undecided" if tested.run > tested.decided else ""
        reason = f"the failure of {source} did not come back in {counted(tested.run, 'trial')} of its plan{undecided}"
        return SearchRound(ruling=Ruling(verdict="unknown", reason=reason), shrinking=found)

    def _sweep(self) -> Iterator[list[TrialRequest]]:
        """Take out halves of the plan, then quarters, and so on."""
        size = len(self._plan)
        while size > 1:
            size, start = ceil(min(size, len(self._plan)) / 2), 0
            while start < len(self._plan) and size < len(self._plan):
                if not (yield from self._adopts([without(self._plan, start, size)], self._patience(_HASTY))):
                    start += size

    def _neighbours(self) -> list[Plan]:
        plan = self._plan
        fewer = (without(plan, index, 1) for index in range(len(plan)))
        return [*fewer, *closed_up(plan, self._parse), *milder(plan, self._parse)]

    def _adopts(self, plans: Iterable[Plan], patience: int) -> Asking:
        """Go on with the first of `plans` that fails in the same way within so many decided trials."""
        for plan in plans:
            count = self._tests.setdefault(canonical(plan), _Count())
            while not count.hits and count.decided < patience and count.run < 2 * patience:
                if (room := self._left - self._kept_back) <= 0:
                    self._ran_out = True
                    return False
                size = min(max(count.run, 1), patience - count.decided, room, WIDTH)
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

    def _patience(self, risk: float) -> int:
        """How many passes in a row would be as unlikely as `risk` for a plan that fails as often as this one."""
        proven = [count for count in self._tests.values() if count.hits]
        measured = self._measures.get(canonical(self._plan))
        rate = min(map(_rate, [proven, [measured]] if measured else [proven]))
        return min(ceil(log(risk) / log(1 - rate)), _MOST_REPEATS)


def _rate(counts: list[_Count]) -> float:
    """Laplace's estimate, which is never 0 or 1."""
    return (sum(len(count.hits) for count in counts) + 1) / (sum(count.decided for count in counts) + 2)
