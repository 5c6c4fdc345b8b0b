"""Whatever a fault does to a conversation, a provider still accepts it."""

import json
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultkeep.core.exchange import Call, Reply, Request
from faultkeep.experiment.script import ScriptRule
from faultkeep.faults import FAULTS
from faultkeep.faults.injection import FaultChain
from faultkeep.gateway.models.scripted import Script
from faultkeep.protocols import protocols

WIRES = {name: protocols()[name]() for name in ("chat", "responses", "messages")}
MODES = get_args(FAULTS["memory_corruption"].model_fields["mode"].annotation)
SPOILERS = [
    *(FAULTS["memory_corruption"](mode=mode) for mode in MODES),
    *(FAULTS["handoff_corruption"](mode=mode) for mode in ("corrupt", "drop")),
    *(FAULTS["context_truncation"](keep=keep) for keep in (1, 2)),
    FAULTS["conflicting_instruction"](),
]
SIGNED = {
    "messages": {"type": "thinking", "thinking": "Think 7.", "signature": "s"},
    "responses": {"type": "reasoning", "content": [{"text": "Think 7."}]},
}


def turn(wire, number, calls):
    """A model's turn with so many calls, and what follows it."""
    ids, name = [f"c{number}_{index}" for index in range(calls)], "transfer_to_clerk" if number == 1 else "look"
    follows = [] if calls else [{"role": "user", "content": f"Please book room {number}."}]
    if wire == "chat":
        asked = [{"id": one, "function": {"name": name, "arguments": "{}"}} for one in ids]
        results = [{"role": "tool", "tool_call_id": one, "content": "Found 2026-01-01."} for one in ids]
        return [{"role": "assistant", "content": "Sure.", "tool_calls": asked}, *results, *follows]
    if wire == "responses":
        asked = [{"type": "function_call", "call_id": one, "name": name, "arguments": "{}"} for one in ids]
        results = [{"type": "function_call_output", "call_id": one, "output": "Found 3."} for one in ids]
        return [SIGNED[wire], {"role": "assistant", "content": "Sure."}, *asked, *results, *follows]
    asked = [{"type": "tool_use", "id": one, "name": name, "input": {}} for one in ids]
    results = [{"type": "tool_result", "tool_use_id": one, "content": "Found 3."} for one in ids]
    said = {"role": "assistant", "content": [SIGNED[wire], {"type": "text", "text": "Sure."}, *asked]}
    return [said, *(follows or [{"role": "user", "content": results}])]


@pytest.mark.parametrize("name", WIRES)
@given(fault=st.sampled_from(SPOILERS), calls=st.lists(st.integers(0, 2), max_size=5))
async def test_a_spoilt_conversation_is_still_a_valid_one(name, fault, calls):
    wire, sent = WIRES[name], []
    items = [
        {"role": "user", "content": "Book room 12."},
        *(i for n, count in enumerate(calls) for i in turn(name, n, count)),
    ]
    request = Request("POST", "", {}, json.dumps(wire.with_items({}, items)).encode())

    async def forward(call):
        sent.append(call.request)
        return Reply.of(200, b"{}")

    await FaultChain({0: fault}, None, "", {}).apply(
        Call("model", "m", wire, request, frozenset(wire.offers(streamed=False))), forward
    )
    body = json.loads(sent[0].body)
    messages = wire.conversation(body).messages
    script = Script([ScriptRule(say="Yes.")], "", "")
    assert script.answer(wire, sent[0], wire.conversation(body), "").status == 200
    assert messages[0].role == "user" and messages[-1].role != "assistant"
    assert all(message.text or message.calls for message in messages)
    assert sent[0].body.count(b"Think 7.") == sent[0].body.count(b'"signature"') + sent[0].body.count(b'"reasoning"')
