"""Sending to the collector, from threads that nothing waits for."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from opentelemetry import metrics, trace
from opentelemetry.attributes import BoundedAttributes
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import Event, ReadableSpan, SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from faultkeep import __version__
from faultkeep.core.data import JsonObject
from faultkeep.telemetry.metrics import Metrics
from faultkeep.telemetry.schema import ERROR, SCOPE, Log, Span, Trace, present
from faultkeep.telemetry.settings import Wanted

try:
    from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
    from opentelemetry.logs import LogRecord, SeverityNumber
    from opentelemetry.sdk.logs import ReadWriteLogRecord
    from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
except ImportError:
    # Before 1.46, OpenTelemetry's modules for logs had private names.
    if not TYPE_CHECKING:
        from opentelemetry._logs import LogRecord, SeverityNumber
        from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
        from opentelemetry.sdk._logs import ReadWriteLogRecord
        from opentelemetry.sdk._logs.export import BatchLogRecordProcessor

# How long a collector may keep the process from ending.
_FAREWELL = 2.0
# A trial's spans come all at once, and a worker may be killed at any time. The SDK's defaults are 2,048 and 5,000.
_QUEUED, _DELAY_MS = 20_000, 100
_SCOPE = InstrumentationScope(SCOPE, __version__)
_EXPORTERS = {"traces": OTLPSpanExporter, "metrics": OTLPMetricExporter, "logs": OTLPLogExporter}
_LOG = logging.getLogger(__name__)


class Exporter:
    """It sets none of OpenTelemetry's globals, which may be those of a program that uses Faultkeep."""

    def __init__(self, wanted: Wanted) -> None:
        own = Resource({"service.name": "faultkeep", "service.version": __version__})
        self._resource = Resource.create().merge(own).merge(OTELResourceDetector().detect())
        self._sampler = TracerProvider(resource=self._resource, shutdown_on_exit=False).sampler
        self._longest = SpanLimits().max_span_attribute_length
        self._endings: list[Callable[[], object]] = []
        self._spans: BatchSpanProcessor | None = None
        self._logs: BatchLogRecordProcessor | None = None
        self._complained: set[str] = set()
        meter: metrics.Meter = metrics.NoOpMeter(SCOPE)
        if "traces" in wanted.signals:
            self._spans = BatchSpanProcessor(OTLPSpanExporter(), *_batching("BSP"))
            self._endings.append(self._spans.shutdown)
        if "logs" in wanted.signals:
            queued, delay = _batching("BLRP")
            self._logs = BatchLogRecordProcessor(OTLPLogExporter(), schedule_delay_millis=delay, max_queue_size=queued)
            self._endings.append(self._logs.shutdown)
        if "metrics" in wanted.signals:
            reader = PeriodicExportingMetricReader(OTLPMetricExporter())
            provider = MeterProvider([reader], self._resource, shutdown_on_exit=False)
            meter = provider.get_meter(SCOPE, __version__)
            self._endings.append(provider.shutdown)
        self.metrics = Metrics(meter)
        for exporter in _EXPORTERS.values():
            logging.getLogger(exporter.__module__).addFilter(self._complain_once)

    def samples(self, run: Trace) -> bool:
        no_parent = trace.set_span_in_context(trace.INVALID_SPAN)
        return self._sampler.should_sample(no_parent, run.id, "run").decision is Decision.RECORD_AND_SAMPLE

    def send(self, run: Trace, spans: Iterable[Span], logs: Iterable[Log] = ()) -> None:
        if self._spans and self.samples(run):
            for span in spans:
                self._spans.on_end(self._span(run, span))
        if self._logs:
            for log in logs:
                self._logs.on_emit(self._log(run, log))

    def close(self) -> None:
        """Send what is left, or give up on it."""
        deadline = time.monotonic() + _FAREWELL
        threads = [threading.Thread(target=ending, daemon=True) for ending in self._endings]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        if not any(thread.is_alive() for thread in threads):
            for exporter in _EXPORTERS.values():
                logging.getLogger(exporter.__module__).removeFilter(self._complain_once)
        elif not self._complained:
            self._complain("telemetry")

    def _complain_once(self, record: logging.LogRecord) -> bool:
        """The SDK would report every attempt, with a URL that may hold a password."""
        signal = next(signal for signal, exporter in _EXPORTERS.items() if exporter.__module__ == record.name)
        if record.levelno >= logging.ERROR and not self._complained & {signal, "telemetry"}:
            self._complain(signal)
        return False

    def _complain(self, what: str) -> None:
        self._complained.add(what)
        _LOG.error("The collector did not take all %s. Check OTEL_EXPORTER_OTLP_ENDPOINT and _HEADERS.", what)

    def _span(self, run: Trace, span: Span) -> ReadableSpan:
        failed = trace.Status(trace.StatusCode.ERROR, span.message or None)
        return ReadableSpan(
            span.name,
            _context(run, span.id),
            _context(run, span.parent) if span.parent else None,
            self._resource_of(span.service),
            self._limited(span.attributes),
            [Event(event.name, self._limited(event.attributes), _nanos(event.time)) for event in span.events],
            kind=trace.SpanKind[span.kind.upper()],
            status=failed if span.attributes.get(ERROR) else trace.Status(),
            start_time=_nanos(span.start),
            end_time=_nanos(max(span.start, span.end)),
            instrumentation_scope=_SCOPE,
        )

    def _log(self, run: Trace, log: Log) -> ReadWriteLogRecord:
        record = LogRecord(
            timestamp=_nanos(log.time),
            context=trace.set_span_in_context(trace.NonRecordingSpan(_context(run, log.span))),
            severity_number=SeverityNumber(log.severity),
            body=log.body or log.name,
            attributes=present(log.attributes),
            event_name=log.name or None,
        )
        return ReadWriteLogRecord(record, self._resource_of(log.service), _SCOPE)

    def _resource_of(self, service: JsonObject) -> Resource:
        if not service:
            return self._resource
        shared = {name: value for name, value in self._resource.attributes.items() if name != "service.version"}
        return Resource(shared | service)

    def _limited(self, attributes: JsonObject) -> BoundedAttributes:
        return BoundedAttributes(attributes=present(attributes), max_value_len=self._longest)


def _batching(prefix: str) -> tuple[int | None, int | None]:
    """The queue's size and delay, or None for the SDK to read the user's."""
    return (
        None if os.environ.get(f"OTEL_{prefix}_MAX_QUEUE_SIZE") else _QUEUED,
        None if os.environ.get(f"OTEL_{prefix}_SCHEDULE_DELAY") else _DELAY_MS,
    )


def _context(run: Trace, span: int) -> trace.SpanContext:
    return trace.SpanContext(run.id, span, is_remote=False, trace_flags=trace.TraceFlags(trace.TraceFlags.SAMPLED))


def _nanos(seconds: float) -> int:
    return round(seconds * 1e6) * 1000
