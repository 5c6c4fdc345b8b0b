"""Server-sent events, framed without changing a byte."""

import json
import re
from collections.abc import AsyncIterator

from faultkeep.core.data import Json, JsonObject, parsed

CONTENT_TYPE = "text/event-stream"
_BLANK_LINE = re.compile(rb"(?:\r\n|\r(?!\n)|\n){2}")


def split(body: bytes) -> list[bytes]:
    """The events of `body`. Joined, they are `body` again."""
    ends = [match.end() for match in _BLANK_LINE.finditer(body)]
    return [body[start:end] for start, end in zip([0, *ends], [*ends, len(body)], strict=True) if start < end]


async def framed(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Regroup `chunks` into whole events, each given out as soon as it is complete."""
    buffer = bytearray()
    async for chunk in chunks:
        start = max(0, len(buffer) - 3)
        buffer += chunk
        while match := _BLANK_LINE.search(buffer, start):
            end = match.end()
            yield bytes(buffer[:end])
            del buffer[:end]
            start = 0
    if buffer:
        yield bytes(buffer)


def is_stream(body: bytes) -> bool:
    return body[:64].lstrip().startswith((b"data:", b"event:", b"id:", b"retry:", b":"))


def data(event: bytes) -> JsonObject:
    """The JSON object that an event carries, or an empty one."""
    value = parsed(b"\n".join(line[5:] for line in event.splitlines() if line.startswith(b"data:")))
    return value if isinstance(value, dict) else {}


def event(payload: Json, name: str = "") -> bytes:
    return (f"event: {name}\n" if name else "").encode() + b"data: " + json.dumps(payload).encode() + b"\n\n"


def typed(payload: JsonObject) -> bytes:
    """An event named after its payload's `type`."""
    return event(payload, payload["type"])
