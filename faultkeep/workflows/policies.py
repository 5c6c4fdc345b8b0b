"""How workflows start activities, with their timeouts and retries, and what they show in the UI."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any, TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy, SearchAttributeKey, SearchAttributePair, TypedSearchAttributes
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from faultkeep.core.data import Record
from faultkeep.core.text import clipped
from faultkeep.core.verdict import Verdict
from faultkeep.payloads import runs

In = TypeVar("In")
Out = TypeVar("Out")
Activity = Callable[[Any, In], Awaitable[Out]]
LEASE = timedelta(seconds=runs.LEASE)
# Workers limit each activity's time, where an outage does not count. This is only there because one is required.
_UNBOUNDED = timedelta(days=400)
# A missed heartbeat costs an attempt and no work: see `activities.base.Jobs`, which also ends errors much sooner.
_RETRIES = RetryPolicy(timedelta(seconds=0.2), maximum_interval=timedelta(seconds=2), maximum_attempts=100)
# Seconds that judging, planning or archiving may still take once a run has been stopped.
GRACE, _GRACE_TICK = 20, 5
# By default, a bug in workflow code would be retried for ever and look like a hang.
BUGS = [AttributeError, LookupError, TypeError, ValueError]
# A new worker replays a whole history before it can go on, so histories are kept short.
_LONGEST_HISTORY = 2000
_EXPERIMENT = SearchAttributeKey.for_keyword(runs.EXPERIMENT_ATTRIBUTE)
VERDICT = SearchAttributeKey.for_keyword(runs.VERDICT_ATTRIBUTE)


def start(activity: Activity[In, Out], input: In, text: str, worker_queue: str = "") -> workflow.ActivityHandle[Out]:
    """Start `activity`, a method of an activity class, with `text` as its summary in the UI.

    Any worker may run it, unless `worker_queue` is the queue of the one that holds a trial's agent. If that one
    does not take it in time, it counts as lost.
    """
    cancellation = workflow.ActivityCancellationType
    return workflow.start_activity_method(
        activity,
        input,
        task_queue=worker_queue or None,
        schedule_to_start_timeout=LEASE if worker_queue else None,
        start_to_close_timeout=_UNBOUNDED,
        heartbeat_timeout=LEASE,
        retry_policy=_RETRIES,
        cancellation_type=cancellation.ABANDON if worker_queue else cancellation.TRY_CANCEL,
        summary=summary(text),
    )


async def unless_stopped(work: "asyncio.Future[Out]", stopped: Callable[[], object], grace: int = GRACE) -> Out:
    """Wait for `work`, and cancel it `grace` seconds after `stopped` comes true."""

    async def watch() -> None:
        await workflow.wait_condition(lambda: bool(stopped()))
        if not work.done() and workflow.patched("stop-in-every-state"):
            # While no worker is up, at most one of these timers runs out.
            for _ in range(grace // _GRACE_TICK):
                await workflow.sleep(_GRACE_TICK)
            work.cancel()

    watcher = asyncio.create_task(watch())
    try:
        return await work
    finally:
        watcher.cancel()


def history_is_long(factor: int = 1) -> bool:
    """Whether the history has reached `factor` times the size at which a workflow continues as new."""
    info = workflow.info()
    return (
        info.get_current_history_length() > _LONGEST_HISTORY * factor
        or info.get_current_history_size() > 2**22 * factor
    )


def search_attributes(experiment: str, searchable: bool) -> TypedSearchAttributes:
    return TypedSearchAttributes([SearchAttributePair(_EXPERIMENT, experiment)] if searchable else [])


def close_unless_passed(verdict: Verdict, message: str, result: Record) -> None:
    """Close this workflow as failed if its `verdict` is no pass, with the `result` that it would have returned."""
    if verdict != "pass" and workflow.patched("verdict-status"):
        kind, benign = runs.VERDICT_FAILURES[verdict], ApplicationErrorCategory.BENIGN
        raise ApplicationError(f"{verdict.upper()}: {message}", result, type=kind, non_retryable=True, category=benign)


def summary(text: str) -> str:
    """`text` for the UI, which reads a summary as Markdown and takes up to 400 bytes of it."""
    plain = re.sub(r"[\\`*\[\]<>&~!#|]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", clipped(text, 110))
    while len(plain.encode()) + plain.count("\\") + plain.count('"') > 200 or len(ascii(plain)) > 250:
        plain = plain[:-2] + "…"
    return plain
