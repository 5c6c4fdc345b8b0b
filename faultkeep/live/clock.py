"""Time, as it counts for the agent and for the worker."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager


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

    A worker that was paused for longer than the lease may have been replaced. It must notice that by
    itself on waking, before it forwards anything.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._renewed = time.monotonic()

    def require(self) -> None:
        if time.monotonic() - self._renewed > self._seconds:
            raise LeaseLost("the worker was paused")

    async def keep(self) -> None:
        """Renew the lease until it is found to have run out."""
        while True:
            await asyncio.sleep(self._seconds / 20)
            self.require()
            self._renewed = time.monotonic()


class LeaseLost(Exception):
    pass
