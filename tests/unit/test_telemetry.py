import json
import re

import pytest
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes
from opentelemetry.semconv._incubating.metrics import gen_ai_metrics

from faultkeep.core.exchange import Request
from faultkeep.evidence.redaction import Masks
from faultkeep.isolation.environment import Environment
from faultkeep.telemetry.agent_spans import AgentContext, AgentSpans
from faultkeep.telemetry.collector import configuration
from faultkeep.telemetry.dialects import tool_aliases
from faultkeep.telemetry.exporter import Exporter
from faultkeep.telemetry.receiver import Listener
from faultkeep.telemetry.schema import Event, Log, Span, Trace, present
from faultkeep.telemetry.settings import ExportSettings
from tests.support.collector import Collector, plain
from tests.support.lab import ROOT

ENDPOINT = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4318"}


def setting(client="command", **changes):
    return AgentContext(Trace("booking-1", 1.5, client), "1", **changes)


def span(id, parent, name, attributes=None, **rest):
    return Span(id, parent, name, id, id + 1, attributes or {}, **rest)


def shape(spans, setting):
    names = {one.id: one.name for one in spans} | {setting.trace.span("1"): "trial"}
    return [(names[one.parent], one.name) for one in spans]


@pytest.mark.parametrize(
    ("variables", "signals"),
    [
        ({}, ""),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": " ", "OTEL_TRACES_EXPORTER": "otlp"}, ""),
        (ENDPOINT, "logs metrics traces"),
        ({**ENDPOINT, "OTEL_SDK_DISABLED": "TRUE"}, ""),
        ({**ENDPOINT, "OTEL_LOGS_EXPORTER": "none", "OTEL_METRICS_EXPORTER": "console, otlp"}, "metrics traces"),
        ({"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "http://127.0.0.1:4318/v1/traces"}, "traces"),
    ],
)
def test_a_signal_is_on_only_if_it_has_an_endpoint(variables, signals):
    assert ExportSettings.of(variables) == ExportSettings(frozenset(signals.split()))


def test_grpc_is_refused_with_the_way_out(caplog):
    assert not ExportSettings.of({**ENDPOINT, "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}).signals
    assert "http/protobuf" in caplog.text


def test_a_run_that_reuses_an_id_has_a_trace_of_its_own():
    assert Trace("nightly", 1, "command").id == Trace("nightly", 1.0, "command").id != Trace("nightly", 2, "command").id


def test_every_gen_ai_name_is_one_of_the_conventions():
    source = "".join(path.read_text() for path in (ROOT / "faultkeep" / "telemetry").glob("*.py"))
    known = {value for module in (gen_ai_attributes, gen_ai_metrics) for value in map(str, vars(module).values())}
    replaced = {"gen_ai.system", "gen_ai.prompt", "gen_ai.usage.prompt_tokens", "gen_ai.usage.completion_tokens"}
    # The package lists no names of events.
    assert set(re.findall(r'"(gen_ai\.[\w.]+)"', source)) - (known - replaced) == {"gen_ai.evaluation.result"}


def test_the_shipped_collector_configuration_is_that_of_the_dialects():
    assert (ROOT / "otel-collector.yaml").read_text() == configuration()


def test_a_clients_inner_spans_go_but_their_tokens_stay():
    codex = setting("codex", served={"hotel": ["book"]})
    sent = [
        span(1, 99, "session_task.turn", {"conversation.id": "c-1"}),
        span(2, 1, "run_turn"),
        span(3, 2, "try_run_sampling_request", {"model": "small", "cwd": "/home/ada"}),
        span(4, 3, "handle_responses", {"gen_ai.usage.input_tokens": "7", "error.type": "_OTHER"}),
        span(5, 4, "mcp__hotelbook", {"codex.tool.phase": "dispatch", "tool_name": "mcp__hotelbook"}),
    ]
    spans = list(AgentSpans(sent, codex).spans())
    agent = "invoke_agent codex"
    assert shape(spans, codex) == [("trial", agent), (agent, "chat small"), (agent, "execute_tool book")]
    assert {name: value for name, value in present(spans[1].attributes).items() if "resilience" not in name} == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "small",
        "gen_ai.usage.input_tokens": 7,
    }


def test_a_client_is_known_by_its_service_and_a_tool_by_its_digest():
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool_aliases("hotel", "book")[-1]}
    sent = [span(1, 0, "any", attributes, service={"service.name": "github-copilot"})]
    assert [one.name for one in AgentSpans(sent, setting(served={"hotel": ["book"]})).spans()] == ["execute_tool book"]


def test_orphans_and_spans_that_are_their_own_ancestors_do_not_break_the_tree():
    sent = [span(1, 1, "itself"), span(2, 77, "orphan"), span(3, 2, "child")]
    assert shape(list(AgentSpans(sent, setting()).spans()), setting()) == [
        ("trial", "itself"),
        ("trial", "orphan"),
        ("orphan", "child"),
    ]
    ring = [span(1, 2, "a"), span(2, 1, "b"), span(3, 1, "ai.toolCall")]
    assert shape(list(AgentSpans(ring, setting("opencode")).spans()), setting()) == [("trial", "execute_tool")]


@pytest.mark.parametrize("content", [False, True])
@pytest.mark.parametrize("client", ["command", "opencode"])
def test_text_leaves_by_no_field_unless_content_is_asked_for(client, content):
    text = "Book it for Ada"
    attributes = {"new.field": "Ada", "gen_ai.request.model": text, "error.type": text, "success": [text]}
    service = {"service.name": text, "process.command_args": [text]}
    events = [Event(text, 1, {}), Event("exception", 1, {"exception.message": text})]
    names = [(1, text), (2, "ai.streamText.doStream")]
    sent = [span(n, 0, name, attributes, events=events, message=text, service=service) for n, name in names]
    joined = AgentSpans(sent, setting(client, content=content))
    logs = [Log(1, name, 1, attributes, 9, text, service) for name in ("tool_result", text, "")]
    assert ("Ada" in repr([*joined.spans()]), "Ada" in repr([*joined.logs(logs)])) == (content, content)


@pytest.fixture
def forwarded(monkeypatch):
    """Sends requests through a listener, and gives their statuses and the collector."""
    with Collector() as collector:

        def forward(*requests, **variables):
            for name, value in (collector.env | variables).items():
                monkeypatch.setenv(name, value)
            exporter = Exporter(ExportSettings(frozenset({"traces", "logs"})))
            listener = Listener(setting(), exporter, lambda work: work())
            statuses = [listener.take(request).status for request in requests]
            listener.forward(Environment(ROOT, Masks(), {}), {})
            exporter.close()
            return statuses, collector

        yield forward


def post(signal, body, kind="application/json"):
    return Request(
        "POST", f"/{signal}", {"content-type": kind}, body if isinstance(body, bytes) else json.dumps(body).encode()
    )


def as_json(**fields):
    one = {"traceId": "ab" * 16, "spanId": "0f" * 8, "name": "work", "startTimeUnixNano": "1000", "kind": 1, **fields}
    return post("traces", {"resourceSpans": [{"scopeSpans": [{"spans": [one]}]}]})


def test_json_spans_and_logs_move_into_the_runs_trace(forwarded):
    attributes = [
        {"key": "event.name", "value": {"stringValue": "retry"}},
        {"key": "attempt", "value": {"intValue": 2}},
    ]
    log = {"spanId": "0f" * 8, "body": {"stringValue": "Ada again"}, "attributes": attributes}
    statuses, collector = forwarded(as_json(), post("logs", {"resourceLogs": [{"scopeLogs": [{"logRecords": [log]}]}]}))
    (one,), (log,), trace = collector.spans(), collector.logs(), setting().trace
    assert statuses == [200, 200]
    assert (one.raw.trace_id, one.raw.parent_span_id) == (trace.id.to_bytes(16), trace.span("1").to_bytes(8))
    assert (log.trace_id, log.span_id) == (one.raw.trace_id, one.raw.span_id) == (log.trace_id, b"\x0f" * 8)
    assert (log.body.string_value, plain(log.attributes)["attempt"]) == ("retry", 2)


def test_bad_exports_are_refused_and_cost_no_good_one(forwarded, caplog):
    bad = [
        post("traces", b"\xff\xff", "application/x-protobuf"),
        post("traces", b"[1"),
        post("traces", b"", "text/plain"),
        post("profiles", {}),
        post("traces", b" " * (2**26 + 1)),
        post("traces", {"resourceSpans": 3}),
    ]
    statuses, collector = forwarded(*bad, as_json())
    assert statuses == [400, 400, 415, 404, 413, 200, 200]
    assert [one.name for one in collector.spans()] == ["work"]
    assert "are not OTLP" in caplog.text


def test_the_sampler_is_obeyed(forwarded):
    assert not forwarded(as_json(), OTEL_TRACES_SAMPLER="always_off")[1].spans()
