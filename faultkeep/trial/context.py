"""The fault context of a trial: what faults can do to its worlds, servers and agent."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply, Call, Reply
from faultkeep.core.step import Aftermath, Deferral
from faultkeep.gateway.models.paraphrase import paraphrase
from faultkeep.gateway.pipeline import sleep_unless
from faultkeep.gateway.servers.base import call_in_new_session
from faultkeep.isolation.processes import run_to_end
from faultkeep.protocols.mcp import SESSION
from faultkeep.trial.calls import TrialCall
from faultkeep.trial.environment import WorldCopy
from faultkeep.trial.replay.playback import Player
from faultkeep.trial.state import EpochState
from faultkeep.worlds.base import Busy

# A call that comes within so many seconds of another was made beside it, and not in its place.
_TOGETHER = 0.25


class TrialStepContext:
    """A `StepContext` that keeps the faults' `delay` and `aftermath`, and the `trouble` if it failed them."""

    def __init__(self, pending: TrialCall, epoch: EpochState) -> None:
        self._pending, self._epoch = pending, epoch
        self.delay = 0.0
        self.trouble = ""
        self.aftermath: list[Aftermath] = []
        self.follow_up: str | None = None
        self.stopped_at: float | None = None
        self.retry_in: float | None = None

    @property
    def tokens(self) -> int:
        return self._epoch.tokens

    async def sleep(self, seconds: float) -> bool:
        self.delay += seconds
        self._pending.under_way.set()
        # Once the agent is gone there is nobody to feel the rest, and a delayed write need only land.
        return await sleep_unless(self._epoch.ended, seconds)

    async def hold(self, seconds: float) -> None:
        await self.sleep(first := min(seconds, _TOGETHER))
        self.delay += seconds - first
        caller = self._pending.caller
        events = (self._epoch.ended, self._epoch.arrival, *([caller.left] if caller else ()))
        waits = [asyncio.ensure_future(event.wait()) for event in events]
        try:
            await asyncio.wait(waits, timeout=seconds - first, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()

    def defer(self, steps: int | None) -> None:
        self._epoch.defer(self._pending, Deferral(until=steps and self._pending.number + steps))

    async def restart_agent(self, *, tear: bool = False) -> bool:
        def tear_state() -> None:
            if tear and self._epoch.scratch_files and self._epoch.scratch_files.tear():
                self.aftermath.append("state_torn")

        if crashed := await self._epoch.restart_agent(tear_state):
            self.aftermath.append("agent_restarted")
        return crashed

    def refuse_listing(self, *, handshake: bool = False) -> None:
        self.aftermath.append("handshake_refused" if handshake else "listing_refused")

    async def stop_turn(self, follow_up: str | None) -> bool:
        # The calls that were made beside this one are to arrive first.
        await sleep_unless(self._epoch.ended, _TOGETHER)
        now = self._epoch.clock.elapsed
        if stopped := await self._epoch.stop_turn(self._pending, follow_up):
            self.aftermath.append("turn_stopped")
            if self._epoch.experiment.agent.command or self._epoch.experiment.agent.python:
                self.aftermath.append("process_ended")
            self.follow_up, self.stopped_at = follow_up, round(now, 3)
        return stopped

    async def interject(self, text: str, *, stranger: bool = False) -> bool:
        if said := await self._epoch.interject(self._pending, text, stranger):
            self.aftermath.append("visited" if stranger else "interjected")
            self.follow_up = text
        return said

    def restart_before_turn(self) -> bool:
        agent = self._epoch.experiment.agent
        if lasts := bool(agent.python or agent.http):
            self.aftermath.append("restart_before_turn")
        return lasts

    def forget_session(self) -> None:
        self._epoch.passthrough.expired_sessions.add(self._pending.call.request.headers[SESSION])
        self.aftermath.append("session_forgotten")

    async def paraphrase(self, text: str) -> str:
        if (player := self._epoch.player) and (recorded := player.paraphrase(text)) is not None:
            return recorded
        trial_env = self._epoch.trial_env
        async with self._as_overhead("the task could not be paraphrased"), self._within_allowance():
            return await paraphrase(trial_env.experiment, text, trial_env.environment, trial_env.pool)
        return text

    def wrote(self) -> bool:
        return any(self._pending.number in e.steps and e.routed and not e.ignored for e in self._pending.effects)

    def deliver_in_turn(self) -> None:
        self.aftermath.append("task_redelivered")

    def retry_turn(self, after: float) -> None:
        self.retry_in = after

    async def interfere(self, change: str | Sequence[str]) -> str:
        self._pending.state.carry_write()
        what = "SQL" if isinstance(change, str) else "command"
        try:
            with self._pending.overhead.counted():
                changed = await self._epoch.ledger.interfere(self._pending, partial(self._make_change, change))
        except Unavailable as error:
            return f"its {what} failed: {error}"
        return "" if changed else f"its {what} changed nothing"

    async def _make_change(self, change: str | Sequence[str]) -> None:
        trial_env = self._epoch.trial_env
        if isinstance(change, str):
            await asyncio.to_thread(lambda: trial_env.worlds.for_sql(change).execute(change))
            return
        async with self._within_allowance():
            done = await run_to_end(trial_env.environment.launch(change), self._epoch.allowance.left + 1)
        if done.code:
            raise Unavailable(f"it {done.summary}")

    async def before_latest_write(self, call: Call) -> Reply | None:
        if (player := self._epoch.player) and player.playback.tools:
            return self._recorded_reply(player, call)
        if self._pending.arrival.server in self._epoch.trial_env.hosts.servers:
            return await self._ask_host(call, rewind=True)
        async with self._as_overhead(), self._epoch.ledger.copied(rewind=True) as copy:
            return await self._ask(copy, call) if copy else None
        return None

    async def write_to_a_copy(self, call: Call) -> Reply | None:
        if (player := self._epoch.player) and player.playback.tools:
            return self._recorded_reply(player, call)
        if self._pending.arrival.server in self._epoch.trial_env.hosts.servers:
            reply = None if self._pending.arrival.read_only else await self._ask_host(call, rewind=False)
            return reply if reply and (reply.status or 500) < 300 else None
        async with self._as_overhead(), self._epoch.ledger.copied(rewind=False) as copy:
            if copy:
                reply = await self._ask(copy, call)
                effects, _ = await asyncio.to_thread(copy.worlds.observe)
                return reply if any(not effect.ignored for effect in effects) else None
        return None

    async def _ask_host(self, call: Call, *, rewind: bool) -> Reply | None:
        host = self._epoch.trial_env.hosts.servers[self._pending.arrival.server]
        async with self._as_overhead(f"a copy of {host.key} could not be served"), self._within_allowance():
            return await host.ask_copy(call.request, rewind=rewind)
        return None

    def _recorded_reply(self, player: Player, call: Call) -> Reply | None:
        """In a replay with recorded tools, what the copy of the server said in the recorded trial."""
        played = player.tool_reply(self._pending, call, seen=True) if player.fired_in_record(self._pending) else None
        return played[0] if played else None

    async def _ask(self, copy: WorldCopy, call: Call) -> Reply:
        epoch, name = self._epoch, self._pending.arrival.server
        async with self._within_allowance(), epoch.trial_env.second_server(name, copy.environment) as server:
            await asyncio.to_thread(copy.worlds.observe)
            ask = partial(epoch.ask, self._pending)
            return await call_in_new_session(server, call.request, epoch.passthrough.handshakes.get(name), ask)

    @asynccontextmanager
    async def _within_allowance(self) -> AsyncIterator[None]:
        allowance = self._epoch.allowance
        try:
            with allowance.spend() as left:
                async with asyncio.timeout(left):
                    yield
        except TimeoutError:
            raise Unavailable(f"no answer came in time: {allowance.advice}") from None

    @asynccontextmanager
    async def _as_overhead(self, what: str = "a copy of the world could not be served") -> AsyncIterator[None]:
        """Count the block's time as Faultkeep's, and turn its failure into `trouble` that opens with `what`."""
        with self._pending.overhead.counted():
            try:
                yield
            except (Unavailable, Busy, BrokenReply) as error:
                self.trouble = f"{what}: {error}"
