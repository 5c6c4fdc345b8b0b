"""Applying faults to a call."""

import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from random import Random
from typing import Protocol

from faultkeep.core.conversation import NOTHING, ParsedReply
from faultkeep.core.exchange import BrokenReply, Call, Failure, Forward, Reply
from faultkeep.core.step import Injection, Planted
from faultkeep.faults.base import Fault


class StepContext(Protocol):
    """What the place that runs a call lends to its faults."""

    @property
    def tokens(self) -> int: ...

    def firings(self, rule: int) -> int: ...

    def chance(self, kind: str) -> Random: ...

    async def sleep(self, seconds: float) -> bool: ...

    async def interfere(self, sql: str) -> str: ...

    async def write_to_a_copy(self, call: Call) -> Reply | None: ...

    def defer(self, steps: int | None) -> None: ...

    async def restart_agent(self) -> bool: ...

    def forget_session(self) -> None: ...

    async def paraphrase(self, text: str) -> str: ...

    def wrote(self) -> bool: ...

    async def before_latest_write(self, call: Call) -> Reply | None: ...


class _Tap:
    """Keeps as much of a reply as was read."""

    def __init__(self) -> None:
        self.outcome: Callable[[], ParsedReply] = lambda: NOTHING

    def watch(self, call: Call, reply: Reply) -> Reply:
        seen: list[bytes] = []
        self.outcome = lambda: call.outcome(reply, seen)

        async def events() -> AsyncIterator[bytes]:
            async for event in reply.events:
                seen.append(event)
                yield event

        return reply.with_events(events())


@dataclass
class _Attempt:
    """One fault's context."""

    rule: int
    fault: Fault
    around: StepContext
    missed: str = "an earlier fault on the same step kept the call from reaching it"
    broke: str = ""
    planted: list[Planted] = field(default_factory=list)
    incoming: _Tap = field(default_factory=_Tap)
    outgoing: _Tap = field(default_factory=_Tap)

    def miss(self, reason: str) -> None:
        self.missed = reason

    def plant(self, value: str, was: str = "", field: str = "") -> None:
        self.planted.append(Planted(value=value, was=was, field=field))

    @cached_property
    def chance(self) -> Random:
        return self.around.chance(self.fault.kind)

    @property
    def firings(self) -> int:
        return self.around.firings(self.rule)

    @property
    def tokens(self) -> int:
        return self.around.tokens

    async def sleep(self, seconds: float) -> bool:
        return await self.around.sleep(seconds)

    async def interfere(self, sql: str) -> str:
        return await self.around.interfere(sql)

    async def write_to_a_copy(self, call: Call) -> Reply | None:
        return await self.around.write_to_a_copy(call)

    def defer(self, steps: int | None) -> None:
        self.around.defer(steps)

    async def restart_agent(self) -> bool:
        return await self.around.restart_agent()

    def forget_session(self) -> None:
        self.around.forget_session()

    async def paraphrase(self, text: str) -> str:
        return await self.around.paraphrase(text)

    def wrote(self) -> bool:
        return self.around.wrote()

    async def before_latest_write(self, call: Call) -> Reply | None:
        return await self.around.before_latest_write(call)

    async def apply(self, forward: Forward, call: Call) -> Reply:
        if lacking := self.fault.needs(call.boundary) - call.offers:
            self.miss(f"it needs {' and '.join(sorted(lacking))}")
            return await forward(call)
        self.missed = ""

        beyond: list[Exception] = []

        async def watched(onward: Call) -> Reply:
            try:
                return self.incoming.watch(onward, await forward(onward))
            except Exception as error:
                beyond.append(error)
                raise

        try:
            if not isinstance(reply := await self.fault.apply(call, watched, self), Reply):
                raise TypeError(f"apply() must return a Reply, not {type(reply).__name__}")
        except Exception as error:
            if error in beyond or isinstance(error, BrokenReply):
                raise
            self.missed = self.broke = f"the fault {self.fault.kind} itself failed: {type(error).__name__}: {error}"
            return call.fail(Failure(f"Faultkeep: {self.broke}", 400))
        return self.outgoing.watch(call, reply)


class FaultChain:
    """The faults of one step, by rule. The call passes through them in order, and the reply comes back in reverse."""

    def __init__(self, faults: Mapping[int, Fault], around: StepContext) -> None:
        self._attempts = [_Attempt(rule, fault, around) for rule, fault in sorted(faults.items())]

    async def apply(self, call: Call, forward: Forward) -> Reply:
        for attempt in reversed(self._attempts):
            forward = partial(attempt.apply, forward)
        return await forward(call)

    @property
    def broke(self) -> str:
        """How a fault's own code failed, if one did."""
        return next((attempt.broke for attempt in self._attempts if attempt.broke), "")

    def injections(self, saw: ParsedReply, *, received: bool) -> tuple[Injection, ...]:
        """What came of each fault, given what the agent `saw`. `received` is false if nobody was left to get it."""
        found: list[Injection] = []
        for attempt in self._attempts:
            fault, missed = attempt.fault, attempt.missed
            over_it = [outer.kind for outer in found if not outer.missed]
            if not missed and not fault.felt_unseen:
                if not received:
                    missed = "the agent had stopped waiting for the reply"
                elif over_it and not survives(attempt.incoming.outcome(), attempt.outgoing.outcome(), saw):
                    missed = f"{' and '.join(over_it)} on the same step wiped out what it did"
            found.append(
                Injection(
                    rule=attempt.rule,
                    kind=fault.kind,
                    missed=missed,
                    lets_write_through=fault.lets_write_through,
                    planted=() if missed else tuple(dict.fromkeys(attempt.planted)),
                )
            )
        return tuple(found)


def survives(before: ParsedReply, after: ParsedReply, final: ParsedReply) -> bool:
    """A fault turned `before` into `after`. Most of what it added must be in `final`; or half of what it left."""
    if before == after or after == final:
        return True
    was, made, seen = map(_words, (before, after, final))
    if added := made - was:
        return (added & (seen - (was & made))).total() >= 0.8 * added.total()
    return (made & seen).total() >= 0.5 * made.total() and bool(made or not seen)


def _words(outcome: ParsedReply) -> Counter[str]:
    text = " ".join([outcome.text, *(f"{call.name} {call.id or 'no_id'} {call.arguments}" for call in outcome.calls)])
    marks = {"<error>": outcome.error, "<cut>": not outcome.whole, f"<{outcome.stop}>": outcome.stop}
    return Counter([*re.findall(r"\w+", text), *(mark for mark, present in marks.items() if present)])
