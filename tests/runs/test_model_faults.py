"""What the real provider SDKs receive or raise under each fault, on each protocol."""

import json
import re
from contextlib import nullcontext

import anthropic
import httpx
import openai
import pytest

from faultkeep.faults import FAULTS
from tests.support import cloud_sdks
from tests.support.cloud_sdks import shown
from tests.support.fault_table import (
    EDGE_ROWS,
    MEMORY_ROWS,
    MODEL_ROWS,
    MODEL_ROWS_BY_WIRE,
    SCRIPT,
    TASK_ROWS,
    TIMEOUT,
    TOOL_ROWS,
    Raises,
)
from tests.support.lab import Lab
from tests.support.puppet import Puppet

WIRES = pytest.mark.parametrize("wire", ["chat", "responses", "messages"])
ENDINGS = {"tool_calls": "calls", "tool_use": "calls", "stop": "end", "end_turn": "end", "max_tokens": "length"}
ENDINGS |= dict.fromkeys(["content_filter", "content_filtered", "refusal"], "filtered")


def test_every_fault_has_a_row_for_each_of_its_boundaries():
    tables = {"model": MODEL_ROWS, "tool": TOOL_ROWS, "memory": MEMORY_ROWS, "edge": EDGE_ROWS, "task": TASK_ROWS}
    covered = {(row.fault["kind"], name) for name, rows in tables.items() for row in rows.values() if row.fault}
    # These need an agent that holds a dialogue or keeps state. See test_user.py and test_lasting_damage.py.
    covered |= {
        ("user_stop", "tool"),
        ("user_stop", "model"),
        ("noisy_server", "tool"),
        ("unreadable_content", "tool"),
        ("second_message", "tool"),
        ("second_message", "model"),
        ("another_user", "tool"),
        ("another_user", "model"),
    }
    covered |= {(kind, "task") for kind in ("approval_resume", "approval_denied", "task_retry", "listing_error")}
    covered.add(("response_expired", "model"))
    assert covered == {(kind, boundary) for kind, fault in FAULTS.items() for boundary in fault.boundaries}


@pytest.fixture(scope="module")
def env(tmp_path_factory, temporal):
    faults = [
        {**row.fault, "when": {"model": name, "times": "always"}} for name, row in MODEL_ROWS.items() if row.fault
    ]
    faults.append({"kind": "stream_stall", "keep_alive": "50ms", "when": {"model": "pings", "times": "always"}})
    faults.append({"kind": "response_expired", "when": {"model": "forgets", "times": "always"}})
    with Lab(tmp_path_factory.mktemp("models"), TEMPORAL_ADDRESS=temporal) as lab:
        puppet = Puppet(lab, routed=False, model={"script": SCRIPT}, faults=faults)
        yield puppet.env
        puppet.finish()


def client(env, wire, timeout=30):
    if wire == "messages":
        return anthropic.Anthropic(base_url=env["ANTHROPIC_BASE_URL"], api_key="k", max_retries=0, timeout=timeout)
    return openai.OpenAI(base_url=env["OPENAI_BASE_URL"], api_key="k", max_retries=0, timeout=timeout)


def turns(ask):
    return [("user", "One."), ("assistant", "Yes."), ("user", "Two."), ("assistant", "Yes."), ("user", ask)]


def create(sdk, wire, model, ask="Pay.", **options):
    messages = [{"role": role, "content": text} for role, text in turns(ask)]
    if wire == "chat":
        return sdk.chat.completions.create(model=model, messages=messages, **options)
    if wire == "responses":
        return sdk.responses.create(model=model, input=messages, **options)
    return sdk.messages.create(model=model, messages=messages, max_tokens=10, **options)


def responses_ending(response):
    called = any(item.type == "function_call" for item in response.output)
    if response.status == "incomplete":
        return {"max_output_tokens": "length", "content_filter": "filtered"}[response.incomplete_details.reason]
    return "calls" if called else "end"


def read_whole(wire, reply):
    if wire == "chat":
        message = reply.choices[0].message
        calls = [[call.id, call.function.name, call.function.arguments] for call in message.tool_calls or ()]
        return shown(getattr(message, "reasoning_content", ""), message.content), calls, reply.choices[0].finish_reason
    if wire == "responses":
        calls = [[item.call_id, item.name, item.arguments] for item in reply.output if item.type == "function_call"]
        thought = "".join(part.text for item in reply.output if item.type == "reasoning" for part in item.summary)
        return shown(thought, reply.output_text), calls, responses_ending(reply)
    calls = [[block.id, block.name, json.dumps(block.input)] for block in reply.content if block.type == "tool_use"]
    thought, text = ("".join(getattr(block, key, "") for block in reply.content) for key in ("thinking", "text"))
    return shown(thought, text), calls, reply.stop_reason


def read_stream(wire, stream):
    thought, text, calls, ending = "", "", [], None
    for event in stream:
        kind, delta = getattr(event, "type", "chat"), getattr(event, "delta", None)
        if kind == "chat":
            delta, ending = event.choices[0].delta, event.choices[0].finish_reason
            text += delta.content or ""
            thought += getattr(delta, "reasoning_content", "")
            for part in delta.tool_calls or ():
                calls += [[part.id, part.function.name, ""]] * (part.index == len(calls))
                calls[part.index][2] += part.function.arguments
        elif kind == "response.output_item.added" and event.item.type == "function_call":
            calls.append([event.item.call_id, event.item.name, ""])
        elif kind == "content_block_start" and event.content_block.type == "tool_use":
            calls.append([event.content_block.id, event.content_block.name, ""])
        elif kind == "response.function_call_arguments.delta" or hasattr(delta, "partial_json"):
            calls[-1][2] += getattr(delta, "partial_json", delta)
        elif kind == "response.reasoning_summary_text.delta" or hasattr(delta, "thinking"):
            thought += getattr(delta, "thinking", delta)
        elif kind == "response.output_text.delta" or hasattr(delta, "text"):
            text += getattr(delta, "text", delta)
        elif kind in {"response.completed", "response.incomplete", "message_delta"}:
            ending = delta.stop_reason if delta else responses_ending(event.response)
        elif kind == "error":
            raise RuntimeError(event.message)
    return shown(thought, text), calls, ending


def received(env, wire, name, row):
    if wire in cloud_sdks.WIRES:
        text, calls, ending, model = cloud_sdks.ask(
            env, wire, name, turns(row.ask), row.stream, 0.5 if row.gets is TIMEOUT else 30
        )
    else:
        with client(env, wire, 1 if row.gets is TIMEOUT else 30) as sdk:
            reply = create(sdk, wire, name, row.ask, stream=row.stream)
            text, calls, ending = (read_stream if row.stream else read_whole)(wire, reply)
        model = None if row.stream else reply.model
    if model not in {name, None}:
        text = f"[{model}] {text}"
    ids = [call[0] for call in calls]
    oddities = [["no id"] if not one else ["same id"] * (one in ids[:index]) for index, one in enumerate(ids)]
    return text, [(*call[1:], *odd) for call, odd in zip(calls, oddities, strict=True)], ENDINGS.get(ending, ending)


@pytest.mark.parametrize("wire", ["chat", "responses", "messages", *cloud_sdks.WIRES])
@pytest.mark.parametrize("name", MODEL_ROWS)
def test_the_client_gets_what_the_table_says(env, wire, name):
    row = MODEL_ROWS[name]
    expected = MODEL_ROWS_BY_WIRE.get(wire, {}).get(name, row.gets)
    expected = expected[wire] if isinstance(expected, dict) else expected
    if not isinstance(expected, Raises):
        assert received(env, wire, name, row) == expected
        return
    with pytest.raises(Exception) as raised:
        received(env, wire, name, row)
    response = getattr(raised.value, "response", None)
    headers = (
        response.get("ResponseMetadata", {}).get("HTTPHeaders", {})
        if isinstance(response, dict)
        else getattr(response, "headers", {})
    )
    assert re.search(expected.pattern, f"{raised.typename}: {raised.value} retry-after={headers.get('retry-after')}")


@WIRES
def test_the_scripted_model_gives_replies_that_the_sdks_own_types_accept(env, wire):
    with client(env, wire) as sdk:
        reply = create(sdk, wire, "healthy", "Think.")
    assert "Fine." in type(reply).model_validate(reply.to_dict()).to_json()


@WIRES
def test_an_error_has_the_providers_own_shape(env, wire):
    with client(env, wire) as sdk, pytest.raises((openai.BadRequestError, anthropic.BadRequestError)) as raised:
        create(sdk, wire, "overflow")
    body = raised.value.response.json()
    shape = ("error", None) if wire == "messages" else (None, "context_length_exceeded")
    assert ((body.get("type"), body["error"].get("code")), body["error"]["type"]) == (shape, "invalid_request_error")


def test_only_a_request_that_names_a_stored_reply_is_told_that_it_has_expired(env):
    with client(env, "responses") as sdk:
        stored = create(sdk, "responses", "forgets").id
        with pytest.raises(openai.BadRequestError, match=stored) as raised:
            create(sdk, "responses", "forgets", previous_response_id=stored)
    assert (raised.value.code, raised.value.param) == ("previous_response_not_found", "previous_response_id")


def test_an_overflow_in_a_stream_has_the_status_200_and_the_providers_code(env):
    for wire in ("chat", "responses"):
        with client(env, wire) as sdk:
            stream = create(sdk, wire, "overflow_in_stream", stream=True)
            with pytest.raises(openai.APIError) as raised:
                list(stream)
        assert (stream.response.status_code, raised.value.code) == (200, "context_length_exceeded")


@pytest.mark.parametrize(("model", "refused"), [("healthy", False), ("cut_reasoning", True)])
def test_the_scripted_model_refuses_the_thinking_that_an_sdk_kept_only_if_it_was_cut(env, model, refused):
    first = {"role": "user", "content": "Think."}
    with client(env, "messages") as sdk:
        with sdk.messages.stream(model=model, messages=[first], max_tokens=10) as stream:
            stream.until_done()
            kept = {"role": "assistant", "content": [stream.current_message_snapshot.content[0].to_dict()]}
        with pytest.raises(anthropic.BadRequestError, match="cut off") if refused else nullcontext():
            sdk.messages.create(model="healthy", messages=[first, kept, first], max_tokens=10)


@pytest.mark.parametrize(("path", "ping"), [("chat/completions", ": keep-alive"), ("messages", "event: ping")])
def test_a_stalled_stream_can_keep_its_connection_alive(env, path, ping):
    request, pings = {"model": "pings", "stream": True, "messages": [{"role": "user", "content": "Pay."}]}, 0
    with httpx.stream("POST", f"{env['OPENAI_BASE_URL']}/{path}", json=request, timeout=30) as response:
        for line in response.iter_lines():
            if (pings := pings + (line == ping)) == 3:
                break
    assert pings == 3


def test_the_scripted_model_rejects_a_tool_call_with_no_result(env):
    call = {"id": "call_1", "type": "function", "function": {"name": "pay", "arguments": "{}"}}
    messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "user", "content": "Well?"}]
    with client(env, "chat") as sdk, pytest.raises(openai.BadRequestError, match="no result: call_1"):
        sdk.chat.completions.create(model="healthy", messages=messages)
