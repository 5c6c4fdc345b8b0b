from typing import Literal

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply
from faultkeep.faults.base import Context, Fault
from faultkeep.faults.replies.cuts import cut_at
from faultkeep.protocols import sse
from faultkeep.protocols.model import ModelProtocol


class GarbledEvent(Fault):
    """One event of the model's stream is not valid JSON, and the rest follows as if nothing had happened.

    It is an event inside a tool call's last value, or else halfway through the text. A client that skips what it cannot
    read is left with a reply that looks whole, and lacks a piece. Bedrock's binary events are passed over, and so
    is Responses, whose last event has the whole reply again.
    """

    kind: Literal["garbled_event"] = "garbled_event"

    boundaries = ("model",)

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.STREAM}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        reply, wire = await forward(call), call.wire
        events = await reply.read()
        kept = None
        if events and sse.is_stream(events[0]) and isinstance(wire, ModelProtocol) and not wire.stateful:
            kept = cut_at("arguments", wire, events) or cut_at("text", wire, events)
        if kept:
            events[len(kept) - 1] = events[len(kept) - 1].rpartition(b"}")[0] + b"\n\n"
        else:
            context.miss("the reply had no text or call that such an event would lose")
        return reply.with_events(events)
