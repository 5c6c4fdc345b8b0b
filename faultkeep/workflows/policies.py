"""Timeouts and retries that both workflows use, and what they show in the UI."""

import asyncio
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy, SearchAttributeKey, SearchAttributePair, TypedSearchAttributes

from faultkeep.core.text import clipped
from faultkeep.payloads import runs

T = TypeVar("T")
LEASE = timedelta(seconds=runs.LEASE)
# Workers limit each activity's time, where an outage does not count. This is only there because one is required.
_UNBOUNDED = timedelta(days=400)
# A missed heartbeat costs an attempt and no work: see `activities.conduct.Jobs`, which also ends errors much sooner.
_RETRIES = RetryPolicy(timedelta(seconds=0.2), maximum_interval=timedelta(seconds=2), maximum_attempts=100)
# Seconds that judging, planning or archiving may still take once a run has been stopped.
GRACE, _GRACE_TICK = 20, 5
# By default, a slip in workflow code would be retried for ever and look like a hang.
BUGS = [AttributeError, LookupError, TypeError, ValueError]
# A new worker replays a whole history before it can go on, so histories are kept short.
_LONGEST_HISTORY = 2000
_EXPERIMENT = SearchAttributeKey.for_keyword(runs.EXPERIMENT_ATTRIBUTE)
VERDICT = SearchAttributeKey.for_keyword(runs.VERDICT_ATTRIBUTE)


def start(name: str, order: object, result: type | None, text: str, **options: Any) -> "workflow.ActivityHandle[Any]":
    """Start an activity. Unless `options` name a task queue, any worker may do it."""
    return workflow.start_activity(
        name,
        order,
        result_type=result,
        start_to_close_timeout=_UNBOUNDED,
        heartbeat_timeout=LEASE,
        retry_policy=_RETRIES,
        summary=text,
        **options,
    )


async def unless_stopped(work: "asyncio.Future[T]", stopped: Callable[[], object], grace: int = GRACE) -> T:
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
    info = workflow.info()
    return (
        info.get_current_history_length() > _LONGEST_HISTORY * factor
        or info.get_current_history_size() > 2**22 * factor
    )


def search_attributes(experiment: str, searchable: bool) -> TypedSearchAttributes:
    return TypedSearchAttributes([SearchAttributePair(_EXPERIMENT, experiment)] if searchable else [])


def summary(text: str) -> str:
    """`text` for the UI, which reads a summary as Markdown and takes up to 400 bytes of it."""
    plain = re.sub(r"[\\`*\[\]<>&~!#|]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", clipped(text, 110))
    while len(plain.encode()) + plain.count("\\") + plain.count('"') > 200 or len(ascii(plain)) > 250:
        plain = plain[:-2] + "…"
    return plain
