"""A workflow's history, read as the activities that it ran."""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from temporalio.api.common.v1 import Payloads
from temporalio.api.history.v1 import History, HistoryEvent
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from faultkeep.core.data import Json
from faultkeep.core.errors import require_format
from faultkeep.evidence.blobs import Blobs
from faultkeep.payloads.runs import FORMAT, VERDICT_FAILURES


class HistoryChain:
    """One history for each continue-as-new, the oldest first. They are kept packed, and only one is open at a time."""

    def __init__(self, serialised: Iterable[bytes] = ()) -> None:
        self._packed = [zlib.compress(data, 1) for data in serialised]
        self._open: tuple[int, History] | None = None

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, index: int) -> History:
        index = range(len(self))[index]
        if (held := self._open) is None or held[0] != index:
            self._open = held = index, History.FromString(zlib.decompress(self._packed[index]))
        return held[1]

    def __iter__(self) -> Iterator[History]:
        return (self[index] for index in range(len(self)))

    def serialised(self) -> Iterator[bytes]:
        return map(zlib.decompress, self._packed)

    def prepend(self, history: History) -> None:
        self._packed.insert(0, zlib.compress(history.SerializeToString(), 1))
        self._open = 0, history


@contextmanager
def ignore_not_found() -> Iterator[None]:
    """Suppress the server's error for a workflow or schedule that it does not have."""
    try:
        yield
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise


async def fetch(client: Client, workflow: str, run_id: str | None = None) -> HistoryChain:
    """A workflow's histories from the server, up to its latest or up to that of `run_id`."""
    chain = HistoryChain()
    while not chain or run_id:
        events = (await client.get_workflow_handle(workflow, run_id=run_id).fetch_history()).events
        chain.prepend(History(events=events))
        run_id = events[0].workflow_execution_started_event_attributes.continued_execution_run_id
    return chain


@dataclass(frozen=True)
class ActivityEvent:
    """An activity being scheduled, with its `input`; or completed, with its `result` too."""

    name: str
    input: Json
    result: Json = None
    completed: bool = False


@dataclass(frozen=True)
class Reader:
    chain: HistoryChain
    blobs: Blobs

    @property
    def started(self) -> float:
        return _time(self.chain[0].events[0])

    @property
    def last_event(self) -> float:
        return _time(self.chain[-1].events[-1])

    @property
    def abort_reason(self) -> str:
        """Why the workflow closed without its result, if it did."""
        last = self.chain[-1].events[-1]
        kind = (last.WhichOneof("attributes") or "").removesuffix("_event_attributes")
        if kind == "workflow_execution_failed":
            failure = last.workflow_execution_failed_event_attributes.failure
            judged = failure.application_failure_info.type in VERDICT_FAILURES.values()
            return "" if judged else f"its workflow failed: {failure.message}"
        ended = {"workflow_execution_terminated", "workflow_execution_canceled", "workflow_execution_timed_out"}
        return f"its workflow was {kind.removeprefix('workflow_execution_').replace('_', ' ')}" if kind in ended else ""

    @property
    def reason(self) -> str:
        """The reason for its verdict that the workflow put in its memo, if it did."""
        memos = (e.workflow_properties_modified_event_attributes.upserted_memo.fields for e in self.chain[-1].events)
        return next((str(json.loads(self.blobs.content(memo["reason"]))) for memo in memos if "reason" in memo), "")

    def input(self, what: str) -> Json:
        """The workflow's input. `what` names it in the error if its format is too new."""
        input = self._value(self.chain[0].events[0].workflow_execution_started_event_attributes.input)
        require_format(what, input["format"], FORMAT)
        return input

    def entries(self) -> Iterator[ActivityEvent]:
        """Each activity when it was scheduled, and again when it completed, in the history's order."""
        for history in self.chain:
            scheduled: dict[int, ActivityEvent] = {}
            for event in history.events:
                if event.HasField("activity_task_scheduled_event_attributes"):
                    task = event.activity_task_scheduled_event_attributes
                    scheduled[event.event_id] = ActivityEvent(task.activity_type.name, self._value(task.input))
                    yield scheduled[event.event_id]
                elif event.HasField("activity_task_completed_event_attributes"):
                    done = event.activity_task_completed_event_attributes
                    activity = scheduled.pop(done.scheduled_event_id)
                    yield ActivityEvent(activity.name, activity.input, self._value(done.result), completed=True)

    def _value(self, payloads: Payloads) -> Json:
        return json.loads(self.blobs.content(payloads.payloads[0]) or "null") if payloads.payloads else None


def _time(event: HistoryEvent) -> float:
    return event.event_time.ToMilliseconds() / 1000
