"""Watching the worlds, and telling which call made which change."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from math import inf

from faultkeep.checks.base import Check, Probe
from faultkeep.core.conversation import ParsedReply
from faultkeep.core.data import canonical
from faultkeep.core.errors import Diverged
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.step import Effect, ProbeResult
from faultkeep.core.text import seconds
from faultkeep.trial.calls import Observation, PendingCall
from faultkeep.trial.clock import Allowance
from faultkeep.trial.declared_effects import Declared
from faultkeep.trial.environment import Copy, TrialEnvironment
from faultkeep.trial.probes import ask

# What a probe gets at the end of a trial whose allowance has run out.
_LAST_CHANCE = 5.0


class Ledger:
    """A change seen while a routed call is running belongs to it. Any other is *loose*: the agent made it itself."""

    def __init__(self, stage: TrialEnvironment, checks: Sequence[Check], last_order: int, allowance: Allowance) -> None:
        self._stage, self._allowance = stage, allowance
        self._order = last_order
        self._probes = list(dict.fromkeys(p for check in checks if (p := check.probe())))
        self.declared = Declared(stage.experiment)
        self._lock = asyncio.Lock()
        self._running: list[PendingCall] = []
        self._loose: list[Observation] = []
        self._routed: list[Observation] = []
        self._latest_write: list[Effect] = []
        self._missed_a_look = False

    @property
    def has_loose(self) -> bool:
        return bool(self._loose)

    async def look(self) -> None:
        async with self._lock:
            await self._look()

    @property
    def functions_running(self) -> list[str]:
        return [parked.call.name for parked in self._running if parked.arrival.wrapped]

    async def forget_loose(self) -> None:
        await self.look()
        self._loose, self._latest_write = [], []

    def declare(self, parked: PendingCall, outcome: ParsedReply) -> None:
        """Note what a call did, if it is to a tool whose calls are declared to be effects."""
        if effects := self.declared.effects(parked, outcome):
            routed = parked.arrival.routed and not parked.arrival.wrapped
            numbered = [
                effect.replace(delivery=max(parked.deliveries, 1)) for effect in self._numbered(effects, routed=routed)
            ]
            parked.sightings.append(Observation(numbered, [], [parked]))

    def take_loose(self, suspects: Sequence[PendingCall]) -> list[Observation]:
        taken, self._loose = self._loose, []
        for sighting in taken:
            sighting.suspects = list(suspects)
        return taken

    def return_loose(self, sightings: list[Observation]) -> None:
        """Take back what was given to a call that will not be recorded."""
        self._loose[:0] = sightings

    async def enter(self, parked: PendingCall) -> None:
        """A routed call is about to be forwarded."""
        async with self._lock:
            await self._look()
            self._running.append(parked)
            parked.deliveries += 1

    async def leave(self, parked: PendingCall, outcome: Callable[[], ParsedReply]) -> None:
        """Its tool has answered. The first call to answer takes all that was seen, whoever caused it."""
        async with self._lock:
            await self._look()
            self._running.remove(parked)
            parked.sightings += self._routed
            parked.ambiguous |= self._missed_a_look
            self._routed = []
            if self._stage.experiment.effects:
                self.declare(parked, outcome())

    async def redo(self, effects: Sequence[Effect]) -> None:
        """Put recorded writes back, and see that the worlds then show just those."""

        def put_back() -> tuple[list[Effect], bool]:
            self._stage.worlds.redo(effects)
            return self._stage.worlds.observe()

        self.declared.remember(effects)
        async with self._lock:
            await self._look()
            seen, whole = await asyncio.to_thread(put_back)
            self._note(seen)
        if not whole or alike(seen, exactly=True) - alike(effects, exactly=True):
            raise Diverged("the world is not as the record has it, after a recorded write was put back")

    async def play(self, effects: Sequence[Effect]) -> None:
        """Make the writes of a recorded tool call, to be observed as any others are."""
        async with self._lock:
            await asyncio.to_thread(self._stage.worlds.redo, effects)

    async def interfere(self, parked: PendingCall, sql: str) -> bool:
        """Change the first world on a fault's behalf, and say whether anything changed. A resume puts it back."""
        worlds = self._stage.worlds
        async with self._lock:
            await self._look()
            await asyncio.to_thread(next(iter(worlds.live.values())).execute, sql)
            seen, _ = await asyncio.to_thread(worlds.observe)
            self._note(seen)
        effects = [effect.replace(actor="fault") for effect in self._numbered(seen, routed=True)]
        parked.sightings.append(Observation(effects, [], []))
        return bool(effects)

    @asynccontextmanager
    async def copied(self, *, rewind: bool) -> AsyncIterator[Copy | None]:
        """Copies of the worlds. With `rewind`, from before the latest write; None if there has been none."""
        async with AsyncExitStack() as stack:
            async with self._lock:
                await self._look()
                undo = self._latest_write if rewind else []
                copy = await stack.enter_async_context(self._stage.throwaway(undo)) if undo or not rewind else None
            yield copy

    async def close(self) -> tuple[list[ProbeResult], bool]:
        """Take the last look, and ask every probe. Also says whether all worlds could be seen."""
        async with self._lock:
            await self._look(thorough=True)
            most = inf if self._allowance.left else _LAST_CHANCE
            return [await self._ask(probe, most) for probe in self._probes], not self._missed_a_look

    async def _ask(self, probe: Probe, most: float) -> ProbeResult:
        """Ask a probe, giving it no longer than `most` seconds or its own timeout."""
        with suppress(TimeoutError):
            if most:
                return await ask(probe, self._stage, min(probe.timeout, most))
        overdue = f"it was still running after {seconds(probe.timeout)}"
        cut = f"it was cut off, since {self._allowance.advice}"
        return ProbeResult(probe=probe.key, holds=None, detail=overdue if probe.timeout <= most else cut)

    async def _look(self, *, thorough: bool = False) -> None:
        if not self._stage.worlds.live:
            return
        seen, whole = await asyncio.to_thread(self._stage.worlds.observe, thorough=thorough)
        self._missed_a_look = not whole
        self._note(seen)
        # What a wrapped function wrote is not put back by a resume: the function runs again.
        routed = any(not parked.arrival.wrapped for parked in self._running)
        # Ignored changes matter only where a resume has to put them back.
        kept = [effect for effect in seen if routed or effect.incidental or effect.traceless or not effect.ignored]
        if not kept:
            return
        delivery = self._running[0].deliveries if len(self._running) == 1 else 1
        effects = [effect.replace(delivery=delivery) for effect in self._numbered(kept, routed=routed)]
        asking = routed or not all(effect.ignored for effect in kept)
        readings = []
        for probe in (probe for probe in self._probes if asking and probe.each_step):
            with self._allowance.spend() as left:
                readings.append(await self._ask(probe, left))
        (self._routed if self._running else self._loose).append(Observation(effects, readings, list(self._running)))

    def _numbered(self, effects: list[Effect], *, routed: bool) -> list[Effect]:
        first, self._order = self._order + 1, self._order + len(effects)
        return [effect.replace(order=order, routed=routed) for order, effect in enumerate(effects, first)]

    def _note(self, seen: list[Effect]) -> None:
        if any(not effect.ignored for effect in seen):
            self._latest_write = seen
        elif self._latest_write:
            self._latest_write = [*self._latest_write, *seen]


def alike(effects: Iterable[Effect], *, exactly: bool = False) -> Counter[str]:
    """Effects in a form that compares equal between epochs, with generated ids and times left out."""

    def form(effect: Effect) -> str:
        if exactly:
            return canonical([effect.world, effect.resource, effect.after])
        values = {name: value for name, value in effect.values.items() if name not in effect.generated}
        # Tools that run at once get their row ids in any order.
        row = () if effect.op == "insert" else effect.row
        return without_ids_and_times(canonical([effect.world, effect.resource, effect.op, row, values]))

    return Counter(form(effect) for effect in effects if not effect.ignored)
