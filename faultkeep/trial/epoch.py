"""One epoch of a trial: its agent, from start to end."""

import asyncio
from collections.abc import Coroutine, Iterable, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any, TypeVar

from faultkeep.agents import runner_for
from faultkeep.core.data import JsonObject
from faultkeep.core.evidence import TrialEnd
from faultkeep.core.step import Arrival, Step
from faultkeep.core.text import seconds
from faultkeep.experiment.spec import Experiment
from faultkeep.gateway.exchange import Exchange
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.processes import free_port
from faultkeep.payloads.runs import Slot
from faultkeep.telemetry.receiver import LISTENER, OTLP
from faultkeep.trial.calls import Observation, PendingCall
from faultkeep.trial.clock import Allowance, Clock, Lease, LeaseLost
from faultkeep.trial.deferred import due, land
from faultkeep.trial.dialogue import Dialogue
from faultkeep.trial.environment import TrialEnvironment
from faultkeep.trial.executor import StepExecutor
from faultkeep.trial.https import intercept
from faultkeep.trial.intake import OPENING, Intake
from faultkeep.trial.ledger import Ledger
from faultkeep.trial.outbox import Outbox
from faultkeep.trial.passthrough import Passthrough
from faultkeep.trial.replay.playback import Playing
from faultkeep.trial.replay.resume import FastForward
from faultkeep.trial.resources import WorkerResources
from faultkeep.trial.state import EpochState
from faultkeep.trial.transcript import Transcript
from faultkeep.worlds.backup import reserve
from faultkeep.worlds.seeds import Seeds

T = TypeVar("T")
# The least time that open tool calls get to settle, after the agent has ended.
_LEAST_DRAIN = 3.0
# How long the first call of one copy of a task waits for those of the others.
_STARTING_TOGETHER = 3.0


class LiveTrial:
    """Calls are parked as they arrive and announced through `outbox`; each goes on when `perform` is called for it.

    If anything inside it fails, the whole epoch does: its processes are stopped, and `closing` raises.
    """

    def __init__(
        self, experiment: Experiment, slot: Slot, epoch: int, site: WorkerResources, playing: Playing | None
    ) -> None:
        self.outbox = Outbox(epoch)
        self._experiment, self._slot, self._site = experiment, slot, site
        self._playing = playing
        self._rules, self._turns = experiment.rules_of(slot.scenario), experiment.all_tasks[slot.task].turns
        self._agent = runner_for(experiment.agent, experiment.limits.output, site.pool, site.warm)
        self._starting_line: asyncio.Barrier | None = None
        self._stack, self._listener = AsyncExitStack(), LISTENER.get()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._outcome: asyncio.Future[TrialEnd] = asyncio.get_running_loop().create_future()
        self._parked: dict[int, PendingCall] = {}
        self._taking_down: asyncio.Task[None] | None = None
        self._held: list[PendingCall] = []
        self._receiving = asyncio.Lock()
        self._ready, self._caught_up, self._out_of_steps = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def start(self, environment: Environment, record: Sequence[Step], holes: Sequence[Arrival]) -> None:
        """Set the stage and start the agent, to be fast-forwarded through `record`."""
        await self._within(self._start(environment, record, holes))

    @property
    def scene(self) -> EpochState:
        return self._scene

    @property
    def definitions(self) -> dict[str, JsonObject]:
        """Of the tools that have been seen so far."""
        return self._intake.definitions | self._scene.bypass.definitions

    async def perform(self, number: int, rules: Iterable[int]) -> Step:
        return await self._within(self._perform(number, rules))

    async def _within(self, work: Coroutine[Any, Any, T]) -> T:
        """Do `work` as part of the epoch, so that it ends when the epoch does."""
        task = self.spawn(work)
        await asyncio.wait([task])
        if task.cancelled():
            raise self._outcome.exception() or LeaseLost("the worker stopped the agent")
        return task.result()

    async def _start(self, environment: Environment, record: Sequence[Step], holes: Sequence[Arrival]) -> None:
        experiment, site = self._experiment, self._site
        fixed = environment.fill(experiment.agent.http.gateway or "") if experiment.agent.http else ""
        gateway, token = await site.gateway_for(self._stack, fixed)
        # The user's data comes back only after an agent that could not be stopped has settled.
        await reserve(self._stack, experiment, environment.folder)
        self._stack.push_async_callback(self._agent.settle)
        url = self._stack.enter_context(gateway.route(lambda exchange: self.spawn(self._receive(exchange)), token))
        environment.masks.add("gateway", url)
        environment = environment.with_values({"gateway": url, "port": str(free_port())})
        lease, transcript = Lease(), Transcript()
        self.spawn(lease.keep())
        self._seeds = Seeds(experiment, environment.folder)
        stage = await TrialEnvironment.build(
            self._stack, experiment, environment, site.scratch, site.pool, self._playing
        )
        checks = experiment.checks_of(self._slot.scenario)
        allowance = Allowance(experiment.limits.time, lease.now)
        last_effect = max((effect.order for step in record for effect in step.effects), default=0)
        ledger = Ledger(stage, checks, last_effect, allowance)
        turns = max((step.order for step in record), default=0)
        self._scene = scene = EpochState(
            stage,
            ledger,
            transcript,
            Passthrough(stage, transcript),
            Clock(lease.now),
            allowance,
            lease,
            self._playing,
            turns,
        )
        stage.tunnelled.update(
            intercept(
                self._stack,
                experiment.intercept,
                gateway,
                stage,
                lambda one: self.spawn(self._receive(one)),
                scene.doubts,
            )
        )
        self._intake = Intake(stage, ledger, transcript, scene.bypass, scene.clock, self._slot)
        self._replay = FastForward(record, holes, scene)
        self._count = max((step.number for step in record), default=0)
        self._ready.set()
        self._stack.push_async_callback(self._agent.stop)
        self._dialogue = Dialogue(self._agent, scene)
        scene.crash = self._dialogue.crash
        self.spawn(self._catch_up())
        self.spawn(self._conduct())

    async def _perform(self, number: int, rules: Iterable[int]) -> Step:
        parked = self._parked.pop(number)
        for earlier in parked.follows:
            await earlier.done.wait()
        if (line := self._starting_line) and parked.exchange:
            # An agent that takes a lock keeps its other copies from coming at all.
            with suppress(TimeoutError, asyncio.BrokenBarrierError):
                await asyncio.wait_for(line.wait(), _STARTING_TOGETHER)
            self._starting_line = None
        parked.overhead.end()
        step = await StepExecutor(parked, self._scene).run({rule: self._rules[rule].fault for rule in rules})
        self._scene.lease.require()
        self._replay.vouch_for(parked.sightings)
        self._scene.finish(parked, step)
        return step

    async def closing(self) -> TrialEnd:
        return await asyncio.shield(self._outcome)

    async def close(self) -> None:
        self._fail(LeaseLost("the worker stopped the agent"))
        await asyncio.shield(self._take_down())

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `work` for as long as the epoch lasts."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        if self._taking_down:
            task.cancel()
        return task

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if not self._outcome.done():
            self._outcome.set_exception(error)
            # Nobody may be waiting, and that is no reason for asyncio to complain.
            self._outcome.exception()
            self._take_down()

    def _take_down(self) -> asyncio.Task[None]:
        async def take_down() -> None:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            await self._stack.aclose()

        self._taking_down = self._taking_down or asyncio.create_task(take_down())
        return self._taking_down

    async def _receive(self, exchange: Exchange) -> None:
        await self._ready.wait()
        if exchange.kind == OTLP and self._listener:
            await exchange.send(self._listener.take(exchange.request))
            return
        if exchange.kind == "results":
            await self._scene.callbacks.receive(exchange)
            return
        if (parked := self._intake.read(exchange)) is None:
            await self._scene.bypass.serve(exchange)
            return
        self._scene.bypass.watch(exchange)
        async with self._receiving:
            if not self._scene.expired.is_set():
                self._admit(await self._intake.complete(parked))

    async def _deliver(self, text: str, number: int) -> tuple[str, int]:
        """A user's turn as faults leave it, and how many times it arrives. A lone one that none aims at is no step."""
        if len(self._turns) == 1 and all(rule.when.task is None for rule in self._rules):
            return text, 1
        parked = self._intake.turn(text, number)
        async with self._receiving:
            self._admit(await self._intake.complete(parked))
        await parked.done.wait()
        if (step := self._scene.stage.environment.masks.reveal(parked.record)) is None:
            return text, 1
        self._starting_line = asyncio.Barrier(step.deliveries) if step.deliveries > 1 else None
        return step.saw.text if step.actual else text, max(step.deliveries, 1)

    def _admit(self, batch: list[PendingCall]) -> None:
        self._scene.enter(batch)
        for parked in batch:
            match = self._replay.claim(parked)
            if match:
                parked.arrival = parked.arrival.replace(number=match.number)
            if isinstance(match, Step):
                self.spawn(self._replay.serve(parked, match))
            else:
                parked.overhead.begin()
                self._held.append(parked)
        self._announce()

    def _announce(self) -> None:
        while self._held and self._caught_up.is_set():
            parked = self._held.pop(0)
            # An unrouted tool has run already, so it is recorded whatever the limit.
            if not parked.number and self._count >= self._experiment.limits.steps and parked.exchange:
                self._scene.ledger.return_loose(parked.sightings)
                parked.overhead.end()
                self._scene.finish(parked)
                self._out_of_steps.set()
                continue
            if not parked.number and parked.arrival.place != OPENING:
                self._count += 1
                parked.arrival = parked.arrival.replace(number=self._count)
            parked.at = self._scene.clock.elapsed
            self._parked[parked.number] = parked
            self.outbox.put(parked.arrival)

    async def _catch_up(self) -> None:
        await self._replay.run()
        if self._listener:
            self._listener.caught_up()
        self._caught_up.set()
        self._announce()

    async def _conduct(self) -> None:
        scene, limits = self._scene, self._experiment.limits
        limit = await self._run_agent()
        scene.lease.require()
        took, done = scene.clock.elapsed, self._dialogue.exit
        if done.flooded:
            limit = f"the agent was stopped after more than {limits.output:,} bytes of output (limits.output)"
        scene.ended.set()
        late = await self._drain(max(limits.time - took, _LEAST_DRAIN))
        for server in scene.stage.servers.values():
            await server.stop()
        readings, whole = await scene.ledger.close()
        self._admit(self._intake.unanswered())
        self._replay.require_all_claimed()
        await self._settled()
        rest = [*late, *scene.ledger.take_loose([])]
        tools = self._intake.tools | scene.transcript.routed_tools
        # Such a call shows only by its result, and with no world to tell, it may or may not have run.
        unsure = [call.name for call in scene.transcript.running() if self._experiment.declaration(call.name)]
        closing = TrialEnd(
            exit=done,
            limit=limit,
            doubts=(
                *scene.bypass.doubts,
                *scene.doubts,
                *self._seeds.doubts(),
                *(
                    f"the model asked for {name}, a declared effect, and nothing shows whether it ran"
                    for name in unsure
                ),
                *([] if whole else ["the world was locked when the trial ended"]),
            ),
            effects=tuple(effect for sighting in rest for effect in sighting.attributed()),
            readings=tuple(readings),
            resources=scene.stage.worlds.resources() | scene.ledger.declared.resources(tools),
            sampled=tuple(name for name, world in self._experiment.all_worlds.items() if not world.takes_sql),
            references={name: world.references() for name, world in scene.stage.worlds.live.items()},
            primary_keys={name: world.primary_keys() for name, world in scene.stage.worlds.live.items()},
            unobserved=scene.stage.worlds.unobserved(),
            tools=tuple(sorted(tools)),
            definitions=self.definitions,
            served={name: tuple(sorted(tools)) for name, tools in scene.bypass.served.items()},
            answers=tuple(self._dialogue.answers) if len(self._dialogue.answers) > 1 else (),
            took=round(took, 3),
        )
        if playing := self._playing:
            closing = closing.replace(divergence=playing.divergence, changed_results=playing.changes)
        if not self._outcome.done():
            if self._listener:
                self._listener.forward(scene.stage.environment, closing.served)
            self._outcome.set_result(scene.stage.environment.masks.hide(closing))

    async def _run_agent(self) -> str:
        """Wait for the agent to end, or stop it. Returns the limit that it passed."""
        limits = self._experiment.limits
        holding = self.spawn(
            self._dialogue.hold(self._scene.stage.environment.masks.reveal(self._turns), self._deliver)
        )
        ends: dict[asyncio.Future[Any], str] = {
            asyncio.shield(holding): "",
            asyncio.ensure_future(self._out_of_steps.wait()): f"{limits.steps} steps (limits.steps)",
            asyncio.ensure_future(self._scene.clock.reaches(limits.time)): f"{seconds(limits.time)} (limits.time)",
        }
        if self._playing:
            ends[asyncio.ensure_future(self._playing.ended.wait())] = ""
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            limit = next(limit for end, limit in ends.items() if end.done())
        finally:
            for end in ends:
                end.cancel()
        self._scene.stopped = bool(limit)
        await self._dialogue.stop(holding)
        return f"the agent was stopped after {limit}" if limit else ""

    async def _drain(self, patience: float) -> list[Observation]:
        """Let open and deferred calls finish, giving tools `patience` seconds. Returns what the deferred ones did."""
        scene = self._scene
        # A request sent with the agent's last breath may still be on its way through the gateway.
        await asyncio.sleep(0.01)
        async with self._receiving:
            if not scene.transcript.running():
                self._replay.require_all_claimed()
        deadline = asyncio.ensure_future(scene.clock.reaches(scene.clock.elapsed + patience))
        deadline.add_done_callback(lambda _: scene.expire())
        try:
            await self._settled()
            landing = await land(scene, due(scene, None))
        finally:
            deadline.cancel()
        scene.expired.set()
        self._replay.vouch_for(landing.sightings)
        return landing.sightings

    async def _settled(self) -> None:
        while self._scene.open:
            await next(iter(self._scene.open)).done.wait()
