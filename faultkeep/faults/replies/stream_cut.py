import re
from dataclasses import replace
from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Ability, Call, Forward, Piece, Reply, StreamWire
from faultkeep.faults.base import Context, Fault

_SCALAR = re.compile(r'"(?:[^"\\]|\\.)*"(?P<key>\s*:)?|[-+.\w]+')


class StreamCut(Fault):
    """The model's stream stops early.

    In `arguments` it stops inside the last value, so `"amount": 1250` arrives as `"amount": 12`.
    A reply that has nothing of the kind to cut is passed over. To find its place the fault reads
    the whole reply first, so the part that is sent arrives at once.
    """

    kind: Literal["stream_cut"] = "stream_cut"
    at: Literal["text", "arguments", "before_end"] = Field(
        "text", description="Halfway through the text, inside a tool call's arguments, or just before the end."
    )
    style: Literal["clean", "abort"] = Field("clean", description="End the response properly, or drop the connection.")

    boundaries = ("model",)

    def needs(self) -> set[Ability]:
        return {Ability.STREAM}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        reply = await forward(call)
        events = await reply.read()
        kept = self._cut(call.wire, events) if reply.streamed and isinstance(call.wire, StreamWire) else None
        if kept is None:
            context.miss(f"the reply had no streamed {'end' if self.at == 'before_end' else self.at} to cut")
            return reply.with_events(events)
        return replace(reply.with_events(kept), ending="complete" if self.style == "clean" else "abort")

    def _cut(self, wire: StreamWire, events: list[bytes]) -> list[bytes] | None:
        pieces = {index: piece for index, event in enumerate(events) if (piece := wire.piece(event))}
        if self.at == "before_end":
            return _before_end(wire, events, pieces)
        parts = {index: piece for index, piece in pieces.items() if piece.kind == self.at and piece.text}
        if parts and self.at == "arguments":
            parts = {index: piece for index, piece in parts.items() if piece.key == parts[max(parts)].key}
        whole = "".join(piece.text for piece in parts.values())
        keep = _inside_last_value(whole) if self.at == "arguments" else len(whole) // 2
        for index, piece in parts.items():
            if keep <= len(piece.text):
                return [*events[:index], wire.shorten(events[index], keep)]
            keep -= len(piece.text)
        return None


def _before_end(wire: StreamWire, events: list[bytes], pieces: dict[int, Piece]) -> list[bytes] | None:
    if ends := [index for index, piece in pieces.items() if piece.kind == "end"]:
        return events[: ends[0]]
    if not pieces:
        return None
    # Some servers put the end in the same event as the last piece.
    last = max(pieces)
    return [*events[:last], wire.shorten(events[last], len(pieces[last].text))]


def _inside_last_value(arguments: str) -> int:
    values = [match for match in _SCALAR.finditer(arguments) if not match["key"]]
    if not values:
        return len(arguments) // 2
    return values[-1].start() + len(values[-1][0]) // 2
