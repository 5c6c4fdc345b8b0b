"""Exporting spans, logs and metrics to the collector, from background threads."""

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
from faultkeep.stats import usage
from faultkeep.telemetry.schema import ERROR, NAMESPACE, OPERATION, SCOPE, Log, Span, Trace, namespaced, present
from faultkeep.telemetry.settings import ExportSettings
from faultkeep.telemetry.spans import ClosedRun, ClosedTrial, call_attributes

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
_SHUTDOWN_SECONDS = 2.0
# A trial's spans come all at once, and a worker may be killed at any time. The SDK's defaults are 2,048 and 5,000.
_QUEUED, _DELAY_MS = 20_000, 100
_SCOPE = InstrumentationScope(SCOPE, __version__)
_EXPORTERS = {"traces": OTLPSpanExporter, "metrics": OTLPMetricExporter, "logs": OTLPLogExporter}
_LOG = logging.getLogger(__name__)
# The buckets that the conventions give.
_SECONDS = [0.01 * 2**power for power in range(14)]
_TOKENS = [4.0**power for power in range(14)]


class Exporter:
    """It sets none of OpenTelemetry's globals, which may be those of a program that uses Faultkeep."""

    def __init__(self, settings: ExportSettings) -> None:
        own = Resource({"service.name": "faultkeep", "service.version": __version__})
        self._resource = Resource.create().merge(own).merge(OTELResourceDetector().detect())
        self._sampler = TracerProvider(resource=self._resource, shutdown_on_exit=False).sampler
        self._longest = SpanLimits().max_span_attribute_length
        self._shutdowns: list[Callable[[], object]] = []
        self._spans: BatchSpanProcessor | None = None
        self._logs: BatchLogRecordProcessor | None = None
        self._warned: set[str] = set()
        meter: metrics.Meter = metrics.NoOpMeter(SCOPE)
        if "traces" in settings.signals:
            self._spans = BatchSpanProcessor(OTLPSpanExporter(), *_batching("BSP"))
            self._shutdowns.append(self._spans.shutdown)
        if "logs" in settings.signals:
            queued, delay = _batching("BLRP")
            self._logs = BatchLogRecordProcessor(OTLPLogExporter(), schedule_delay_millis=delay, max_queue_size=queued)
            self._shutdowns.append(self._logs.shutdown)
        if "metrics" in settings.signals:
            reader = PeriodicExportingMetricReader(OTLPMetricExporter())
            provider = MeterProvider([reader], self._resource, shutdown_on_exit=False)
            meter = provider.get_meter(SCOPE, __version__)
            self._shutdowns.append(provider.shutdown)
        self.metrics = Metrics(meter)
        for exporter in _EXPORTERS.values():
            logging.getLogger(exporter.__module__).addFilter(self._warn_once)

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
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
        threads = [threading.Thread(target=shutdown, daemon=True) for shutdown in self._shutdowns]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        if not any(thread.is_alive() for thread in threads):
            for exporter in _EXPORTERS.values():
                logging.getLogger(exporter.__module__).removeFilter(self._warn_once)
        elif not self._warned:
            self._warn("telemetry")

    def _warn_once(self, record: logging.LogRecord) -> bool:
        """The SDK would report every attempt, with a URL that may hold a password."""
        signal = next(signal for signal, exporter in _EXPORTERS.items() if exporter.__module__ == record.name)
        if record.levelno >= logging.ERROR and not self._warned & {signal, "telemetry"}:
            self._warn(signal)
        return False

    def _warn(self, what: str) -> None:
        self._warned.add(what)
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


class Metrics:
    """The instruments that finished trials and runs are counted in."""

    def __init__(self, meter: metrics.Meter) -> None:
        self._trials = meter.create_counter(f"{NAMESPACE}trials", "{trial}")
        self._faults = meter.create_counter(f"{NAMESPACE}faults", "{fault}")
        self._checks = meter.create_counter(f"{NAMESPACE}checks", "{check}")
        self._pass_rate = meter.create_gauge(f"{NAMESPACE}pass_rate", "1")
        self._score = meter.create_gauge(f"{NAMESPACE}score", "1")
        self._tokens = meter.create_histogram(
            "gen_ai.client.token.usage", "{token}", explicit_bucket_boundaries_advisory=_TOKENS
        )
        self._step_time, self._trial_time = (
            meter.create_histogram(name, "s", explicit_bucket_boundaries_advisory=_SECONDS)
            for name in ("gen_ai.client.operation.duration", f"{NAMESPACE}trial.duration")
        )

    def count_trial(self, trial: ClosedTrial) -> None:
        client, judgement = Trace.of(trial.input.submission).client, trial.judgement
        common = namespaced(
            client=client, experiment=trial.input.name, scenario=trial.scenario, control=trial.evidence.control
        )

        def tagged(attributes: JsonObject) -> JsonObject:
            return present(common | attributes)

        self._trials.add(1, tagged(namespaced(verdict=judgement.verdict, exposed=judgement.exposed)))
        if (latency := usage.latency(trial.evidence)) is not None:
            self._trial_time.record(latency, tagged({}))
        for check in judgement.checks:
            result = {"gen_ai.evaluation.name": check.kind, "gen_ai.evaluation.score.label": check.verdict}
            self._checks.add(1, tagged(result | namespaced("check", severity=check.severity, layer=check.layer)))
        for step, _ in trial.steps():
            for fault in step.faults:
                self._faults.add(1, tagged(namespaced("fault", kind=fault.kind, fired=not fault.missed)))
            # A tool that shows only in the conversation ran where nobody timed it.
            if OPERATION in (about := call_attributes(step)) and not step.call.unrouted:
                self._step_time.record(step.took, tagged(about))
            if step.tokens and not step.replayed:
                for kind, count in zip(("input", "output"), usage.token_split(step), strict=True):
                    self._tokens.record(count, tagged(about | {"gen_ai.token.type": kind}))

    def count_run(self, run: ClosedRun) -> None:
        outline = run.input.outline
        common = namespaced(client=Trace.of(run.input.submission).client, experiment=outline.name)
        if run.score is not None:
            self._score.set(run.score, common)
        # A search chooses its trials, so their share of passes says nothing of the agent.
        for index, tally in () if outline.search else run.conclusion.progress.scenarios.items():
            if tally.pass_rate is not None:
                scenario = namespaced(scenario=outline.scenarios[index].name)
                self._pass_rate.set(tally.pass_rate, present(common | scenario))
