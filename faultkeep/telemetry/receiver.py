"""The OTLP endpoint on the gateway that receives an agent's own telemetry."""

import json
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from faultkeep.core.exchange import Reply, Request
from faultkeep.evidence.redaction import Masks
from faultkeep.isolation.environment import Environment
from faultkeep.protocols import telemetry_name
from faultkeep.telemetry.agent_spans import AgentContext, AgentSpans
from faultkeep.telemetry.schema import Event, Log, Span
from faultkeep.telemetry.settings import CONTENT, SIGNALS

if TYPE_CHECKING:
    from faultkeep.telemetry.exporter import Exporter
    from faultkeep.telemetry.otlp import Export

T = TypeVar("T", Span, Event, Log)
OTLP, ENDPOINT = "otlp", "OTEL_EXPORTER_OTLP_ENDPOINT"
_MOST_BYTES = 64 * 2**20
_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_LOG = logging.getLogger(__name__)


class Listener:
    """Holds what one epoch's agent sends, and forwards it if that epoch is the one to end the trial.

    A resumed agent reports all its calls again, so those of a lost epoch would be there twice.
    `later` runs work in the background.
    """

    def __init__(
        self, context: AgentContext, exporter: "Exporter", later: Callable[[Callable[[], None]], None]
    ) -> None:
        self._context, self._exporter, self._later = context, exporter, later
        self._held: list[Export] = []
        self._room = _MOST_BYTES

    def variables(self, gateway: str) -> dict[str, str]:
        """What points an agent at the gateway, over any setting that it would inherit."""
        trace, url = self._context.trace, f"{gateway}/{OTLP}"
        flags = int(self._exporter.samples(trace))
        variables = {
            "TRACEPARENT": f"00-{trace.id:032x}-{trace.span(self._context.label):016x}-{flags:02x}",
            "TRACESTATE": "",
            ENDPOINT: url,
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            # An agent may be stopped at any moment.
            "OTEL_BSP_SCHEDULE_DELAY": "200",
            "OTEL_BLRP_SCHEDULE_DELAY": "200",
            CONTENT: str(self._context.content).lower(),
        }
        for signal in SIGNALS:
            variables[f"OTEL_{signal.upper()}_EXPORTER"] = "none" if signal == "metrics" else "otlp"
            variables[f"OTEL_EXPORTER_OTLP_{signal.upper()}_ENDPOINT"] = f"{url}/v1/{signal}"
            variables[f"OTEL_EXPORTER_OTLP_{signal.upper()}_PROTOCOL"] = "http/protobuf"
        return variables

    def take(self, request: Request) -> Reply:
        """`request.path` is what follows `/v1`. The server has undone any compression. Metrics are dropped."""
        from faultkeep.telemetry.otlp import Export, InvalidOtlp

        signal = request.path.partition("?")[0].strip("/")
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if request.method != "POST" or signal not in SIGNALS:
            return _refusal(404, "POST to /v1/traces, /v1/logs or /v1/metrics")
        if kind not in {_JSON, _PROTOBUF}:
            return _refusal(415, f"send {_PROTOBUF} or {_JSON}")
        if signal != "metrics":
            if len(request.body) > self._room:
                return _refusal(413, f"an agent may send {_MOST_BYTES >> 20} MiB of telemetry in a trial")
            try:
                (export := Export(signal, request.body, kind == _JSON)).check()
            except InvalidOtlp:
                return _refusal(400, f"the body is not OTLP {signal} as {kind}")
            self._room -= len(request.body)
            self._held.append(export)
        return Reply.of(200, b"{}" if kind == _JSON else b"", {"content-type": kind})

    def caught_up(self) -> None:
        """From now on the agent's calls are live."""
        self._context = replace(self._context, caught_up=time.time())

    def forward(self, environment: Environment, served: Mapping[str, Iterable[str]]) -> None:
        """`served` names each MCP server's tools."""
        provider = telemetry_name(environment.values.get("provider", ""))
        context, held, self._held = replace(self._context, provider=provider, served=served), self._held, []
        self._later(lambda: self._send(held, context, environment.masks))

    def _send(self, held: list["Export"], context: AgentContext, masks: Masks) -> None:
        from faultkeep.telemetry.otlp import InvalidOtlp

        spans: list[Span] = []
        logs: list[Log] = []
        for export in held:
            try:
                spans += export.spans() if export.signal == "traces" else ()
                logs += export.logs() if export.signal == "logs" else ()
            except InvalidOtlp:
                _LOG.error("Some %s of %s/%s's agent are not OTLP.", export.signal, context.trace.run, context.label)
        joined = AgentSpans(spans, context)
        self._exporter.send(
            context.trace,
            (_masked(replace(s, events=[_masked(e, masks) for e in s.events]), masks) for s in joined.spans()),
            (_masked(log, masks) for log in joined.logs(logs)),
        )


# Set while an epoch begins, and so for all its tasks, if telemetry is on.
LISTENER = ContextVar[Listener | None]("listener", default=None)


def _masked(one: T, masks: Masks) -> T:
    """Mask secrets, also in `name`, which `Masks` otherwise skips as one of Faultkeep's own fields."""
    return replace(masks.hide(one), name=masks.hide(one.name))


def _refusal(status: int, advice: str) -> Reply:
    return Reply.of(status, json.dumps({"message": f"Faultkeep: {advice}."}).encode())
