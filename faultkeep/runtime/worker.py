"""A worker: it takes trials from a shared queue, and keeps each on a queue of its own."""

import asyncio
import secrets
from contextlib import AsyncExitStack
from datetime import timedelta

from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from faultkeep import __version__
from faultkeep.activities.base import HEARTBEAT, Jobs
from faultkeep.activities.records import Records
from faultkeep.activities.restore import Restorer
from faultkeep.activities.schedule import Launcher
from faultkeep.activities.search import Planner
from faultkeep.activities.telemetry import tracing
from faultkeep.activities.trial import LiveTrials
from faultkeep.evidence.signatures import Signer
from faultkeep.runtime.connection import Connection, identity
from faultkeep.runtime.runs import Runs
from faultkeep.trial.environment import WorkerResources
from faultkeep.workflows.run import RunWorkflow
from faultkeep.workflows.schedule import FiringWorkflow
from faultkeep.workflows.trial import TrialWorkflow

WORKFLOWS = (RunWorkflow, TrialWorkflow, FiringWorkflow)
# Activities mostly wait. The experiment's `concurrency` is what bounds the load.
_SLOTS = 10_000
_SHUTDOWN = 5


async def work(connection: Connection, queue: str, *, alone: bool = False) -> None:
    """Serve the task `queue` until cancelled. The trials that it held then resume on the next worker.

    A worker that expects to be `alone` on the queue takes the steps of first epochs there too, since Temporal hands
    those straight back with the workflow's task. Should another worker come and take one, that trial resumes.
    """
    client, signer = connection.client, Signer.of(connection.home)
    own_queue, heartbeat = f"faultkeep-worker-{identity()}-{secrets.token_hex(3)}", timedelta(seconds=HEARTBEAT)
    async with AsyncExitStack() as stack:
        jobs, tracers = Jobs(client), await stack.enter_async_context(tracing(connection.archive))
        resources = await WorkerResources.open(stack)
        trials, records = LiveTrials(client, connection.archive.store), Records(client, connection.archive, signer)
        stack.push_async_callback(trials.close)
        stack.push_async_callback(jobs.close)
        restorer = Restorer(trials, resources, records, signer, own_queue, queue if alone else own_queue, identity())
        planner, launcher = Planner(records, signer), Launcher(Runs(connection), connection.archive, signer)
        shared = Worker(
            client,
            task_queue=queue,
            # With none given, the SDK makes one by hashing every loaded module.
            build_id=__version__,
            workflows=WORKFLOWS,
            interceptors=[jobs, *tracers],
            # This turns off the deadlock detector, which takes a workflow that waits 2 s for the GIL for a stuck one.
            debug_mode=True,
            activities=[
                *(restorer.restore, trials.attend, trials.step, trials.release),
                *(records.learn, records.judge, records.consult, records.archive, records.follow),
                *(planner.plan, planner.recount, launcher.launch, launcher.await_run),
            ],
            max_concurrent_activities=_SLOTS,
            max_heartbeat_throttle_interval=heartbeat,
            # A dead worker's cached workflows wait this long for it, and each poll of a paused one swallows a task.
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        )
        own = Worker(
            client,
            task_queue=own_queue,
            build_id=__version__,
            activities=[trials.attend, trials.step, trials.release],
            interceptors=[jobs],
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
            max_concurrent_activities=_SLOTS,
            max_heartbeat_throttle_interval=heartbeat,
        )
        runs = [asyncio.create_task(worker.run()) for worker in (shared, own)]
        sweeps = [asyncio.create_task(swept.sweep()) for swept in (trials, jobs)]
        try:
            done, _ = await asyncio.wait([*runs, *sweeps], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for sweep in sweeps:
                sweep.cancel()
            # With its server gone a worker would wait for ever to report, so it gets only so long.
            await asyncio.wait([asyncio.create_task(worker.shutdown()) for worker in (shared, own)], timeout=_SHUTDOWN)
