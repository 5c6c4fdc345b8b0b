"""MCP over streamable HTTP, in the revisions with a handshake and the stateless ones."""

import json
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass

from faultkeep.core.conversation import NOTHING, ParsedReply
from faultkeep.core.data import Json, JsonObject, as_text, canonical, json_values, leaves, parsed, parsed_object
from faultkeep.core.exchange import Failure, Misfit, Reply, Request
from faultkeep.protocols import sse
from faultkeep.protocols.model import MISSHAPEN, definition, error_text, retry_headers, text_of

SESSION = "mcp-session-id"
_VERSION = "io.modelcontextprotocol/protocolVersion"
CANCELLED = "notifications/cancelled"
STREAM_HEADERS = {"content-type": sse.CONTENT_TYPE}
INTERNAL_ERROR = -32603
# The logger whose messages the bridge to stdio also writes as noise. That imports nothing, and repeats the name.
NOISE = "faultkeep.noise"
NO_SESSION = Failure("Session not found", 404)


@dataclass(frozen=True)
class Rpc:
    """One JSON-RPC message."""

    body: JsonObject

    @classmethod
    def of(cls, data: bytes) -> "Rpc":
        return cls(sse.data(data) if sse.is_stream(data) else parsed_object(data))

    @property
    def method(self) -> str:
        return str(self.body.get("method", ""))

    @property
    def id(self) -> Json:
        return self.body.get("id")

    @property
    def params(self) -> JsonObject:
        return _object(self.body.get("params"))

    @property
    def meta(self) -> JsonObject:
        return _object(self.params.get("_meta"))

    @property
    def result(self) -> JsonObject:
        return _object(self.body.get("result"))

    @property
    def tools(self) -> dict[str, JsonObject]:
        """The tools that this response lists, by name."""
        tools = self.result.get("tools")
        return {str(one.get("name")): one for one in tools if isinstance(one, dict)} if isinstance(tools, list) else {}

    @property
    def is_request(self) -> bool:
        return bool(self.method) and self.id is not None

    @property
    def is_response(self) -> bool:
        return not self.method and ("result" in self.body or "error" in self.body)

    @property
    def stateless(self) -> bool:
        return _VERSION in self.meta

    @property
    def continues(self) -> bool:
        """Whether this call answers an input-required result or fetches a task's, and so repeats nothing."""
        return "inputResponses" in self.params or "requestState" in self.params or self.method == "tasks/result"

    @property
    def task_id(self) -> str:
        return str(self.params.get("taskId", ""))

    @property
    def about_a_task(self) -> bool:
        """Whether it is a call that is made as a task, or a request about one."""
        return self.params.get("task") is not None or bool(self.task_id)

    def with_params(self, **changes: Json) -> "Rpc":
        return Rpc({**self.body, "params": {**self.params, **changes}})

    def event(self) -> bytes:
        return sse.event(self.body, "message")

    def encode(self, **changes: Json) -> bytes:
        return json.dumps({**self.body, **changes}).encode()


def response_in(body: bytes) -> Rpc | None:
    """The response among the messages of a reply."""
    messages = map(Rpc.of, sse.split(body) if sse.is_stream(body) else [body])
    return next((message for message in messages if message.is_response), None)


def ticket(request: Request, call_id: Json) -> str:
    """Names a request for its cancellation: ids are unique only within a session."""
    return canonical([request.headers.get(SESSION), call_id])


def endpoint_in(event: bytes) -> str:
    """The URL in the `endpoint` event that opens an HTTP+SSE stream; empty for any other event."""
    fields = {name: value.strip() for name, _, value in (line.partition(b":") for line in event.splitlines())}
    return fields.get(b"data", b"").decode(errors="replace") if fields.get(b"event") == b"endpoint" else ""


def tool_definition(tool: JsonObject) -> JsonObject:
    """A listed tool's definition, with what else a client needs to call it and to check its result."""
    return definition(tool) | {key: tool[key] for key in ("outputSchema", "execution") if key in tool}


class Mcp:
    """One MCP tool call's protocol. `find_schema` gets the tool's `outputSchema`, or None if it has none."""

    name = "mcp"

    def __init__(self, find_schema: Callable[[], Awaitable[Json]] | None = None) -> None:
        self._find_schema = find_schema
        self._schema: Json = None

    async def load_schema(self) -> None:
        """From now on, `success` and `with_result` keep to the tool's output schema, or raise Misfit."""
        self._schema = await self._find_schema() if self._find_schema else None

    def failure(self, request: Request, failure: Failure) -> Reply:
        """With no status, an `isError` result; with a negative one, a JSON-RPC error; else an HTTP error."""
        call = Rpc.of(request.body)
        # A call that is made as a task can be answered only with a handle or an error.
        if failure.status is None and call.params.get("task") is None:
            return _answer(request, {"content": [{"type": "text", "text": failure.message}], "isError": True})
        status = failure.status or INTERNAL_ERROR
        error = {"code": status if status < 0 else INTERNAL_ERROR, "message": failure.message}
        answer = Rpc({"jsonrpc": "2.0", "id": call.id, "error": error})
        return Reply.of(max(status, 200), answer.encode(), retry_headers(failure))

    def hollow(self, request: Request) -> Reply:
        return _answer(request, {"content": []})

    def success(self, request: Request, text: str) -> Reply:
        value, names = parsed(text), _object(_object(self._schema).get("properties"))
        usual = value if isinstance(value, dict) else {"result": value if isinstance(value, list) else text}
        structured = self._first_valid(iter([usual, *({name: one} for name in names for one in (text, value))]))
        return _answer(request, {"content": [{"type": "text", "text": text}], "structuredContent": structured})

    def outcome(self, status: int | None, body: bytes) -> ParsedReply:
        if status is None:
            return NOTHING
        response = response_in(body)
        if response is None:
            text = "" if sse.is_stream(body) else body.decode(errors="replace")
            return ParsedReply(status=status, text=text, error=status >= 300, whole=False)
        if "error" in response.body:
            return ParsedReply(status=status, text=error_text(response.body), error=True)
        result = response.result
        try:
            text = text_of(result.get("content"))
        except MISSHAPEN:
            text = json.dumps(result.get("content"))
        if not text and "structuredContent" in result:
            text = json.dumps(result["structuredContent"])
        handle = result if result.get("resultType") == "task" else _object(result.get("task"))
        task = "" if result.get("content") else str(handle.get("taskId", ""))
        interim = bool(task) or result.get("resultType") == "input_required"
        return ParsedReply(status=status, text=text, error=bool(result.get("isError")), interim=interim, task=task)

    def editable_text(self, body: bytes) -> str:
        """What a fault may change in a result: its text blocks, else its embedded text, else its structured content."""
        result = (response_in(body) or Rpc({})).result
        if holders := _text_holders(result):
            return "\n".join(holder["text"] for holder in holders)
        return json.dumps(result["structuredContent"]) if _only_structured(result) else ""

    def with_result(self, original: Reply, body: bytes, text: str) -> Reply:
        """Put `text` in the place of the `editable_text`, and leave all else as it is. Raises Misfit."""
        response, old = response_in(body) or Rpc({}), self.editable_text(body)
        result = response.result
        structured = result.get("structuredContent")
        if not (_only_structured(result) and isinstance(parsed(text), dict)):
            _put_text(result, old, text)
        # The structured copy would still tell the truth, so it follows the text, or with no schema may go.
        if structured is not None:
            result["structuredContent"] = self._first_valid(_structured_versions(structured, old, text))
            if result["structuredContent"] is None:
                del result["structuredContent"]
        if not sse.is_stream(body):
            return original.with_events([response.encode()])
        return original.with_events([response.event() if Rpc.of(one).is_response else one for one in sse.split(body)])

    def continued(self, reply: Reply) -> Reply:
        """`reply` as the rest of a stream that has begun, so that its own status and headers come too late."""

        async def events() -> AsyncIterator[bytes]:
            async for event in reply.events:
                yield event if reply.streamed else Rpc.of(event).event()

        return Reply(200, STREAM_HEADERS, events(), reply.ending)

    def readdressed(self, body: bytes, request: Request) -> bytes:
        """A recorded reply as the answer to `request`, whose id may differ from the recorded one."""
        response, wanted = response_in(body), Rpc.of(request.body).id
        if response is None or response.id == wanted:
            return body
        if not sse.is_stream(body):
            return response.encode(id=wanted)
        answer = Rpc({**response.body, "id": wanted}).event()
        return b"".join(answer if Rpc.of(event).is_response else event for event in sse.split(body))

    def _first_valid(self, versions: Iterator[Json]) -> Json:
        """The first of these `versions` of a result's structured content that a validating client accepts."""
        if not isinstance(self._schema, dict):
            return next(versions, None)
        for version in versions:
            if isinstance(version, dict) and _is_valid(version, self._schema):
                return version
        raise Misfit("the changed result would not fit the tool's outputSchema, so a client would throw it away")


def _is_valid(value: Json, schema: JsonObject) -> bool:
    # jsonschema is slow to import, and most experiments never need it.
    from jsonschema.exceptions import SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    validator = validator_for(schema)
    try:
        validator.check_schema(schema)
        # An empty registry keeps a `$ref` from being fetched over the network.
        return validator(schema, registry=Registry(), format_checker=validator.FORMAT_CHECKER).is_valid(value)
    except (SchemaError, Unresolvable):
        return False


def _blocks(result: JsonObject) -> list[Json]:
    content = result.get("content")
    return content if isinstance(content, list) else []


def _text_holders(result: JsonObject) -> list[JsonObject]:
    """The result's text blocks, or if it has none, its embedded text resources."""
    blocks = [_object(block) for block in _blocks(result)]
    texts = [block for block in blocks if isinstance(block.get("text"), str)]
    return texts or [
        block["resource"] for block in blocks if isinstance(_object(block.get("resource")).get("text"), str)
    ]


def _only_structured(result: JsonObject) -> bool:
    return not _blocks(result) and "structuredContent" in result


def _put_text(result: JsonObject, old: str, new: str) -> None:
    """Change the text of `result` from `old` to `new`, touching as few of its blocks as can be."""
    if not (holders := _text_holders(result)):
        result["content"] = [*_blocks(result), {"type": "text", "text": new}]
        return
    texts, items = [holder["text"] for holder in holders], parsed(new)
    if len(texts) > 1 and isinstance(items, list) and isinstance(json_values(old), list):
        # Servers send a list as one block for each item.
        parts = [json.dumps(item, ensure_ascii=False) for item in items]
    else:
        parts = []
        while len(parts) < len(texts) - 1 and new.startswith(head := f"{texts[len(parts)]}\n"):
            parts.append(head[:-1])
            new = new.removeprefix(head)
        kept: list[str] = []
        while len(parts) + len(kept) < len(texts) - 1 and new.endswith(tail := f"\n{texts[-1 - len(kept)]}"):
            kept.insert(0, tail[1:])
            new = new.removesuffix(tail)
        parts += [new, *kept]
    for holder, part in zip(holders, parts, strict=False):
        holder["text"] = part
    dropped = set(map(id, holders[len(parts) :]))
    blocks = [block for block in _blocks(result) if not {id(block), id(_object(block).get("resource"))} & dropped]
    result["content"] = [*blocks, *({"type": "text", "text": part} for part in parts[len(holders) :])]


def _structured_versions(structured: Json, old: str, new: str) -> Iterator[Json]:
    """Ways in which `structured` content can follow its text from `old` to `new`, the most faithful first."""
    was, now = json_values(old), json_values(new)
    shapes = {canonical(was), canonical([was])}

    def mirrored(value: Json) -> Json:
        # SDKs hold the text, or its JSON, at the top or under a key such as "result".
        if value == old:
            return new
        if was is not None and now is not None and canonical(value) in shapes:
            return now if value == was else [now]
        return {key: mirrored(item) for key, item in value.items()} if isinstance(value, dict) else value

    if isinstance(version := mirrored(structured), dict) and version != structured:
        yield version
    before, after = Counter(map(canonical, leaves(was))), Counter(map(canonical, leaves(now)))
    if new.startswith(old):
        added = new.removeprefix(old)
    else:
        added = "" if before - after else "".join(f"\n\n{as_text(parsed(one))}" for one in after - before)
    if not added:
        # Text that is no longer an object can still stand as the whole of one.
        if isinstance(structured, dict) and not isinstance(now, dict):
            yield dict.fromkeys(structured if len(structured) == 1 else ["result"], new)
        return
    # Text that was only added can ride in a string that the schema has room for, the longest first.
    strings = dict.fromkeys(one for one in leaves(structured) if isinstance(one, str))
    for text in sorted(strings, key=len, reverse=True)[:20]:
        yield _replaced(structured, text, text + added)
    if isinstance(structured, dict):
        yield {**structured, "note": added.strip()}


def _replaced(value: Json, old: str, new: str) -> Json:
    if isinstance(value, dict):
        return {key: _replaced(item, old, new) for key, item in value.items()}
    return [_replaced(item, old, new) for item in value] if isinstance(value, list) else new if value == old else value


def _answer(request: Request, result: JsonObject) -> Reply:
    call = Rpc.of(request.body)
    complete = {**result, "resultType": "complete"} if call.stateless else result
    return Reply.of(200, Rpc({"jsonrpc": "2.0", "id": call.id}).encode(result=complete))


def _object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}
