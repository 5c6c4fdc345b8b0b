"""Telemetry, hung on two activities: an epoch's start, and the archiving of what has closed."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import lru_cache, partial
from typing import Any

from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from faultkeep.core.verdict import CheckResult
from faultkeep.evidence.archive import Archive
from faultkeep.evidence.records import TrialRecord
from faultkeep.payloads.runs import ArchiveInput, RestoreInput
from faultkeep.stats.layers import agent_checks, resilience
from faultkeep.telemetry.agent_spans import AgentContext
from faultkeep.telemetry.receiver import LISTENER, Listener
from faultkeep.telemetry.schema import Trace
from faultkeep.telemetry.settings import ExportSettings
from faultkeep.telemetry.spans import ClosedRun, ClosedTrial, run_span, trial_spans

# How long the last records may take to be read. That does not depend on the collector.
_READING = 10
_REMEMBERED_RUNS = 16
_LOG = logging.getLogger(__name__)


@asynccontextmanager
async def tracing(archive: Archive) -> AsyncIterator[list[Interceptor]]:
    """A worker's interceptors: none, unless the environment names a collector."""
    tracer = None
    try:
        tracer = Tracer(archive, wanted) if (wanted := ExportSettings.of(os.environ)).signals else None
    except (ValueError, OSError, RuntimeError) as error:
        _LOG.error("Telemetry is off, since an OTEL_* variable is wrong: %s", error)
    try:
        yield [tracer] if tracer else []
    finally:
        if tracer:
            await tracer.close()


class Tracer(Interceptor):
    """Spans are made from the archive, so they are the same whichever workers a trial went through."""

    def __init__(self, archive: Archive, wanted: ExportSettings) -> None:
        # The SDK is slow to import.
        from faultkeep.telemetry.exporter import Exporter

        self._archive, self._content, self._exporter = archive, wanted.content, Exporter(wanted)
        self._thread = ThreadPoolExecutor(1, "telemetry")
        # By run and trial, what counts towards the run's score, so that its end need not read every trial again.
        self._scored: Callable[[Trace], dict[str, list[CheckResult]]] = lru_cache(_REMEMBERED_RUNS)(lambda _: {})

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Inbound(next, self)

    def listener(self, order: RestoreInput) -> Listener:
        setting = AgentContext(Trace.of(order.submission), order.slot.label, self._content)
        return Listener(setting, self._exporter, self._later)

    def archived(self, order: ArchiveInput) -> None:
        for label in order.trials:
            self._later(partial(self._send_trial, f"{order.run}/{label}"))
        if order.conclusion:
            self._later(partial(self._send_run, order.run))

    async def close(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(self._thread.submit(lambda: None)), _READING)
        self._thread.shutdown(wait=False, cancel_futures=True)
        await asyncio.to_thread(self._exporter.close)

    def _later(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                _LOG.error("Some telemetry could not be made: %s", type(error).__name__)
                _LOG.info("Its cause", exc_info=True)

        # The worker is ending.
        with suppress(RuntimeError):
            self._thread.submit(guarded)

    def _send_trial(self, name: str) -> None:
        if chain := self._archive.get(name):
            record = TrialRecord.read(history := self._archive.reader(chain))
            trace = Trace.of(record.input.submission)
            trial = ClosedTrial(
                record.input, record.evidence, record.abandoned, record.epochs, record.judgement, history.last_event
            )
            self._exporter.send(trace, trial_spans(trial, content=self._content))
            self._exporter.metrics.count_trial(trial)
            self._scored(trace)[name] = _scored(record)

    def _send_run(self, name: str) -> None:
        record = self._archive.run(name)
        if record and record.conclusion and record.ended:
            known = self._scored(trace := Trace.of(record.input.submission))
            score = resilience(
                known.pop(trial) if trial in known else _scored(self._archive.trial(trial))
                for trial in self._archive.trial_ids(name)
            )
            run = ClosedRun(record.input, record.conclusion, record.started, record.ended, score)
            self._exporter.send(trace, [run_span(run)])
            self._exporter.metrics.count_run(run)


class _Inbound(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, tracer: Tracer) -> None:
        super().__init__(next)
        self._tracer = tracer

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        order = input.args[0] if input.args else None
        if isinstance(order, RestoreInput):
            LISTENER.set(self._tracer.listener(order))
        result = await self.next.execute_activity(input)
        if isinstance(order, ArchiveInput):
            self._tracer.archived(order)
        return result


def _scored(record: TrialRecord | None) -> list[CheckResult]:
    counts = record and record.judgement.exposed and not record.evidence.control
    return agent_checks(record.judgement.checks) if record and counts else []
