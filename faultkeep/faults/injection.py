"""Applying faults to a call, and telling afterwards which of them fired. `gateway/pipeline.py` runs the chain."""

import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from random import Random
from typing import Any

from faultkeep.core.conversation import NOTHING, ParsedReply
from faultkeep.core.data import leaves, parsed
from faultkeep.core.exchange import BrokenReply, Call, Failure, Forward, Reply
from faultkeep.core.patterns import same_tool
from faultkeep.core.step import Injection, Planted, Step
from faultkeep.faults.base import Fault, StepContext

_LOST = "the next model request shows that the agent's client or code left the change out"


class _Tap:
    """Keeps as much of a reply as was read, to be parsed by `outcome`."""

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
class _Link:
    """One fault in a chain, and the `Context` that it is given. What it lacks comes from the step's `shared` one."""

    rule: int
    fault: Fault
    shared: StepContext
    seed: str
    counts: Mapping[int, int]
    missed: str = "an earlier fault on the same step kept the call from reaching it"
    error: str = ""
    planted: list[Planted] = field(default_factory=list)
    incoming: _Tap = field(default_factory=_Tap)
    outgoing: _Tap = field(default_factory=_Tap)

    def miss(self, reason: str) -> None:
        self.missed = reason

    def plant(self, value: str, was: str = "", field: str = "") -> None:
        self.planted.append(Planted(value=value, was=was, field=field))

    @cached_property
    def chance(self) -> Random:
        return Random(f"{self.seed}/{self.fault.kind}")

    @property
    def firings(self) -> int:
        return self.counts.get(self.rule, 0)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.shared, name)

    async def apply(self, forward: Forward, call: Call) -> Reply:
        if lacking := self.fault.needs(call.boundary) - call.offers:
            self.miss(f"it needs {' and '.join(sorted(lacking))}")
            return await forward(call)
        self.missed, upstream_errors = "", list[Exception]()

        async def watched(onward: Call) -> Reply:
            try:
                return self.incoming.watch(onward, await forward(onward))
            except Exception as error:
                upstream_errors.append(error)
                raise

        try:
            if not isinstance(reply := await self.fault.apply(call, watched, self), Reply):
                raise TypeError(f"apply() must return a Reply, not {type(reply).__name__}")
        except Exception as error:
            if error in upstream_errors or isinstance(error, BrokenReply):
                raise
            self.missed = self.error = f"the fault {self.fault.kind} itself failed: {type(error).__name__}: {error}"
            return call.fail(Failure(f"Faultkeep: {self.error}", 400))
        return self.outgoing.watch(call, reply)


class FaultChain:
    """The faults of one step. The call passes through them in order, and the reply comes back in reverse.

    Args:
        faults: By the index of their rules.
        context: What they may do besides forwarding.
        seed: For their random choices.
        firings: How often each rule has fired on earlier steps.
    """

    def __init__(
        self, faults: Mapping[int, Fault], context: StepContext, seed: str, firings: Mapping[int, int]
    ) -> None:
        self._links = [_Link(rule, fault, context, seed, firings) for rule, fault in sorted(faults.items())]

    def __len__(self) -> int:
        return len(self._links)

    async def apply(self, call: Call, forward: Forward) -> Reply:
        """The reply to `call` as the faults leave it. `forward` takes a call to its real destination."""
        for link in reversed(self._links):
            forward = partial(link.apply, forward)
        return await forward(call)

    @property
    def error(self) -> str:
        """How a fault's own code failed; empty if none did."""
        return next((link.error for link in self._links if link.error), "")

    def injections(self, saw: ParsedReply, *, received: bool) -> tuple[Injection, ...]:
        """What came of each fault, given what the agent `saw`. `received` is false if nobody was left to get it."""
        found: list[Injection] = []
        for link in self._links:
            fault, missed = link.fault, link.missed
            outer_kinds = [outer.kind for outer in found if not outer.missed]
            if not missed and not fault.fires_without_reply:
                if not received:
                    missed = "the agent had stopped waiting for the reply"
                elif outer_kinds and not survives(link.incoming.outcome(), link.outgoing.outcome(), saw):
                    missed = f"{' and '.join(outer_kinds)} on the same step wiped out what it did"
            found.append(
                Injection(
                    rule=link.rule,
                    kind=fault.kind,
                    missed=missed,
                    lets_write_through=fault.lets_write_through,
                    planted=() if missed else tuple(dict.fromkeys(link.planted)),
                )
            )
        return tuple(found)


def survives(before: ParsedReply, after: ParsedReply, final: ParsedReply) -> bool:
    """Whether a fault that turned `before` into `after` still shows in `final`, once other faults have had the reply.

    Most of what it added must be there. If it added nothing, half of what it left must be.
    """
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


def with_lost_faults_missed(steps: Sequence[Step]) -> tuple[Step, ...]:
    """`steps`, in which a change to a tool's result has not fired if the next model request shows that it was lost."""
    return tuple(
        step.replace(faults=tuple(fault.replace(missed=fault.missed or _LOST, planted=()) for fault in step.faults))
        if step.actual and step.call.routed and len(step.fired) == 1 and _was_lost(steps, index, step.actual)
        else step
        for index, step in enumerate(steps)
    )


def _was_lost(steps: Sequence[Step], index: int, real: ParsedReply) -> bool:
    """Whether the model was told the `real` result, or for an injection any result, with none of the fault's words.

    Other results may be the agent's own reaction to the fault. An injection is meant for the model alone.
    """
    step = steps[index]
    if not (real.ok and step.saw.ok) or (told := _told_to_model(steps, index)) is None:
        return False
    (fault,), was, made, seen = step.fired, _words(real), _words(step.saw), _words(ParsedReply(text=told))
    if not (added := made.keys() - was.keys()) or len(added & seen.keys()) * 2 >= len(added):
        return False
    return fault.kind == "prompt_injection" or (bool(was - made) and was <= seen)


def _told_to_model(steps: Sequence[Step], index: int) -> str | None:
    """The next request's result for the model's call that the step at `index` carried out. None if that is unclear."""
    name = steps[index].call.name
    before = next((n for n in range(index, -1, -1) if steps[n].request and steps[n].call.counts), None)
    after = next((n for n in range(index, len(steps)) if steps[n].request and steps[n].call.counts), None)
    if before is None or after is None or (request := steps[after].request) is None:
        return None
    asked = [call.id for call in steps[before].saw.calls if same_tool(call.name, name)]
    made = [step for step in steps[before:after] if step.call.name == name and not step.saw.interim]
    told = [message.text for message in request.messages if message.role == "tool" and message.call_id in asked]
    # JSON within JSON has its line breaks and accents escaped.
    return (
        "\n".join([told[0], *map(str, leaves(parsed(told[0])))]) if len(asked) == len(made) == len(told) == 1 else None
    )
