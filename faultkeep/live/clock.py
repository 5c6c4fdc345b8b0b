"""Time, as it counts for the agent and for the worker."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

_TICK, _LONGEST_PAUSE, _CROWDING = 0.1, 1.0, 8


class Clock:
    """The agent's time. It stands still while Faultkeep keeps the agent waiting."""

    def __init__(self) -> None:
        self._counted = 0.0
        self._since = time.monotonic()
        self._pauses = 0

    @property
    def elapsed(self) -> float:
        return self._counted + (0 if self._pauses else time.monotonic() - self._since)

    def set(self, elapsed: float) -> None:
        self._counted, self._since = elapsed, time.monotonic()

    def pause(self) -> None:
        self.set(self.elapsed)
        self._pauses += 1

    def resume(self) -> None:
        self.set(self.elapsed)
        self._pauses -= 1

    async def reaches(self, limit: float) -> None:
        while (left := limit - self.elapsed) > 0 or self._pauses:
            await asyncio.sleep(min(max(left, 0.02), 1))


class Overhead:
    """How long Faultkeep itself kept one call waiting."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._since = 0.0
        self.seconds = 0.0

    def begin(self) -> None:
        self._since = time.monotonic()
        self._clock.pause()

    def end(self) -> None:
        self.seconds += time.monotonic() - self._since
        self._clock.resume()

    @contextmanager
    def counted(self) -> Iterator[None]:
        self.begin()
        try:
            yield
        finally:
            self.end()


class Lease:
    """A worker's right to act for a trial.

    While a worker is paused its agents run on, and give up on calls through no fault of theirs. After
    `seconds` it may also have been replaced. It must notice that by itself on waking, before it forwards
    or records anything.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._renew()

    def require(self) -> None:
        gap, worked = time.monotonic() - self._renewed, time.process_time() - self._worked
        # A worker that was only busy has used processor time, though on a crowded machine it gets a fraction.
        if gap > self._seconds or gap - _CROWDING * worked > _TICK + _LONGEST_PAUSE:
            raise LeaseLost("the worker was paused")

    async def keep(self) -> None:
        """Renew the lease until it is found to have run out."""
        while True:
            await asyncio.sleep(_TICK)
            self.require()
            self._renew()

    def _renew(self) -> None:
        self._renewed, self._worked = time.monotonic(), time.process_time()


class LeaseLost(Exception):
    pass
