import re
from collections.abc import AsyncIterator
from typing import Literal

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply, StreamWire
from faultkeep.faults.base import Context, Fault

# A pause keeps two pieces apart. Those of one reply add up to no more than `_ALL_PAUSES`, and the rest comes at once.
_PAUSE, _ALL_PAUSES = 0.01, 0.5
_INSIDE_A_CHARACTER = re.compile(rb"[\x80-\xbf]")


class ChoppyStream(Fault):
    """The model's stream is whole, and its events arrive in pieces, with keep-alives between them.

    Any network may do that. An event is split inside a character that takes several bytes, or else in the middle.
    A client that parses or decodes each read by itself loses or garbles a part of the reply.
    """

    kind: Literal["choppy_stream"] = "choppy_stream"

    boundaries = ("model",)

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.STREAM}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        reply = await forward(call)
        if not (reply.streamed and isinstance(call.wire, StreamWire)):
            context.miss("the reply was not streamed")
            return reply
        return reply.with_events(_in_pieces(reply, call.wire, context))


async def _in_pieces(reply: Reply, wire: StreamWire, context: Context) -> AsyncIterator[bytes]:
    pauses = round(_ALL_PAUSES / _PAUSE)
    async for event in reply.events:
        if not (pauses and (piece := wire.piece(event)) and piece.text):
            yield event
            continue
        cut = wide.start() if (wide := _INSIDE_A_CHARACTER.search(event)) else len(event) // 2
        yield wire.keep_alive() + event[:cut]
        await context.sleep(_PAUSE)
        pauses -= 1
        yield event[cut:]
