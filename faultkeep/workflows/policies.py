"""Timeouts and retries that both workflows use, and what they show in the UI."""

import re
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy, SearchAttributeKey, SearchAttributePair, TypedSearchAttributes

from faultkeep.core.phrasing import clipped
from faultkeep.engine import orders

LEASE = timedelta(seconds=orders.LEASE)
# Activities are watched by their heartbeats, so their own timeout is only there because one is required.
UNBOUNDED = timedelta(days=400)
ONCE = RetryPolicy(maximum_attempts=1)
PERSISTENTLY = RetryPolicy(initial_interval=timedelta(seconds=0.2), maximum_interval=timedelta(seconds=5))
# By default, a slip in workflow code would be retried for ever and look like a hang.
BUGS = [AttributeError, LookupError, TypeError, ValueError]
# A new worker replays a whole history before it can go on, so histories are kept short.
_LONGEST_HISTORY = 2000
_EXPERIMENT = SearchAttributeKey.for_keyword(orders.EXPERIMENT_ATTRIBUTE)
VERDICT = SearchAttributeKey.for_keyword(orders.VERDICT_ATTRIBUTE)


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
