"""Runs that export to a loopback collector."""

import json

import pytest

from tests.support.collector import Collector
from tests.support.experiments import booking, program
from tests.support.lab import until

OURS = "resilience.agent."
CHAT = ["    chat test", "      upstream"]
BOOK = ["    execute_tool create_booking", "      upstream"]


def traced(**env):
    agent = {"command": "${python} traced.py", "env": env}
    return program("", agent=agent, model={"script": [{"say": "Done."}]})


@pytest.fixture
def collector():
    with Collector() as collector:
        yield collector


def test_a_run_is_one_trace_with_its_faults_effects_and_checks_and_no_content(lab, collector):
    result = lab.run(booking(), **collector.env)
    run, trial, *steps = [span for span in collector.spans() if span.name != "upstream"]
    assert collector.tree()[2:] == [*CHAT, *BOOK, *CHAT, *BOOK, *CHAT]
    assert (run.name, run.attributes[f"{OURS}verdict"], run.attributes[f"{OURS}pass_rate"]) == (
        "run booking",
        "fail",
        0,
    )
    assert run.attributes[f"{OURS}score"] == trial.attributes[f"{OURS}score"] == result["resilience"]
    checks = trial.events("gen_ai.evaluation.result")
    assert [(check["gen_ai.evaluation.name"], check["gen_ai.evaluation.score.label"]) for check in checks] == [
        (check["kind"], check["verdict"]) for check in result["trials"][0]["checks"]
    ]
    (fault,), (effect,) = steps[1].events(f"{OURS}fault"), steps[1].events(f"{OURS}effect")
    assert (fault[f"{OURS}fault.kind"], effect[f"{OURS}effect.resource"]) == ("lost_reply", "bookings")
    # The agent saw a failure where the tool server saw none.
    assert [span.name for span in collector.spans()[2:] if span.raw.status.code] == ["execute_tool create_booking"]
    assert [(tags[f"{OURS}fault.kind"], p.as_int) for tags, p in collector.points(f"{OURS}faults")] == [
        ("lost_reply", 1)
    ]
    assert [point.as_double for _, point in collector.points(f"{OURS}pass_rate")] == [0]
    tokens = sum(point.sum for _, point in collector.points("gen_ai.client.token.usage"))
    assert tokens == result["trials"][0]["tokens"] > 0
    assert not any(text in collector.everything for text in (b"Ada", b"Done.", b"timed out"))


@pytest.mark.slow
def test_the_agents_own_spans_join_once_across_a_killed_worker(lab, collector):
    env = {**collector.env, "OTEL_EXPORTER_OTLP_HEADERS": "x-key=for-the-collector"}
    worker, halt = lab.worker(**env), lab.signals / "halted"
    run = lab.cli("submit", lab.write(traced(HALT=str(halt)) | lab.signalling)).out.strip()
    until(halt.exists, "the second call")
    worker.process.kill()
    lab.worker(**env)
    (trial,) = lab.cli("wait", run, "--json").json["trials"]
    until(lambda: any(span.name == "run booking" for span in collector.spans()), "the run's span")
    assert [epoch["mode"] for epoch in trial["epochs"]] == ["start", "resume"]
    chat = ["    chat small", "      upstream"]
    assert sorted(collector.tree()[2:]) == sorted([*chat * 3, "    work", *(f"      ask-{n}" for n in (1, 2, 3))])
    assert [span.attributes[f"{OURS}fast_forwarded"] for span in collector.spans("agent")[1::2]] == [True, False]
    assert {headers["x-key"] for _, headers, _ in collector.requests} == {"for-the-collector"}
    assert "OTEL_EXPORTER_OTLP_HEADERS" not in json.loads(trial["answer"])
    assert b"Ada" not in collector.everything


def test_a_service_is_told_its_trials_span_with_each_request(lab, collector):
    http = {"start": "${python} service.py ${port}", "url": "http://127.0.0.1:${port}/trace", "linger": 0}
    (trial,) = lab.run(program("", agent={"http": http}), **collector.env)["trials"]
    span = collector.spans()[1].raw
    assert trial["answer"] == f"00-{span.trace_id.hex()}-{span.span_id.hex()}-01"


@pytest.mark.slow
def test_a_tool_inside_the_agent_lies_between_the_model_calls_around_it(lab, collector):
    lab.run(booking(routed=False), **collector.env)
    assert collector.tree()[2:] == [*CHAT, BOOK[0], *CHAT, BOOK[0], *CHAT]


@pytest.mark.slow
def test_content_goes_out_when_asked_for_but_no_secret(lab, collector):
    asked = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true", "DESK_TOKEN": "hunter2-hunter2"}
    lab.run({**traced(), "task": "Book for Ada with ${env.DESK_TOKEN}."}, **collector.env, **asked)
    assert "Book for Ada" in collector.spans("agent")[0].attributes["q"]
    (message,) = json.loads(collector.spans("faultkeep")[2].attributes["gen_ai.input.messages"])
    assert "Book for Ada" in message["parts"][0]["content"]
    assert b"hunter2" not in collector.everything


@pytest.mark.slow
def test_a_run_ends_though_its_collector_never_answers(lab):
    with Collector(hangs=True) as collector:
        command = lab.start("run", lab.write(traced()), "--json", **collector.env, OTEL_EXPORTER_OTLP_TIMEOUT="3600")
        done = command.finish()
        assert (done.code, bool(collector.requests)) == (0, True)
    assert done.err.count("The collector did not take") == 1


@pytest.mark.slow
def test_with_no_endpoint_the_sdk_is_never_imported(lab):
    experiment = program("import os; print([name for name in os.environ if 'OTLP' in name or name == 'TRACEPARENT'])")
    done = lab.cli("run", lab.write(experiment), "--json", OTEL_SDK_DISABLED="", PYTHONPROFILEIMPORTTIME="1")
    assert done.json["trials"][0]["answer"] == "[]"
    assert "faultkeep.activities.telemetry" in done.err
    assert "opentelemetry" not in done.err
