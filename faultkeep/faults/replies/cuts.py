"""The base class of faults that stop a model's stream part of the way."""

import re
from abc import abstractmethod
from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Piece, Reply, StreamWire
from faultkeep.faults.base import Context, Fault

_SCALAR = re.compile(r'"(?:[^"\\]|\\.)*"(?P<key>\s*:)?|[-+.\w]+')


class StreamFault(Fault):
    """The stream goes well up to a point. A reply that has no such point is passed over."""

    at: Literal["text", "reasoning", "arguments", "before_end"] = Field(
        "text",
        description="Halfway through the text or reasoning, inside a tool call's arguments, or just before the end.",
    )

    boundaries = ("model",)

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.STREAM}

    @abstractmethod
    def then(self, reply: Reply, kept: list[bytes], wire: StreamWire, context: Context) -> Reply:
        """The reply that begins with the events `kept`."""

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        reply = await forward(call)
        events = await reply.read()
        wire = call.wire
        if reply.streamed and isinstance(wire, StreamWire) and (kept := cut_at(self.at, wire, events)) is not None:
            return self.then(reply, kept, wire, context)
        context.miss(f"the reply had no streamed {'end' if self.at == 'before_end' else self.at} to stop at")
        return reply.with_events(events)


def cut_at(at: str, wire: StreamWire, events: list[bytes]) -> list[bytes] | None:
    """The events up to that point, of which the last may be shortened. None if there is no such point."""
    pieces = {index: piece for index, event in enumerate(events) if (piece := wire.piece(event))}
    if at == "before_end":
        return _before_end(wire, events, pieces)
    parts = {index: piece for index, piece in pieces.items() if piece.kind == at and piece.text}
    if parts and at != "text":
        parts = {index: piece for index, piece in parts.items() if piece.key == parts[max(parts)].key}
    whole = "".join(piece.text for piece in parts.values())
    keep = inside_last_value(whole) if at == "arguments" else len(whole) // 2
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


def inside_last_value(arguments: str) -> int:
    """The position in the middle of the last value of JSON `arguments`."""
    values = [match for match in _SCALAR.finditer(arguments) if not match["key"]]
    if not values:
        return len(arguments) // 2
    return values[-1].start() + len(values[-1][0]) // 2
