"""What all activities share: heartbeats, surviving a missed heartbeat, and errors that are safe to store."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeWorkflowExecutionResponse
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from faultkeep.core.bulk import TooManyEffects
from faultkeep.core.errors import Diverged, FaultkeepError
from faultkeep.evidence.history import ignore_not_found
from faultkeep.evidence.redaction import Masks
from faultkeep.payloads import runs, schedules
from faultkeep.trial.clock import LeaseLost

HEARTBEAT = runs.LEASE / 5
# An error that keeps coming back would only look like a hang.
_MOST_ATTEMPTS = 12
# These belong to one epoch on one worker. They are retried only to ask that worker whether it is still there.
_EPOCH_ACTIVITIES = {runs.RESTORE, runs.ATTEND, runs.STEP, runs.RELEASE}
# These last as long as an agent or a workflow does, which has limits of its own. Any other gets an hour.
_UNLIMITED, _LONGEST = {runs.ATTEND, runs.STEP, runs.FOLLOW, schedules.AWAIT_RUN}, 3600
# For so many sweeps a result is kept, in case the attempt that carried it had timed out.
_KEPT = 30
_LOG = logging.getLogger("faultkeep")


class Undecidable(FaultkeepError):
    """No new epoch could do better, so the trial is judged on what it has."""


@dataclass
class _Job:
    info: activity.Info
    task: asyncio.Future[Any]
    attempts: int = 0
    idle: int = 0


class Jobs(Interceptor):
    """Does each activity's work once on this worker, however many attempts wait for it.

    A heartbeat needs the event loop and the GIL, so a busy worker misses some, and Temporal retries the activity.
    The SDK's pollers need neither: a busy worker takes the retry, and a dead or stopped one does not. The retry
    then joins the work that is under way, and nothing is lost or done twice.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._jobs: dict[tuple[str | None, str], _Job] = {}

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Attempt(next, self)

    async def join(self, work: Callable[[], Awaitable[Any]]) -> Any:
        """Start `work` unless an earlier attempt did, and heartbeat until it ends."""
        info = activity.info()
        key, final = (info.workflow_run_id, info.activity_id), info.activity_type in _EPOCH_ACTIVITIES
        if key not in self._jobs:
            # An earlier attempt may have begun this epoch on another worker.
            if info.activity_type == runs.RESTORE and info.attempt > 1:
                raise ApplicationError("the worker was lost", type=runs.WORKER_LOST, non_retryable=True)
            self._jobs[key] = _Job(info, asyncio.create_task(_run_job(work, info.activity_type)))
        job = self._jobs[key]
        job.attempts += 1
        try:
            while not (await asyncio.wait([job.task], timeout=HEARTBEAT))[0]:
                activity.heartbeat()
        except asyncio.CancelledError:
            if not ((why := activity.cancellation_details()) and why.worker_shutdown):
                raise
            job.task.cancel()
            await asyncio.wait([job.task])
        finally:
            job.attempts, job.idle = job.attempts - 1, 0
        if job.task.cancelled():
            raise ApplicationError("the worker was stopped", type=runs.WORKER_LOST, non_retryable=final)
        if isinstance(error := job.task.exception(), ApplicationError):
            final = final or error.non_retryable or info.attempt >= _MOST_ATTEMPTS
            if not final:
                self._jobs.pop(key, None)
            raise ApplicationError(error.message, type=error.type, non_retryable=final)
        # A task would keep its activity's whole context for as long as the result is kept.
        result, job.task = job.task.result(), asyncio.Future()
        job.task.set_result(result)
        return result

    async def sweep(self) -> None:
        """Until cancelled, drop old results, and cancel the work that its workflow no longer waits for."""
        while True:
            await asyncio.sleep(HEARTBEAT)
            for key, job in [(key, job) for key, job in self._jobs.items() if not job.attempts]:
                job.idle += 1
                if not job.task.done():
                    with suppress(RPCError):
                        if not await self._is_wanted(job.info):
                            job.task.cancel()
                elif job.idle > _KEPT:
                    self._jobs.pop(key, None)

    async def close(self) -> None:
        for job in self._jobs.values():
            job.task.cancel()
        await asyncio.gather(*(job.task for job in self._jobs.values()), return_exceptions=True)

    async def _is_wanted(self, info: activity.Info) -> bool:
        found = await describe_if_open(self._client, info.workflow_id or "", info.workflow_run_id)
        return found is not None and any(one.activity_id == info.activity_id for one in found.pending_activities)


class _Attempt(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, jobs: Jobs) -> None:
        super().__init__(next)
        self._jobs = jobs

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        return await self._jobs.join(partial(self.next.execute_activity, input))


async def _run_job(work: Callable[[], Awaitable[Any]], name: str) -> Any:
    try:
        async with asyncio.timeout(None if name in _UNLIMITED else _LONGEST):
            with masked_errors(Masks()):
                return await work()
    except TimeoutError:
        raise ApplicationError(f"{name} took more than an hour", type=runs.UNDECIDABLE, non_retryable=True) from None


async def describe_if_open(
    client: Client, workflow: str, run: str | None = None
) -> DescribeWorkflowExecutionResponse | None:
    """What the server says of a workflow, or None if it is closed or gone."""
    with ignore_not_found():
        found = await client.get_workflow_handle(workflow, run_id=run).describe()
        if found.status == WorkflowExecutionStatus.RUNNING:
            return found.raw_description
    return None


@contextmanager
def masked_errors(masks: Masks) -> Iterator[None]:
    """Turn any error into a failure that the workflow can act on, with the secrets in `masks` hidden.

    Every activity runs inside one with empty masks, so an activity needs its own only once it knows secrets.
    """
    try:
        yield
    except ApplicationError:
        raise
    except Exception as error:
        kinds: dict[type, str] = {
            Diverged: runs.DIVERGED,
            TooManyEffects: runs.UNDECIDABLE,
            Undecidable: runs.UNDECIDABLE,
            LeaseLost: runs.WORKER_LOST,
        }
        known = type(error) in kinds or isinstance(error, FaultkeepError)
        message = str(error) if known else f"Faultkeep itself failed: {type(error).__name__}: {error}"
        message, kind = masks.hide(message)[:2000], kinds.get(type(error), type(error).__name__)
        if type(error) not in kinds:
            _LOG.error("%s: %r", own_workflow(), message, exc_info=not known and _LOG.isEnabledFor(logging.INFO))
        raise ApplicationError(message, type=kind) from None


def own_workflow() -> str:
    return activity.info().workflow_id or ""
