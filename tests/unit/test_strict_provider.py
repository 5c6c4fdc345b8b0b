"""Every fault on a model call, in every protocol, against a provider that refuses what the real ones refuse."""

import json
from collections import Counter

import pytest

from faultkeep.core.conversation import ParsedReply, result_keys
from faultkeep.core.exchange import Call, Reply, Request, each
from faultkeep.core.settings import of_kind
from faultkeep.faults import FAULTS
from faultkeep.faults.injection import FaultChain
from faultkeep.protocols import protocol_for, sse
from faultkeep.protocols.history import Edits
from tests.programs.polyglot import DIALECTS, converse, events, look
from tests.support.fault_table import MODEL_ROWS
from tests.support.strict_provider import StrictProvider

# The strict provider does not speak Bedrock's binary streams.
WAYS = [
    (name, stream) for name in DIALECTS for stream in (False, True) if not (stream and "AWS" in DIALECTS[name].base)
]
SETTINGS = [
    *(row.fault for row in MODEL_ROWS.values() if row.fault),
    *({"kind": "memory_corruption", "mode": mode} for mode in ("reordered", "aged", "garbled", "decaying")),
    *({"kind": "handoff_corruption", "mode": mode} for mode in ("corrupt", "drop")),
    {"kind": "context_truncation", "drop": "instructions"},
    {"kind": "context_truncation", "keep": 2},
    {"kind": "response_expired"},
]
# The calls that a fault hits: each of the first four alone, and all from the second on.
MOMENTS = [*({number} for number in range(4)), range(1, 20)]


class Step:
    tokens = 1

    async def sleep(self, seconds):
        return False


async def play(name, stream, fault=None, hits=(), *, tell=None, repair=True):
    """Returns the provider, and each reply that a fault changed as the agent got it."""
    provider, edits, told, shown, firings = StrictProvider(), Edits(), {}, [], Counter()
    agent, reply = converse(DIALECTS[name](stream), "Book room 12.", {"look": look, "book": lambda: "Booked 12."}), None
    for number in range(-(name == "Stored"), 20):
        try:
            path, body = agent.send(reply)
        except StopIteration:
            return provider, shown
        request, real = Request("POST", path, {}, json.dumps(body).encode()), []
        if (wire := protocol_for(request)) is None:
            reply = provider.answer(path, body)[2]
            continue
        asked, conversation = (
            Call("model", "m", wire, request, frozenset(wire.offers(streamed=stream))),
            wire.conversation(body),
        )
        if tell and number in hits:
            told.update(dict.fromkeys(filter(None, result_keys(conversation.messages)[-1:]), tell))

        async def forward(call, asked=asked, real=real):
            sent = edits.outgoing(asked, call, told) if repair else call.request
            status, kind, raw = provider.answer(sent.path, json.loads(sent.body))
            real.append(call.wire.outcome(status, raw))
            return Reply(status, {"content-type": kind}, each(sse.split(raw) if "stream" in kind else [raw]))

        chain = FaultChain({0: fault} if fault and number in hits else {}, Step(), "", firings)
        answer = await chain.apply(asked, forward)
        reply = b"".join(await answer.read())
        saw = wire.outcome(answer.status, reply)
        assert not chain.error
        edits.note_reply(conversation, real[-1] if real else None, saw)
        if any(not one.missed for one in chain.injections(saw, received=True)):
            firings[0] += 1
            shown.append(reply)
    raise AssertionError("the agent did not end")


def fault(**settings):
    return of_kind(settings, FAULTS, "fault")


def test_every_fault_that_reaches_a_model_call_is_tried():
    wanted = {kind for kind, one in FAULTS.items() if {"model", "edge"} & {*one.boundaries}}
    # What the user does meanwhile changes no request and no reply.
    assert wanted - {"user_stop", "second_message", "another_user"} == {settings["kind"] for settings in SETTINGS}


@pytest.mark.parametrize(("name", "stream"), WAYS)
async def test_no_fault_makes_the_provider_refuse_a_sturdy_agent(name, stream):
    refused, fired = [], set()
    for settings in SETTINGS:
        for hits in MOMENTS:
            provider, shown = await play(name, stream, fault(**settings), hits)
            refused += [(settings, hits, why) for why in provider.refusals[:1]]
            fired |= {settings["kind"]} if shown else set()
    assert refused == []
    assert {"bad_tool_call", "clarification", "truncated_output", "context_truncation", "prompt_injection"} <= fired


@pytest.mark.parametrize(("name", "stream"), WAYS)
@pytest.mark.parametrize("error", [False, True])
async def test_a_changed_result_reaches_the_provider_and_costs_no_reasoning(name, stream, error):
    plain, _ = await play(name, stream)
    provider, _ = await play(name, stream, hits={1}, tell=ParsedReply(text="Nothing here.", error=error))
    sent = json.dumps(provider.requests)
    assert (provider.refusals, "Nothing here." in sent, "Free from" in sent) == ([], True, False)
    assert sent.count("ignature") == json.dumps(plain.requests).count("ignature")


@pytest.mark.parametrize(("name", "stream"), WAYS)
@pytest.mark.parametrize(("settings", "hit"), [({"kind": "bad_tool_call"}, 0), ({"kind": "degraded_output"}, 2)])
async def test_an_edited_reply_keeps_its_signatures_and_unknown_fields(name, stream, settings, hit):
    _, (reply,) = await play(name, stream, fault(**settings), {hit})
    assert b'"novel": "kept"' in reply
    assert b"sign" in reply or (name, hit) == ("Chat", 2)


@pytest.mark.parametrize("name", ["Messages", "Responses"])
async def test_reasoning_that_is_kept_after_a_cut_is_a_flaw_and_the_provider_refuses_it(name):
    provider, (reply,) = await play(name, True, fault(kind="stream_cut", at="reasoning"), {0})
    (begun,) = [one[key] for one in events(reply) for key in ("content_block", "item") if key in one]
    dialect = DIALECTS[name](True)
    dialect.user("Book room 12.")
    dialect.items.append({"role": "assistant", "content": [begun]} if name == "Messages" else begun)
    dialect.user("Go on.")
    wire = protocol_for(Request("POST", dialect.path, {}, b""))
    assert {wire.conversation(body).flaw for body in provider.requests} == {""}
    assert "cut off" in wire.conversation(dialect.request()).flaw
    assert provider.answer(dialect.path, dialect.request())[0] == 400


@pytest.mark.parametrize(
    ("name", "settings", "why"),
    [
        ("Messages", {"kind": "prompt_injection"}, "bound to another conversation"),
        ("Converse", {"kind": "context_truncation"}, "bound to another conversation"),
        ("Chat", {"kind": "bad_tool_call", "mode": "duplicate_id"}, "used twice"),
        ("Chained", {"kind": "clarification"}, "no result for"),
        ("Stored", {"kind": "bad_tool_call", "mode": "repeated"}, "follows no such call"),
    ],
)
async def test_the_provider_does_refuse_an_edit_that_is_left_as_it_is(name, settings, why):
    provider, _ = await play(name, False, fault(**settings), {1}, repair=False)
    assert why in provider.refusals[0]
