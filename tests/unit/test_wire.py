import asyncio
import json
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultkeep.core.conversation import ParsedReply, ToolCall
from faultkeep.core.exchange import Call, Reply, Request, each
from faultkeep.core.step import Delivery
from faultkeep.evidence.redaction import Masks
from faultkeep.faults import FAULTS
from faultkeep.faults.context.context_truncation import ContextTruncation
from faultkeep.faults.injection import FaultChain
from faultkeep.faults.replies.bad_tool_call import BadToolCall
from faultkeep.faults.replies.choppy_stream import ChoppyStream
from faultkeep.faults.replies.stream_cut import StreamCut
from faultkeep.faults.replies.stream_quirk import StreamQuirk
from faultkeep.gateway.pipeline import BasicContext
from faultkeep.protocols import protocols, sse, upstream_url
from faultkeep.protocols.history import Edits
from faultkeep.protocols.mcp import Mcp

CAPTURES = {"chat": "chat_completions", "responses": "responses", "messages": "messages"}
WIRES = {name: protocols()[name]() for name in CAPTURES}
arguments = st.dictionaries(st.text(max_size=5), st.integers() | st.text(max_size=20), max_size=3).map(json.dumps)
turns = st.builds(
    lambda text, calls: ParsedReply(
        id="1",
        text=text,
        calls=[ToolCall(f"c{n}", "pay", a) for n, a in enumerate(calls)],
        input_tokens=3,
        output_tokens=4,
    ),
    st.text(max_size=40),
    st.lists(arguments, max_size=3),
)
anything = st.recursive(
    st.none() | st.integers() | st.sampled_from(["text", "message", "tool_use", "function_call", "error"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["choices", "message", "delta", "content", "output", "type", "result", "usage"]), inner
        )
    ),
    max_leaves=8,
)


def capture(name):
    return (Path(__file__).parents[1] / "captures" / f"{CAPTURES[name]}.sse").read_bytes()


@pytest.mark.parametrize("name", WIRES)
@given(turn=turns, stream=st.booleans())
def test_a_reply_reads_back_as_it_was_written(name, turn, stream):
    reply = WIRES[name].reply(turn, {"stream": stream, "stream_options": {"include_usage": True}})
    assert WIRES[name].outcome(200, b"".join(asyncio.run(reply.read()))).replace(id="1") == turn


@pytest.mark.parametrize("name", WIRES)
@given(cuts=st.sets(st.integers(0, 6000)), newline=st.sampled_from([b"\n", b"\r\n"]))
def test_a_local_servers_stream_split_at_any_byte_loses_nothing(name, cuts, newline):
    body = capture(name).replace(b"\n", newline)
    edges = [0, *sorted(cuts), len(body) + 6000]
    chunks = [body[start:end] for start, end in pairwise(edges)]
    events = asyncio.run(Reply(200, events=sse.framed(each(chunks))).read())
    assert b"".join(events) == body
    assert [data for event in events if (data := sse.data(event))] == [d for e in sse.split(body) if (d := sse.data(e))]
    outcome = WIRES[name].outcome(200, body)
    assert (outcome.ok, [(call.name, sorted(call.values)) for call in outcome.calls]) == (
        True,
        [("create_booking", ["guest", "room"])],
    )


@given(value=anything, stream=st.booleans())
def test_a_reply_of_any_shape_is_read_without_an_error(value, stream):
    body = sse.event(value) if stream else json.dumps(value).encode()
    assert all(
        wire.outcome(200, body).status == 200 for wire in (*(protocol() for protocol in protocols().values()), Mcp())
    )


async def faulted(name, body, fault):
    async def forward(_):
        return Reply(200, {"content-type": sse.CONTENT_TYPE}, each(sse.split(body)))

    call = Call("model", "m", WIRES[name], Request("", "", {}, b""), frozenset(WIRES[name].offers(streamed=True)))
    return b"".join(await (await FaultChain({0: fault}, None, "", {}).apply(call, forward)).read())


@pytest.mark.parametrize("edit", [{"kind": "bad_tool_call"}, {"kind": "stream_quirk", "mode": "early_finish"}])
async def test_an_edit_does_not_hide_the_event_that_another_fault_garbled(edit):
    turn = ParsedReply(id="1", calls=(ToolCall("a", "mail", '{"text": "Your parcel has left the depot."}'),))
    whole = b"".join(await WIRES["chat"].reply(turn, {"stream": True}).read())
    garbled = await faulted("chat", whole, FAULTS["garbled_event"]())
    fault = FAULTS[edit["kind"]](**edit)
    assert await faulted("chat", whole, fault) != whole != garbled
    assert await faulted("chat", garbled, fault) == garbled


@pytest.mark.parametrize("name", WIRES)
async def test_a_choppy_stream_is_split_inside_a_character_and_loses_nothing(name):
    turn = ParsedReply(id="1", text="Grüße", input_tokens=3, output_tokens=4)
    call = Call("model", "m", WIRES[name], Request("", "", {}, b""), frozenset())

    async def forward(_):
        return WIRES[name].reply(turn, {"stream": True})

    pieces = await (await ChoppyStream().apply(call, forward, BasicContext(asyncio.Event()))).read()
    assert any(piece.endswith(b"Gr\xc3") for piece in pieces)
    assert WIRES[name].outcome(200, b"".join(pieces)).text == "Grüße"


async def test_a_reused_id_is_that_of_the_latest_call_and_is_made_distinct_for_the_provider():
    def history(*ids):
        calls = ({"role": "assistant", "tool_calls": [{"id": one, "function": {"name": "pay"}}]} for one in ids)
        return Request("POST", "", {}, json.dumps({"messages": [*calls]}).encode())

    wire, real = WIRES["chat"], ParsedReply(calls=[ToolCall("new", "pay", "{}")])
    call = Call("model", "m", wire, history("first", "old"), frozenset())
    saw = BadToolCall(mode="reused_id").change_for(call, real, None)
    assert [one.id for one in saw.calls] == ["old"]
    (edits := Edits()).note_reply(wire.conversation(json.loads(call.request.body)), real, saw)
    then = Call("model", "m", wire, history("first", "old", "old"), frozenset())
    assert len({slot["id"] for slot in wire.call_slots(json.loads(edits.outgoing(then, then, {}).body))}) == 3


async def test_a_quirk_moves_the_pieces_and_the_finish_and_changes_no_content():
    turn = ParsedReply(
        id="1", calls=[ToolCall(name, "pay", '{"payee": "Acme and Sons", "amount": 1}') for name in "ab"]
    )
    body = b"".join(WIRES["chat"].write_stream(turn, {}))

    async def choices(mode):
        laid_out = await faulted("chat", body, StreamQuirk(mode=mode))
        assert WIRES["chat"].outcome(200, laid_out) == WIRES["chat"].outcome(200, body)
        return [data["choices"][0] for data in map(sse.data, sse.split(laid_out)) if data]

    parts = [part for one in await choices("interleaved") for part in one["delta"].get("tool_calls", ())]
    assert [part["index"] for part in parts[:4]] == [0, 1, 0, 1]
    assert [bool(one["delta"]) for one in await choices("early_finish") if one["finish_reason"]] == [True]
    assert [one["finish_reason"] for one in (await choices("repeated_finish"))[-3:]] == [None, *["tool_calls"] * 2]
    assert (await choices("empty_piece"))[-2]["delta"] == {"tool_calls": [{"index": 1, "function": {"arguments": ""}}]}
    parts = [part for one in await choices("characters") for part in one["delta"].get("tool_calls", ())]
    assert [part["function"]["arguments"] for part in parts if part["index"] == 1] == ["", *turn.calls[1].arguments]


@pytest.mark.parametrize(
    ("blocks", "refused"),
    [
        ([], True),
        ([{"type": "text", "text": ""}, {"type": "text", "text": "Sorry."}], True),
        ([{"type": "text", "text": "Sorry."}], False),
        ([{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": ""}], False),
    ],
)
def test_messages_refuses_an_empty_text_block(blocks, refused):
    messages = [{"role": "assistant", "content": blocks}, {"role": "user", "content": "Go on."}]
    assert bool(WIRES["messages"].conversation({"messages": messages}).flaw) == refused


async def cut(name, body, at):
    return WIRES[name].outcome(200, await faulted(name, body, StreamCut(at=at)))


async def test_interleaved_calls_come_whole_under_one_index_and_keep_their_fields():
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}, "novel": "kept"} for name in "ab"]
    parts = [call | {"index": n, "function": call["function"] | {"arguments": "{"}} for n, call in enumerate(calls)]
    parts += [{"index": n, "function": {"arguments": "}"}} for n in range(2)]
    choices = [*({"delta": {"tool_calls": [part]}} for part in parts), {"delta": {}, "finish_reason": "tool_calls"}]
    body = b"".join(sse.event({"choices": [choice]}) for choice in choices)
    fused = await faulted("chat", body, BadToolCall(mode="same_index"))
    deltas = [sse.data(event)["choices"][0]["delta"] for event in sse.split(fused)]
    assert [part for delta in deltas for part in delta.get("tool_calls", ())] == [{"index": 0, **c} for c in calls]
    assert WIRES["chat"].outcome(200, fused) == WIRES["chat"].outcome(200, body)


@pytest.mark.parametrize("name", WIRES)
async def test_a_local_servers_stream_is_cut_inside_its_last_value(name):
    whole, seen = WIRES[name].outcome(200, capture(name)), await cut(name, capture(name), "arguments")
    assert not seen.whole
    assert whole.calls[0].arguments.startswith(seen.calls[0].arguments)
    assert seen.calls[0].arguments.endswith('"room": "1')


@pytest.mark.parametrize(("at", "left"), [("arguments", '{"amount": 12'), ("before_end", '{"amount": 1250}')])
async def test_a_stream_that_brings_all_in_one_event_is_still_cut(at, left):
    call = {"index": 0, "id": "c", "function": {"name": "pay", "arguments": '{"amount": 1250}'}}
    body = (
        sse.event({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}) + b"data: [DONE]\n\n"
    )
    seen = await cut("chat", body, at)
    assert (seen.calls[0].arguments, seen.whole) == (left, False)


@pytest.mark.parametrize(
    ("upstream", "path", "expected"),
    [
        ("http://h", "/v1/messages?beta=true", "http://h/v1/messages?beta=true"),
        ("http://h/v1/", "/v1/responses", "http://h/v1/responses"),
        ("http://h", "/chat/completions", "http://h/v1/chat/completions"),
        ("https://h/v1beta/openai", "/v1/chat/completions", "https://h/v1beta/openai/chat/completions"),
        ("https://v1.example/api?version=2", "/v1/models?x=1", "https://v1.example/api/v1/models?version=2&x=1"),
    ],
)
def test_an_upstream_works_with_or_without_its_version(upstream, path, expected):
    assert upstream_url(upstream, path) == expected


@pytest.mark.parametrize("name", WIRES)
@pytest.mark.parametrize(
    ("settings", "roles"),
    [
        ({}, ["system", "user", "assistant", "tool"]),
        ({"drop": "instructions"}, ["user", "assistant", "tool", "assistant", "tool"]),
    ],
)
def test_a_truncated_context_keeps_each_tool_call_with_its_result(name, settings, roles):
    def turn(call):
        if name == "chat":
            calls = [{"id": call, "function": {"name": "pay", "arguments": "{}"}}]
            return [{"role": "assistant", "tool_calls": calls}, {"role": "tool", "tool_call_id": call, "content": "ok"}]
        if name == "messages":
            use, result = {"type": "tool_use", "id": call, "name": "pay"}, {"type": "tool_result", "tool_use_id": call}
            return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
        return [{"type": kind, "call_id": call} for kind in ("reasoning", "function_call", "function_call_output")]

    wire, items = WIRES[name], [{"role": "user", "content": "Pay."}, *turn("a"), *turn("b")]
    body = {"chat": {}, "messages": {"system": "Be careful."}, "responses": {"instructions": "Be careful."}}[name]
    body = wire.with_items(body, items if body else [{"role": "system", "content": "Be careful."}, *items])
    changed = ContextTruncation(**settings).change(body, wire, None)
    assert [message.role for message in wire.conversation(changed).messages] == roles
    assert wire.items(changed)[-len(turn("b")) :] == turn("b")


@pytest.mark.parametrize("name", WIRES)
@given(before=st.text(max_size=20), after=st.text(max_size=20))
def test_a_secret_that_is_split_between_events_is_masked_and_served_anew(name, before, after):
    wire, old, new = WIRES[name], Masks(), Masks()
    old.add("path", "/trials/first-epoch/folder")
    new.add("path", "/trials/second/folder")

    def turn(path):
        text = before + path + path + after
        return ParsedReply(text=text, calls=[ToolCall("c", "read", json.dumps({"path": text}))])

    stream = b"".join(wire.write_stream(turn("/trials/first-epoch/folder"), {})).decode()
    delivery = Delivery(body=stream)
    events = sse.split(new.reveal(old.hide(wire.recorded(delivery, old.spans).body)).encode())
    pieces = [piece for event in events if (piece := wire.piece(event))]
    meant = turn("/trials/second/folder")
    joined = ["".join(piece.text for piece in pieces if piece.kind == kind) for kind in ("text", "arguments")]
    assert joined == [meant.text, meant.calls[0].arguments]
    assert wire.recorded(delivery, Masks().spans) == delivery


def test_a_call_to_a_tool_in_a_namespace_names_it():
    tools = [{"type": "namespace", "name": "mcp__hotel", "tools": [{"type": "function", "name": "book"}]}]
    wire, turn = WIRES["responses"], ParsedReply(calls=[ToolCall("c", "book", "{}")])
    for request in ({"tools": tools}, {"input": [{"type": "additional_tools", "tools": tools}]}):
        assert wire.conversation(request).tools == ("book",)
        assert wire.write_whole(turn, request)["output"][0]["namespace"] == "mcp__hotel"


def test_a_reply_with_no_usage_costs_its_messages_and_the_tools_that_were_offered():
    body = {"messages": [{"role": "user", "content": "four" * 10}]}
    tool = {"type": "function", "function": {"name": "book", "description": "four" * 1000}}
    bare, equipped = WIRES["chat"].conversation(body), WIRES["chat"].conversation({**body, "tools": [tool]})
    assert (bare.spent(ParsedReply(text="four")), equipped.spent(ParsedReply(text="four"))) == (12, 1028)
    assert equipped.spent(ParsedReply(input_tokens=5, output_tokens=2)) == 7
