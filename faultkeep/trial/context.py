"""What a live trial lends to the faults of one step."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from random import Random

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply, Call, Reply
from faultkeep.core.step import Aftermath, Deferral
from faultkeep.gateway.models.paraphrase import paraphrase
from faultkeep.gateway.servers.handshake import call_afresh
from faultkeep.protocols.mcp import SESSION
from faultkeep.trial.calls import PendingCall
from faultkeep.trial.environment import Copy
from faultkeep.trial.replay.playback import Playing
from faultkeep.trial.state import EpochState
from faultkeep.worlds.base import Busy


class TrialStepContext:
    """It keeps the `delay` and `deferral` that faults asked for, and the `trouble` if something could not be had."""

    def __init__(self, parked: PendingCall, scene: EpochState) -> None:
        self._parked, self._scene = parked, scene
        self.delay = 0.0
        self.deferral: Deferral | None = None
        self.trouble = ""
        self.aftermath: list[Aftermath] = []

    @property
    def tokens(self) -> int:
        return self._scene.tokens

    def firings(self, rule: int) -> int:
        return self._scene.firings[rule]

    def chance(self, kind: str) -> Random:
        return Random(f"{self._parked.draws}/{kind}")

    async def sleep(self, seconds: float) -> bool:
        self.delay += seconds
        # Once the agent is gone there is nobody to feel the rest, and a delayed write need only land.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._scene.ended.wait(), seconds)
        return not self._scene.ended.is_set()

    def defer(self, steps: int | None) -> None:
        self.deferral = self._scene.deferred[self._parked] = Deferral(until=steps and self._parked.number + steps)

    async def restart_agent(self) -> bool:
        if crashed := await self._scene.crash():
            self.aftermath.append("agent_restarted")
        return crashed

    def forget_session(self) -> None:
        self._scene.bypass.forgotten.add(self._parked.call.request.headers[SESSION])
        self.aftermath.append("session_forgotten")

    async def paraphrase(self, text: str) -> str:
        stage = self._scene.stage
        async with self._at_our_own_risk("the task could not be paraphrased"), self._in_time():
            return await paraphrase(stage.experiment, text, stage.environment, stage.pool)
        return text

    def wrote(self) -> bool:
        return any(self._parked.number in e.steps and e.routed and not e.ignored for e in self._parked.effects)

    async def interfere(self, sql: str) -> str:
        # From here on, other calls may see a write that only this step will record.
        self._parked.forwarding = True
        try:
            with self._parked.overhead.counted():
                changed = await self._scene.ledger.interfere(self._parked, sql)
        except Unavailable as error:
            return f"its SQL failed: {error}"
        return "" if changed else "its SQL changed nothing"

    async def before_latest_write(self, call: Call) -> Reply | None:
        if (playing := self._scene.playing) and playing.playback.tools:
            return self._as_seen_then(playing, call)
        async with self._at_our_own_risk(), self._scene.ledger.copied(rewind=True) as copy:
            return await self._ask(copy, call) if copy else None
        return None

    async def write_to_a_copy(self, call: Call) -> Reply | None:
        if (playing := self._scene.playing) and playing.playback.tools:
            return self._as_seen_then(playing, call)
        async with self._at_our_own_risk(), self._scene.ledger.copied(rewind=False) as copy:
            if copy:
                reply = await self._ask(copy, call)
                effects, _ = await asyncio.to_thread(copy.worlds.observe)
                return reply if any(not effect.ignored for effect in effects) else None
        return None

    def _as_seen_then(self, playing: Playing, call: Call) -> Reply | None:
        """With no server to start a second time, what a copy of it said is in the record too."""
        played = playing.tool_reply(self._parked, call, seen=True) if playing.fired_then(self._parked) else None
        return played[0] if played else None

    async def _ask(self, copy: Copy, call: Call) -> Reply:
        scene, name = self._scene, self._parked.arrival.server
        async with self._in_time(), scene.stage.second_server(name, copy.environment) as server:
            await asyncio.to_thread(copy.worlds.observe)
            return await call_afresh(server, call.request, scene.bypass.greetings.get(name))

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        allowance = self._scene.allowance
        try:
            with allowance.spend() as left:
                async with asyncio.timeout(left):
                    yield
        except TimeoutError:
            raise Unavailable(f"no answer came in time: {allowance.advice}") from None

    @asynccontextmanager
    async def _at_our_own_risk(self, what: str = "a copy of the world could not be served") -> AsyncIterator[None]:
        """Neither the time that this takes, nor its failure, is the agent's."""
        with self._parked.overhead.counted():
            try:
                yield
            except (Unavailable, Busy, BrokenReply) as error:
                self.trouble = f"{what}: {error}"
