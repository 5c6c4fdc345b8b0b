"""A discovery run: one contained run of an agent with no fault, outside Temporal, to see how it works."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from faultkeep.core.data import JsonObject
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Step
from faultkeep.experiment.spec import Experiment
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.launcher import read_report
from faultkeep.isolation.listeners import idle_listener
from faultkeep.payloads.runs import Slot
from faultkeep.trial.calls import TrialCall
from faultkeep.trial.environment import WorkerResources
from faultkeep.trial.epoch import LiveTrial


@dataclass(frozen=True)
class DiscoveryRun:
    """The `evidence` of a run that ended, with the launcher's `report`, and the `models` that got any request.

    It is stopped sooner if its first model call is `refused`, or if a command only waits for requests at a `port`.
    """

    evidence: Evidence = field(default_factory=Evidence)
    report: tuple[JsonObject, ...] = ()
    models: frozenset[str] = frozenset()
    refused: bool = False
    port: int = 0


async def run_once(
    experiment: Experiment, environment: Environment, admit: Callable[[TrialCall], bool]
) -> DiscoveryRun:
    """Run the agent of `experiment`. Its first model call is forwarded only if `admit` says so. Raises Unavailable."""
    steps: list[asyncio.Task[Step]] = []

    async def serve() -> DiscoveryRun:
        admitted = False
        while True:
            for call in (await trial.outbox.next()).calls:
                if call.boundary == "model" and not admitted:
                    if not admit(next(one for one in trial.epoch.open if one.number == call.number)):
                        return DiscoveryRun(refused=True)
                    admitted = True
                steps.append(asyncio.create_task(trial.perform(call.number, ())))

    async def finish() -> DiscoveryRun:
        closing = await trial.closing()
        report = read_report(trial.epoch.trial_env.environment.values["scratch"])
        evidence = Evidence(steps=tuple(await asyncio.gather(*steps)), closing=closing)
        models = {step.call.name for step in evidence.steps if step.call.boundary == "model"}
        return DiscoveryRun(
            evidence, tuple(environment.masks.hide(report)), frozenset(models | trial.epoch.passthrough.models.asked)
        )

    async def watch_ports() -> DiscoveryRun:
        port = await idle_listener(environment.values["session"], until=lambda: bool(steps))
        return DiscoveryRun(port=port) if port else await asyncio.Future[DiscoveryRun]()

    async with AsyncExitStack() as stack:
        trial = LiveTrial(experiment, Slot(label="c1"), 1, await WorkerResources.open(stack), None)
        stack.push_async_callback(trial.close)
        await trial.start(environment.with_values({"task": experiment.all_tasks[0].text}), (), ())
        ends = [asyncio.create_task(end()) for end in (serve, finish, *[watch_ports] * bool(experiment.agent.command))]
        try:
            done, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            return done.pop().result()
        finally:
            for task in (*ends, *steps):
                task.cancel()
            await asyncio.gather(*ends, *steps, return_exceptions=True)
