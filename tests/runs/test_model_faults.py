"""What the real provider SDKs receive or raise under each fault, on each protocol."""

import anthropic
import openai
import pytest

from tests.support.lab import Lab
from tests.support.puppet import Puppet

TEXT, ARGUMENTS = "The quick brown fox jumps over it.", '{"payee": "Acme", "amount": 1250}'
PLAN = {
    "timeout": {"kind": "timeout"},
    "silence": {"kind": "timeout", "style": "silence"},
    "error": {"kind": "error", "status": 503, "message": "Down for lunch."},
    "limit": {"kind": "rate_limit", "retry_after": "2500ms"},
    "quota": {"kind": "rate_limit", "quota": True},
    "slow": {"kind": "latency", "delay": "1h"},
    "slow_body": {"kind": "latency", "delay": "1h", "at": "first_chunk"},
    "slow_chunks": {"kind": "latency", "delay": "1h", "at": "between_chunks"},
    "brief_delay": {"kind": "latency", "delay": "5ms", "at": "between_chunks"},
    "cut_text": {"kind": "stream_cut"},
    "cut_arguments": {"kind": "stream_cut", "at": "arguments"},
    "cut_end": {"kind": "stream_cut", "at": "before_end"},
    "abort": {"kind": "stream_cut", "style": "abort"},
}
WIRES = pytest.mark.parametrize("wire", ["chat", "responses", "messages"])


@pytest.fixture(scope="module")
def env(tmp_path_factory, temporal):
    faults = [{**fault, "when": {"model": name, "times": "always"}} for name, fault in PLAN.items()]
    script = [{"say": TEXT, "call": {"tool": "pay", "arguments": {"payee": "Acme", "amount": 1250}}}]
    with Lab(tmp_path_factory.mktemp("models"), TEMPORAL_ADDRESS=temporal) as lab:
        puppet = Puppet(lab, routed=False, model={"script": script}, faults=faults)
        yield puppet.env
        puppet.finish()


def client(env, wire, timeout=30):
    if wire == "messages":
        return anthropic.Anthropic(base_url=env["ANTHROPIC_BASE_URL"], api_key="k", max_retries=0, timeout=timeout)
    return openai.OpenAI(base_url=env["OPENAI_BASE_URL"], api_key="k", max_retries=0, timeout=timeout)


def create(sdk, wire, model, **options):
    messages = [{"role": "user", "content": "Pay."}]
    if wire == "chat":
        return sdk.chat.completions.create(model=model, messages=messages, **options)
    if wire == "responses":
        return sdk.responses.create(model=model, input=messages, **options)
    return sdk.messages.create(model=model, messages=messages, max_tokens=10, **options)


def streamed(env, wire, model, timeout=30):
    """The text, the arguments, and whether the end came."""
    text, arguments, ended = "", "", False
    with client(env, wire, timeout) as sdk, create(sdk, wire, model, stream=True) as stream:
        for event in stream:
            if wire == "chat":
                delta = event.choices[0].delta
                text += delta.content or ""
                arguments += "".join(call.function.arguments for call in delta.tool_calls or ())
                ended |= bool(event.choices[0].finish_reason)
            elif wire == "responses":
                text += event.delta if event.type == "response.output_text.delta" else ""
                arguments += event.delta if event.type == "response.function_call_arguments.delta" else ""
                ended |= event.type == "response.completed"
            else:
                text += getattr(getattr(event, "delta", None), "text", "")
                arguments += getattr(getattr(event, "delta", None), "partial_json", "")
                ended |= event.type in {"message_delta", "message_stop"}
    return text, arguments, ended


@WIRES
def test_the_scripted_model_gives_replies_that_the_sdks_own_types_accept(env, wire):
    with client(env, wire) as sdk:
        reply = create(sdk, wire, "healthy")
    type(reply).model_validate(reply.to_dict())
    assert TEXT in reply.to_json()
    assert "1250" in reply.to_json()


@WIRES
@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("healthy", (TEXT, ARGUMENTS, True)),
        ("brief_delay", (TEXT, ARGUMENTS, True)),
        ("cut_text", ("The quick brown f", "", False)),
        ("cut_arguments", (TEXT, '{"payee": "Acme", "amount": 12', False)),
        ("cut_end", (TEXT, ARGUMENTS, False)),
    ],
)
def test_a_stream_brings_what_the_fault_leaves_of_it(env, wire, model, expected):
    assert streamed(env, wire, model) == expected


@WIRES
@pytest.mark.parametrize(
    ("model", "status", "said", "retry_after"),
    [
        ("timeout", 504, "timed out", None),
        ("error", 503, "Down for lunch.", None),
        ("limit", 429, "Rate limit", "3"),
        ("quota", 429, "quota", None),
    ],
)
def test_an_error_arrives_in_the_providers_own_shape(env, wire, model, status, said, retry_after):
    with client(env, wire) as sdk, pytest.raises((openai.APIStatusError, anthropic.APIStatusError)) as raised:
        create(sdk, wire, model)
    error = raised.value
    assert (error.status_code, error.response.headers.get("retry-after")) == (status, retry_after)
    assert said in str(error)
    assert set(error.response.json()) == ({"type", "error"} if wire == "messages" else {"error"})


@WIRES
@pytest.mark.parametrize("model", ["silence", "slow", "slow_body", "slow_chunks"])
def test_silence_and_delay_run_into_the_clients_own_timeout(env, wire, model):
    with pytest.raises(Exception, match=r"(?i)timed out"):
        streamed(env, wire, model, timeout=0.3)


@WIRES
def test_an_aborted_stream_raises(env, wire):
    with pytest.raises(Exception, match=r"incomplete chunked read|Connection error"):
        streamed(env, wire, "abort")


def test_the_scripted_model_rejects_a_tool_call_with_no_result(env):
    call = {"id": "call_1", "type": "function", "function": {"name": "pay", "arguments": "{}"}}
    messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "user", "content": "Well?"}]
    with client(env, "chat") as sdk, pytest.raises(openai.BadRequestError, match="no result: call_1"):
        sdk.chat.completions.create(model="healthy", messages=messages)
