"""An interceptor that sends telemetry when an epoch starts, and when a trial or run is archived."""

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
from faultkeep.payloads.runs import ArchiveInput
from faultkeep.payloads.trials import RestoreInput
from faultkeep.stats.layers import agent_checks, resilience
from faultkeep.telemetry.agent_spans import AgentContext
from faultkeep.telemetry.receiver import LISTENER, Listener
from faultkeep.telemetry.schema import Trace
from faultkeep.telemetry.settings import ExportSettings
from faultkeep.telemetry.spans import ClosedRun, ClosedTrial, run_span, trial_spans

# How long the last records may take to be read. That does not depend on the collector.
_FLUSH_SECONDS = 10
_CACHED_RUNS = 16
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
        self._scored: Callable[[Trace], dict[str, list[CheckResult]]] = lru_cache(_CACHED_RUNS)(lambda _: {})

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Inbound(next, self)

    def listener(self, input: RestoreInput) -> Listener:
        setting = AgentContext(Trace.of(input.submission), input.slot.label, self._content)
        return Listener(setting, self._exporter, self._in_background)

    def archived(self, input: ArchiveInput) -> None:
        for label in input.trials:
            self._in_background(partial(self._send_trial, f"{input.run}/{label}"))
        if input.conclusion:
            self._in_background(partial(self._send_run, input.run))

    async def close(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(self._thread.submit(lambda: None)), _FLUSH_SECONDS)
        self._thread.shutdown(wait=False, cancel_futures=True)
        await asyncio.to_thread(self._exporter.close)

    def _in_background(self, work: Callable[[], None]) -> None:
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
        argument = input.args[0] if input.args else None
        if isinstance(argument, RestoreInput):
            LISTENER.set(self._tracer.listener(argument))
        result = await self.next.execute_activity(input)
        if isinstance(argument, ArchiveInput):
            self._tracer.archived(argument)
        return result


def _scored(record: TrialRecord | None) -> list[CheckResult]:
    counts = record and record.judgement.exposed and not record.evidence.control
    return agent_checks(record.judgement.checks) if record and counts else []
