from typing import Literal

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply
from faultkeep.faults.base import Context, Fault


class StaleRead(Fault):
    """A read answers from before the latest write, as a lagging replica would.

    The answer is the tool's own: a second copy of its server runs on a throwaway copy of the world
    with that write undone. Writes, and reads that the write does not affect, are passed over.
    """

    kind: Literal["stale_read"] = "stale_read"

    boundaries = ("tool",)

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.INTERCEPT, Ability.REWIND}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        fresh = await forward(call)
        events = await fresh.read()
        if context.wrote():
            context.miss("the call was a write")
        elif (stale := await context.before_latest_write(call)) is None:
            context.miss("nothing had been written yet")
        else:
            old = await stale.read()
            if call.outcome(stale, old) != call.outcome(fresh, events):
                return stale.with_events(old)
            context.miss("the latest write does not change this read")
        return fresh.with_events(events)
