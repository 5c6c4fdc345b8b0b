"""What the three model protocols have in common."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from typing import ClassVar, Literal

from faultkeep.core.conversation import NOTHING, Conversation, ParsedReply, Role
from faultkeep.core.data import Json, JsonObject, parsed, parsed_object
from faultkeep.core.exchange import Ability, Failure, Piece, Reply, Request, each
from faultkeep.protocols import sse

Provider = Literal["openai", "anthropic"]
ROLES: dict[str, Role] = {"system": "system", "developer": "system", "assistant": "assistant", "tool": "tool"}
# What reading JSON of an unexpected shape raises.
MISSHAPEN = (AttributeError, IndexError, KeyError, TypeError, ValueError)


class ModelWire(ABC):
    """A model protocol. Readers are lenient, since local servers leave out much that the spec requires."""

    name: str
    endpoint: ClassVar[str]
    provider: ClassVar[Provider]
    # The key of a request's list of messages, and a reply's keys with nothing in them.
    listed_under: ClassVar[str] = "messages"
    emptied: ClassVar[JsonObject]

    @abstractmethod
    def conversation(self, body: JsonObject) -> Conversation: ...

    @abstractmethod
    def result_slots(self, body: JsonObject) -> Iterator[tuple[str, JsonObject]]:
        """Each tool result of a request in order: its call id, and the object that holds it."""

    @abstractmethod
    def put_result(self, slot: JsonObject, text: str, error: bool) -> None: ...

    @abstractmethod
    def read_whole(self, body: JsonObject) -> ParsedReply: ...

    @abstractmethod
    def read_stream(self, events: list[JsonObject]) -> ParsedReply: ...

    @abstractmethod
    def write_whole(self, turn: ParsedReply, request: JsonObject) -> JsonObject: ...

    @abstractmethod
    def write_stream(self, turn: ParsedReply, request: JsonObject) -> Iterator[bytes]: ...

    @abstractmethod
    def read_piece(self, event: JsonObject) -> Piece | None: ...

    @abstractmethod
    def with_piece(self, event: JsonObject, text: str) -> bytes:
        """An event that carries a piece, with `text` in its place."""

    def shorten(self, event: bytes, keep: int) -> bytes:
        return self.with_piece(sse.data(event), (self.piece(event) or Piece("end")).text[:keep])

    def unsplit(self, stream: str, spans_in: Callable[[str], list[tuple[int, int]]]) -> str:
        """`stream` with each span of its text or arguments moved whole into the event where it begins."""
        events, runs = sse.split(stream.encode()), dict[tuple[str, str], dict[int, str]]()
        for index, event in enumerate(events):
            if (piece := self.piece(event)) and isinstance(piece.text, str) and piece.text:
                runs.setdefault((piece.kind, piece.key), {})[index] = piece.text
        for texts in runs.values():
            whole, start = "".join(texts.values()), 0
            spans = spans_in(whole)
            for (index, text), end in zip(texts.items(), accumulate(map(len, texts.values())), strict=True):
                cut = next((last for first, last in spans if first < end < last), end)
                if whole[start:cut] != text:
                    events[index] = self.with_piece(sse.data(events[index]), whole[start:cut])
                start = cut
        return b"".join(events).decode()

    def offers(self, *, streamed: bool) -> set[Ability]:
        always = {Ability.INTERCEPT, Ability.CONNECTION, Ability.RAW_ARGUMENTS, Ability.STOP_REASON}
        return always | {Ability.STREAM} if streamed else always

    def items(self, body: JsonObject) -> list[JsonObject]:
        items = body.get(self.listed_under) or []
        return [{"role": "user", "content": items}] if isinstance(items, str) else items

    def speaker(self, item: JsonObject) -> Role:
        return ROLES.get(item["role"], "user")

    def with_items(self, body: JsonObject, items: list[JsonObject]) -> JsonObject:
        return {**body, self.listed_under: items}

    def with_user_turn(self, body: JsonObject, text: str) -> JsonObject:
        return self.with_items(body, [*self.items(body), {"role": "user", "content": text}])

    def keep_alive(self) -> bytes:
        return b": keep-alive\n\n"

    def error_event(self, failure: Failure, index: int) -> bytes:
        return sse.event(self.error_body(failure.status or 500, failure))

    def hollow(self, request: Request) -> Reply:
        body = parsed_object(request.body)
        if body.get("stream"):
            return Reply(200, {"content-type": sse.CONTENT_TYPE})
        return Reply.of(200, json.dumps(self.write_whole(ParsedReply(), body) | self.emptied).encode())

    def error_body(self, status: int, failure: Failure) -> JsonObject:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(status)
        if status == 429:
            kind = "requests"
        if failure.reason == "quota":
            kind = code = "insufficient_quota"
        message = failure.message
        if failure.reason == "overflow":
            code, message = "context_length_exceeded", f"This model's maximum context length was exceeded: {message}"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def failure(self, request: Request, failure: Failure) -> Reply:
        status = failure.status or (504 if failure.reason == "timeout" else 500)
        return Reply.of(status, json.dumps(self.error_body(status, failure)).encode(), retry_headers(failure))

    def piece(self, event: bytes) -> Piece | None:
        try:
            return self.read_piece(sse.data(event))
        except MISSHAPEN:
            return None

    def outcome(self, status: int | None, body: bytes) -> ParsedReply:
        if status is None:
            return NOTHING
        try:
            if status < 300 and sse.is_stream(body):
                return self.read_stream([data for event in sse.split(body) if (data := sse.data(event))])
            whole = parsed(body)
            if status >= 300 or whole.get("error"):
                return ParsedReply(status=status, text=error_text(whole), error=True)
            return self.read_whole(whole)
        except MISSHAPEN:
            return ParsedReply(status=status, text=body.decode(errors="replace"), error=status >= 300, whole=False)

    def reply(self, turn: ParsedReply, request: JsonObject) -> Reply:
        """A provider's answer to `request`, streamed if that was asked for."""
        if request.get("stream"):
            return Reply(200, {"content-type": sse.CONTENT_TYPE}, each(list(self.write_stream(turn, request))))
        return Reply.of(200, json.dumps(self.write_whole(turn, request)).encode())

    def with_results(self, body: bytes, results: Mapping[tuple[str, int], ParsedReply]) -> bytes:
        """A request with some tool results replaced, each named by call id and occurrence."""
        request, seen, changed = json.loads(body), dict[str, int](), False
        for call_id, slot in self.result_slots(request):
            seen[call_id] = seen.get(call_id, 0) + 1
            if result := results.get((call_id, seen[call_id])):
                self.put_result(slot, result.text, result.error)
                changed = True
        return json.dumps(request).encode() if changed else body


def definition(tool: JsonObject) -> JsonObject:
    """A tool's description and the schema of its arguments, whichever protocol lists it."""
    schema = next((tool[key] for key in ("parameters", "input_schema", "inputSchema") if key in tool), None)
    return {"description": tool.get("description") or "", "parameters": schema or {}}


def offered(body: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    """The tools of a model request, each after its namespace. Responses may list some among its input."""
    items = body["input"] if isinstance(body.get("input"), list) else ()
    for holder in (body, *(item for item in items if item.get("type") in {"additional_tools", "tool_search_output"})):
        for entry in holder.get("tools") or ():
            if entry.get("type") == "namespace":
                yield from ((str(entry.get("name")), tool) for tool in entry["tools"])
            else:
                yield "", entry.get("function") or entry


def definitions(body: JsonObject) -> dict[str, JsonObject]:
    """Those of the tools that a model request offers."""
    return {str(tool["name"]): definition(tool) for _, tool in offered(body) if "name" in tool}


def retry_headers(failure: Failure) -> dict[str, str]:
    if failure.retry_after is None:
        return {}
    return {
        "retry-after": str(math.ceil(failure.retry_after)),
        "retry-after-ms": str(round(failure.retry_after * 1000)),
    }


def error_text(body: JsonObject) -> str:
    error = body.get("error") or body
    return str(error.get("message", json.dumps(error))) if isinstance(error, dict) else str(error)


def text_of(content: Json) -> str:
    """The text of a message's content. A part that is not text, such as an image, shows as its type."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(map(text_of, content))
    if isinstance(content, dict) and "type" in content:
        return str(content.get("text", content.get("refusal", f"[{content['type']}]")))
    return json.dumps(content)


def fragments(text: str) -> list[str]:
    """`text` in the small pieces that a stream brings, and never more than a few dozen."""
    size = max(8, len(text) // 32)
    return [text[start : start + size] for start in range(0, len(text), size)]
