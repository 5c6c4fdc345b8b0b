"""Calls and replies in flight, and what faults may ask of their protocol."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal, Protocol, TypeAlias, runtime_checkable

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.data import Json, JsonObject

Boundary = Literal["model", "tool", "memory", "edge", "task", "user"]
Ending = Literal["complete", "abort", "hang"]
# The most that a request's body may hold, and that any compressed body may inflate to.
LARGEST_BODY = 2**28


class Ability(StrEnum):
    """What a boundary offers and a fault needs. The value says what is lacking without it."""

    INTERCEPT = "a routed call: one to a server under 'servers', or wrapped with faultkeep.tool"
    CONNECTION = "a connection between the agent and the gateway"
    STREAM = "a streamed reply"
    RESULT = "a tool result that the agent goes on to use"
    WORLD = "a SQL world to change"
    ANY_WORLD = "a world to change"
    CALL_INDEX = "a Chat Completions stream, which tells parallel calls apart by an index"
    RAW_ARGUMENTS = "a reply that carries tool arguments as text"
    STOP_REASON = "a protocol with stop reasons for tool calls"
    REWIND = "a tool server that Faultkeep starts for each trial"
    LATER = "a tool server, which can take the call later"
    SESSION = "an MCP session"
    MCP_SERVER = "an MCP server under 'servers'"
    RESTART = "an agent that Faultkeep starts"
    DIALOGUE = "a trial, in which Faultkeep is the agent's user"
    CHAINING = "the Responses protocol"
    USERS = "an 'http' agent whose request has ${session}"
    PARAPHRASE = "a 'paraphraser' in the experiment"


def header_map(lines: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Headers by lower-case name. The values of a repeated one are joined by newlines, which no value can hold."""
    headers: dict[str, str] = {}
    for written, value in lines:
        name = written.lower()
        headers[name] = f"{headers[name]}\n{value}" if name in headers else value
    return headers


def header_lines(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    """The inverse of `header_map`."""
    return [(name, value) for name, values in headers.items() for value in values.split("\n")]


@dataclass(frozen=True)
class Compressed:
    """A body as it was sent: `data` in the content `coding`, which inflates to `plain`."""

    coding: str
    data: bytes
    plain: bytes


@dataclass(frozen=True)
class Request:
    """An HTTP request. `path` is what follows the gateway's own prefix, with the query.

    `headers` are as in `header_map`. A `body` that came `compressed` is forwarded so, unless it has been changed.
    """

    method: str
    path: str
    headers: Mapping[str, str]
    body: bytes
    compressed: Compressed | None = field(default=None, repr=False, compare=False)


class BrokenReply(Exception):
    """Raised by a reply's events when the other side went away before the end."""


class Misfit(Exception):
    """Raised by a protocol for a result that the agent's client would not accept. The message says why."""


async def each(events: Iterable[bytes]) -> AsyncIterator[bytes]:
    for event in events:
        yield event


@dataclass(frozen=True)
class Reply:
    """A reply: its HTTP `status`, `headers`, raw body `events`, and `ending`. The events can be read once.

    With no `status`, not even a head is sent. `framed` marks a stream in a format other than server-sent events.
    """

    status: int | None
    headers: Mapping[str, str] = field(default_factory=dict)
    events: AsyncIterator[bytes] = field(default_factory=lambda: each(()))
    ending: Ending = "complete"
    framed: bool = False

    @classmethod
    def of(cls, status: int, body: bytes, headers: Mapping[str, str] | None = None) -> "Reply":
        return cls(status, {"content-type": "application/json", **(headers or {})}, each([body]))

    @classmethod
    def silence(cls) -> "Reply":
        return cls(None, ending="hang")

    @classmethod
    def disconnect(cls) -> "Reply":
        return cls(None, ending="abort")

    @property
    def streamed(self) -> bool:
        return self.framed or self.headers.get("content-type", "").startswith("text/event-stream")

    def with_events(self, events: AsyncIterator[bytes] | Iterable[bytes]) -> "Reply":
        return replace(self, events=events if isinstance(events, AsyncIterator) else each(events))

    async def read(self) -> list[bytes]:
        return [event async for event in self.events]


@dataclass(frozen=True)
class Failure:
    """An error for `Call.fail` to put in the format of the call's protocol.

    `message` is its text, and `status` its HTTP status, by default the protocol's usual one. `reason` selects a
    protocol's own error of that kind, and `retry_after` is the seconds that the caller is told to wait.
    `body` is a REST service's whole error body, where the user gives one.
    """

    message: str
    status: int | None = None
    reason: Literal["timeout", "quota", "overflow", "expired"] | None = None
    retry_after: float | None = None
    body: JsonObject | list[Json] | str | None = None


class Wire(Protocol):
    """One protocol, as much of it as every fault may rely on."""

    @property
    def name(self) -> str: ...

    def failure(self, request: Request, failure: Failure) -> Reply: ...

    def hollow(self, request: Request) -> Reply:
        """A success with nothing in it."""
        ...

    def outcome(self, status: int | None, body: bytes) -> ParsedReply: ...


@runtime_checkable
class ToolWire(Wire, Protocol):
    def success(self, request: Request, text: str) -> Reply: ...

    def with_result(self, original: Reply, body: bytes, text: str) -> Reply:
        """The successful reply with this `body`, holding `text` in place of its result."""
        ...


@dataclass(frozen=True)
class Piece:
    """What one stream event adds: text, reasoning, or part of the arguments of the call named `key`; or the end."""

    kind: Literal["text", "reasoning", "arguments", "end"]
    text: str = ""
    key: str = ""


@runtime_checkable
class StreamWire(Wire, Protocol):
    def piece(self, event: bytes) -> Piece | None: ...

    def keep_alive(self) -> bytes: ...

    def error_event(self, failure: Failure, index: int) -> bytes:
        """An error as the event at `index` of a stream."""
        ...

    def shorten(self, event: bytes, keep: int) -> bytes:
        """`event` with only the first `keep` characters of its piece, and no sign of an end."""
        ...


@dataclass(frozen=True)
class Call:
    """One call across the agent's `boundary`, to the model, tool, memory or node called `name`.

    `wire` is its protocol, `request` its raw form and `arguments` its parsed ones. `offers` are the abilities that
    faults may use on it.
    """

    boundary: Boundary
    name: str
    wire: Wire
    request: Request
    offers: frozenset[Ability]
    arguments: JsonObject = field(default_factory=dict)

    def fail(self, failure: Failure) -> Reply:
        """Return a reply that reports `failure` in this call's protocol."""
        return self.wire.failure(self.request, failure)

    def outcome(self, reply: Reply, events: Iterable[bytes]) -> ParsedReply:
        """Parse a `reply` whose `events` have been read."""
        return self.wire.outcome(reply.status, b"".join(events))


# What a fault calls to send a call on, through the faults after it, and get the reply.
Forward: TypeAlias = Callable[[Call], Awaitable[Reply]]
