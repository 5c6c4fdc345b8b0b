"""How a streamed reply is divided into events."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable

from faultkeep.core.data import JsonObject


class Framing(ABC):
    """A stream format. An event is its raw bytes, so the events of a stream, joined, are that stream again.

    Attributes:
        content_type: The media type of such a stream.
        keep_alive: Bytes that keep a connection busy, and that a client ignores.
    """

    content_type: str
    keep_alive: bytes

    @abstractmethod
    def is_stream(self, body: bytes) -> bool:
        """Whether `body` begins like a stream in this format."""

    @abstractmethod
    def event_end(self, buffer: bytes | bytearray, start: int, searched: int) -> int | None:
        """Where the event that begins at `start` ends, or None if it is incomplete. No end lies before `searched`."""

    @abstractmethod
    def data(self, event: bytes) -> JsonObject:
        """The JSON object that `event` carries, or an empty one."""

    @abstractmethod
    def event(self, data: JsonObject) -> bytes:
        """A new event that carries `data`."""

    def with_data(self, event: bytes, data: JsonObject) -> bytes:
        """An event that carries `data`, to stand in the place of `event`."""
        return self.event(data)

    def stream(self, events: Iterable[bytes]) -> list[bytes]:
        """New `events` as a complete stream, with whatever must open and close it."""
        return list(events)

    def to_text(self, body: bytes) -> str:
        """A stream as text in which secrets can be masked. Raises UnicodeDecodeError."""
        return body.decode()

    def from_text(self, text: str) -> bytes:
        """The inverse of `to_text`."""
        return text.encode()

    def split(self, body: bytes) -> list[bytes]:
        """The events of `body`. The last may be incomplete."""
        events, start = [], 0
        while start < len(body):
            end = self.event_end(body, start, start) or len(body)
            events.append(body[start:end])
            start = end
        return events

    async def framed(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """Regroup `chunks` into events, each yielded as soon as it is complete."""
        buffer = bytearray()
        async for chunk in chunks:
            searched = len(buffer)
            buffer += chunk
            while end := self.event_end(buffer, 0, searched):
                yield bytes(buffer[:end])
                del buffer[:end]
                searched = 0
        if buffer:
            yield bytes(buffer)
