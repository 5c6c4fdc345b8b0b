"""Time, as it counts for the agent and for the worker."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from faultkeep.isolation.pauses import pauses

_TICK, _STALL = 0.1, 0.5
# Even under a short limit, a copy of a server must have time to start on a busy machine.
_LEAST_ALLOWANCE = 30.0


class Clock:
    """The agent's time. It stands still while Faultkeep keeps the agent waiting."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._counted, self._now = 0.0, now
        self._since = now()
        self._pauses = 0

    @property
    def elapsed(self) -> float:
        return self._counted + (0 if self._pauses else self._now() - self._since)

    def set(self, elapsed: float) -> None:
        self._counted, self._since = elapsed, self._now()

    def pause(self) -> None:
        self.set(self.elapsed)
        self._pauses += 1

    def resume(self) -> None:
        self.set(self.elapsed)
        self._pauses -= 1

    async def reaches(self, limit: float) -> None:
        """Return once `limit` seconds have elapsed and the clock is running."""
        while (left := limit - self.elapsed) > 0 or self._pauses:
            await asyncio.sleep(min(max(left, 0.02), 1))


class TimeAllowance:
    """The time that a trial may spend waiting for programs while the agent's clock stands still.

    Those are probes, copies of servers, deferred calls and the paraphraser. Together they get as long as the agent.
    """

    def __init__(self, limit: float, now: Callable[[], float]) -> None:
        self._total = max(limit, _LEAST_ALLOWANCE)
        self._spent = Clock(now)
        self._spent.pause()
        self._users = 0

    @property
    def left(self) -> float:
        return max(self._total - self._spent.elapsed, 0)

    @property
    def advice(self) -> str:
        return f"probes, copies of servers and deferred calls get {self._total:g}s in all. Raise limits.time for more"

    @contextmanager
    def spend(self) -> Iterator[float]:
        """Yield the seconds that are left, and count the block against them. Overlapping blocks count once."""
        if not self._users:
            self._spent.resume()
        self._users += 1
        try:
            yield self.left
        finally:
            self._users -= 1
            if not self._users:
                self._spent.pause()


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

    While a worker is paused its agents run on, and it may be replaced. It must notice that by itself on waking,
    before it forwards or records anything. A worker that is only busy or starved keeps its lease, and the time for
    which its event loop stalled is Faultkeep's own.
    """

    def __init__(self) -> None:
        self._pauses, self._renewed, self._stalled = pauses(), time.monotonic(), 0.0
        self._stalls: list[tuple[float, float]] = []

    def require(self) -> None:
        """Raises LeaseLost if the worker has been paused since the lease was taken."""
        if pauses() != self._pauses:
            raise LeaseLost("the worker was paused")

    async def keep(self) -> None:
        """Watch for stalls, until the worker is found to have been paused."""
        while True:
            await asyncio.sleep(_TICK)
            self.require()
            self.now()

    def now(self) -> float:
        """Monotonic time, less every stall."""
        now = time.monotonic()
        if now - self._renewed > _STALL:
            self._stalls.append((self._renewed, now))
            self._stalled += now - self._renewed
        self._renewed = now
        return now - self._stalled

    def stalls(self, read: float, until: float) -> tuple[float, float]:
        """For a call that was `read` at that monotonic time: when it may have been sent, and how long it stalled."""
        self.now()
        met = [(began, ended) for began, ended in self._stalls if ended > read - _TICK and began < until]
        return min([read, *(began for began, _ in met)]), sum(ended - began for began, ended in met)


class LeaseLost(Exception):
    """This worker may no longer act for the epoch."""
