"""Calls on their way from the gateway to the workflow."""

import asyncio
from contextlib import suppress

from faultkeep.core.placeholders import map_text
from faultkeep.core.step import Arrival
from faultkeep.payloads.runs import LONGEST_TEXT
from faultkeep.payloads.trials import Batch

# An agent's next call usually follows its last reply at once, and can then ride on that step's result.
_LINGER = 0.03


class Outbox:
    """Queues the calls of one epoch, and hands them out in numbered batches."""

    def __init__(self, epoch: int) -> None:
        self._epoch = epoch
        self._calls: list[Arrival] = []
        self._missed: list[int] = []
        self._taken = 0
        self._lingering = 0
        self._filled, self._unclaimed = asyncio.Event(), asyncio.Event()

    def put(self, call: Arrival) -> None:
        # The workflow needs arguments only to match them against `where`. The step records them in full.
        self._calls.append(call.replace(arguments=map_text(call.arguments, lambda text: text[:LONGEST_TEXT])))
        self._filled.set()
        self._unclaimed.set()

    def note_miss(self, step: int) -> None:
        """Have later calls wait for the result of `step`, which refunds a fault. It must need none of them to end."""
        self._missed.append(step)

    async def linger(self) -> Batch | None:
        """Wait a moment for calls to go with a step's result."""
        self._lingering += 1
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._filled.wait(), _LINGER)
            return self._take()
        finally:
            self._lingering -= 1
            self._unclaimed.set()

    async def next(self) -> Batch:
        """Wait for calls that no step is there to carry."""
        while True:
            await self._unclaimed.wait()
            self._unclaimed.clear()
            if not self._lingering and (batch := self._take()):
                return batch

    def _take(self) -> Batch | None:
        if not self._calls:
            return None
        batch = Batch(epoch=self._epoch, first=self._taken, calls=tuple(self._calls), missed=tuple(self._missed))
        self._taken += len(self._calls)
        self._calls.clear()
        self._missed.clear()
        self._filled.clear()
        return batch
