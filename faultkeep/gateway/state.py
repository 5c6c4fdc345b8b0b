"""The life of one call, as a state machine. It does no I/O, and nothing else may change a call's state.

    RECEIVED ─▶ SCHEDULED ─▶ FORWARDED ─▶ ANSWERED ─▶ RECORDED
       │            │            │         ▲  │          ▲
       ▼            └────────────┼─────────┘  ▼          │
    DROPPED                      └───────▶ ABANDONED ────┘

A call is *received* when its request has been read, and *scheduled* once its faults are picked. They may have it
*forwarded* to its model or tool once, several times or never. It is *answered* when its place among the replies is
fixed, and *abandoned* if the caller stops waiting before the reply's end. Either way it is *recorded* as a step. Only a
call that comes after the step limit is *dropped*, with no step.

A fault can also *defer* a call, to be forwarded just before a later step. That is a second machine, as the call may
land before or after its own step is recorded:

    IMMEDIATE ─▶ DEFERRED ─▶ LANDED
"""

import asyncio
from enum import Enum
from typing import TypeVar

from faultkeep.core.step import Deferral

Phase = Enum("Phase", "RECEIVED SCHEDULED FORWARDED ANSWERED ABANDONED RECORDED DROPPED")
Timing = Enum("Timing", "IMMEDIATE DEFERRED LANDED")
S = TypeVar("S", Phase, Timing)

PHASES: dict[Phase, dict[str, Phase]] = {
    Phase.RECEIVED: {"schedule": Phase.SCHEDULED, "drop": Phase.DROPPED},
    Phase.SCHEDULED: {"forward": Phase.FORWARDED, "answer": Phase.ANSWERED},
    Phase.FORWARDED: {"forward": Phase.FORWARDED, "answer": Phase.ANSWERED, "abandon": Phase.ABANDONED},
    # A duplicate delivery is forwarded after the first one has been answered.
    Phase.ANSWERED: {
        "forward": Phase.ANSWERED,
        "answer": Phase.ANSWERED,
        "abandon": Phase.ABANDONED,
        "record": Phase.RECORDED,
    },
    # A tool runs to its end, whether or not the caller still waits.
    Phase.ABANDONED: {"forward": Phase.ABANDONED, "answer": Phase.ABANDONED, "record": Phase.RECORDED},
    Phase.RECORDED: {},
    Phase.DROPPED: {},
}
TIMINGS: dict[Timing, dict[str, Timing]] = {
    Timing.IMMEDIATE: {"defer": Timing.DEFERRED},
    Timing.DEFERRED: {"defer": Timing.DEFERRED, "land": Timing.LANDED},
    Timing.LANDED: {"defer": Timing.DEFERRED},
}


class IllegalTransition(RuntimeError):
    """An event came in a state that does not allow it."""


class CallState:
    """Where one call is in its life. Each method is an event, and raises IllegalTransition if it is out of place.

    Attributes:
        deliveries: How often the call was forwarded to a tool, a memory or the agent. A model does not count.
        order: Its place among the replies of a trial, from 1. It is 0 until the call is answered.
        may_have_written: Whether other calls may by now see a write that only this call's step will record.
        deferral: When it is to land, if a fault has deferred it.
        closed: Set once the call is recorded or dropped.
    """

    def __init__(self) -> None:
        self.phase, self.timing = Phase.RECEIVED, Timing.IMMEDIATE
        self.deliveries = self.order = 0
        self.may_have_written = False
        self.deferral: Deferral | None = None
        self.closed = asyncio.Event()

    def schedule(self) -> None:
        self._advance("schedule")

    def forward(self, *, delivered: bool = True, writes: bool = False) -> None:
        """The call goes on. It counts if it is `delivered`, and it `writes` if it runs a tool or a memory."""
        self._advance("forward")
        self.deliveries += delivered
        self.may_have_written |= writes

    def carry_write(self) -> None:
        """The step takes on a write that is not its call's own: a fault's, or that of a deferred call."""
        if self.phase in {Phase.RECEIVED, Phase.RECORDED, Phase.DROPPED}:
            raise IllegalTransition(f"a call that is {self.phase.name.lower()} cannot carry a write")
        self.may_have_written = True

    def answer(self, order: int = 0) -> None:
        """The reply is fixed, at the place `order`. Only the first place that is given counts."""
        self._advance("answer")
        self.order = self.order or order

    def abandon(self) -> None:
        self._advance("abandon")

    def record(self) -> None:
        self._advance("record")

    def drop(self) -> None:
        self._advance("drop")

    def defer(self, deferral: Deferral) -> None:
        self.timing, self.deferral = _next(TIMINGS, self.timing, "defer"), deferral

    def land(self) -> "CallState":
        """End the deferral. Returns the state of the late delivery, which has had its answer and counts afresh."""
        self.timing = _next(TIMINGS, self.timing, "land")
        late = CallState()
        late.schedule()
        late.answer(self.order)
        return late

    def _advance(self, event: str) -> None:
        self.phase = _next(PHASES, self.phase, event)
        if not PHASES[self.phase]:
            self.closed.set()


def _next(transitions: dict[S, dict[str, S]], state: S, event: str) -> S:
    if event not in transitions[state]:
        raise IllegalTransition(f"a call that is {state.name.lower()} cannot {event}")
    return transitions[state][event]
