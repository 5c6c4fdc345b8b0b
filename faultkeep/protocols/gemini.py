"""Google's `generateContent`, on the Gemini API and on Vertex AI.

The model and streaming are named in the URL. A call may have no id, and some clients drop the one that it has, so
every call is known by its position. A call's arguments come whole, as an object.
"""

import copy
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import ClassVar
from urllib.parse import quote, unquote

from pydantic.alias_generators import to_snake

from faultkeep.core.conversation import (
    Conversation,
    HostedCall,
    Message,
    ParsedReply,
    Role,
    Stop,
    ToolCall,
    positional_id,
)
from faultkeep.core.data import Json, JsonObject, as_text, leaves, parsed, parsed_object
from faultkeep.core.exchange import Ability, Failure, Piece, Reply, Request
from faultkeep.core.placeholders import map_text
from faultkeep.protocols.framing import Framing
from faultkeep.protocols.model import ModelProtocol, fragments, post
from faultkeep.protocols.provider import Provider

_CALL = re.compile(r"/(?P<model>[^/:?]+):(?P<method>generateContent|streamGenerateContent)(?=/?(\?|$))")
_VERSION = r"/v1(alpha|beta)?\d?"
# Unless its base URL ends like one of Google's hosts, google-genai drops a Vertex request's path and credentials.
_PREFIX = "/api.googleapis.com"
_VERTEX_HOSTS = r"([\w-]+-)?aiplatform(\.\w+\.rep)?\.googleapis\.com"
# Gemini 3 refuses a call that comes back with no signature. It takes this one for a call that it did not make.
_NO_SIGNATURE = "skip_thought_signature_validator"
# The keys under which the SDKs wrap a result that is no object.
_WRAPPERS = {"output", "result", "error"}
_STOPS: dict[Stop, str] = {"length": "MAX_TOKENS", "filtered": "SAFETY"}
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
    529: "UNAVAILABLE",
}
_STRING_OR_BRACE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[{}]', re.DOTALL)
_snake = cache(to_snake)


class _Google(Provider):
    def join(self, base: str, path: str) -> str | None:
        own = path.removeprefix(_PREFIX)
        if own == path and ":" not in path and not re.match("/v1(alpha|beta)", path):
            return None
        return base + (re.sub(f"^{_VERSION}(?=/)", "", own) if re.search(f"{_VERSION}$", base) else own)


class _Gemini(_Google):
    def endpoint(self, environ: Mapping[str, str]) -> str:
        switch = environ.get("GOOGLE_GENAI_USE_ENTERPRISE") or environ.get("GOOGLE_GENAI_USE_VERTEXAI", "")
        return VERTEX.endpoint(environ) if switch.lower() in {"1", "true"} else self.url


class _Vertex(_Google):
    def endpoint(self, environ: Mapping[str, str]) -> str:
        location = environ.get("GOOGLE_CLOUD_LOCATION") or "global"
        if location in {"us", "eu"}:
            return f"https://aiplatform.{location}.rep.googleapis.com"
        return self.url if location == "global" else f"https://{location}-aiplatform.googleapis.com"


GEMINI = _Gemini(
    name="gemini",
    title="Gemini",
    base_urls={"GOOGLE_GEMINI_BASE_URL": _PREFIX},
    # The dummy goes in the first, since other Google services read the second.
    keys=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    url="https://generativelanguage.googleapis.com",
    # A longer path is the OpenAI-compatible API.
    url_pattern=rf"://generativelanguage\.googleapis\.com({_VERSION})?/?$",
    own_hosts=r"generativelanguage\.googleapis\.com",
    key_header=("x-goog-api-key", ""),
    telemetry_name="gcp.gemini",
)
VERTEX = _Vertex(
    name="vertex",
    title="Vertex AI",
    base_urls={"GOOGLE_VERTEX_BASE_URL": _PREFIX},
    keys=GEMINI.keys,
    url="https://aiplatform.googleapis.com",
    url_pattern=rf"://{_VERTEX_HOSTS}({_VERSION})?/?$",
    own_hosts=_VERTEX_HOSTS,
    key_header=GEMINI.key_header,
    # When it is a variable that turns Vertex on, google-genai reads the Gemini API's base URL.
    also_serves="gemini",
    telemetry_name="gcp.vertex_ai",
)


class JsonArray(Framing):
    """A JSON array of objects, sent as they are made. An event is an object, after the bracket or comma before it."""

    content_type = "application/json"
    keep_alive = b"\r\n"

    def is_stream(self, body: bytes) -> bool:
        return body[:64].lstrip().startswith(b"[")

    def event_end(self, buffer: bytes | bytearray, start: int, searched: int) -> int | None:
        depth = 0
        for token in _STRING_OR_BRACE.finditer(buffer, start) if buffer.find(b"}", searched) >= 0 else ():
            depth += (token[0] == b"{") - (token[0] == b"}")
            if token[0] == b"}" and depth <= 0:
                return token.end()
        return None

    def data(self, event: bytes) -> JsonObject:
        return parsed_object(event.lstrip(b"[, \t\r\n"))

    def event(self, data: JsonObject) -> bytes:
        return b",\r\n" + json.dumps(data).encode()

    def with_data(self, event: bytes, data: JsonObject) -> bytes:
        return event.partition(b"{")[0] + json.dumps(data).encode()

    def stream(self, events: Iterable[bytes]) -> list[bytes]:
        first, *others = list(events) or [b""]
        return [b"[" + first.lstrip(b",\r\n"), *others, b"]"]


class Gemini(ModelProtocol):
    name = "gemini"
    paths = _CALL.pattern
    providers = (GEMINI, VERTEX)
    passthrough_paths = r":(countTokens|computeTokens|embedContent|batchEmbedContents|predict)$|/cachedContents(/|$)"
    history_key = "contents"
    instruction_keys = ("systemInstruction", "system_instruction")
    empty_reply: ClassVar[JsonObject] = {"candidates": []}
    version_key = "modelVersion"

    def __init__(self, path: str = "") -> None:
        super().__init__(path)
        call = _CALL.search(path)
        self._model = unquote(call["model"]) if call else ""
        self._streams = bool(call and call["method"] == "streamGenerateContent")
        if self._streams and not re.search(r"[?&](\$|%24)?alt=sse\b", path):
            self.framing = JsonArray()

    @classmethod
    def prompt(cls, provider: Provider, model: str, instructions: str, text: str, max_tokens: int) -> Request:
        version, folder = ("v1", "publishers/google/models") if provider is VERTEX else ("v1beta", "models")
        body = {"systemInstruction": {"parts": [{"text": instructions}]}, "contents": [cls().user_item(text)]}
        return post(f"/{version}/{quote(model if '/' in model else f'{folder}/{model}')}:generateContent", body)

    @classmethod
    def price_key(cls, model: str) -> tuple[str, str]:
        return "google", model

    def streams(self, body: JsonObject) -> bool:
        return self._streams

    def offers(self, *, streamed: bool) -> set[Ability]:
        return super().offers(streamed=streamed) - {Ability.RAW_ARGUMENTS, Ability.STOP_REASON}

    def options(self, body: JsonObject) -> JsonObject:
        settings = {to_snake(name): value for name, value in (_field(body, "generationConfig") or {}).items()}
        return super().options({**settings, "model": self._model, "stream": self._streams})

    def definitions(self, body: JsonObject) -> dict[str, JsonObject]:
        return {
            str(function["name"]): {
                "description": function.get("description") or "",
                "parameters": _field(function, "parametersJsonSchema")
                or _json_schema(function.get("parameters") or {}),
            }
            for tool in _listed(body.get("tools"))
            for function in _listed(_field(tool, "functionDeclarations"))
        }

    def remote_servers(self, body: JsonObject) -> list[str]:
        servers = [tool.get("mcpServers") or tool.get("mcp_servers") for tool in body.get("tools") or ()]
        return [one for one in leaves(servers) if isinstance(one, str) and re.match("https?://", one)]

    def conversation(self, body: JsonObject) -> Conversation:
        instructions = _field(body, "systemInstruction")
        messages = [Message("system", _said(_parts(instructions)))] if instructions else []
        turn: list[JsonObject] = []
        # The calls of the model's latest turn that have no result yet, each after the id that it came with.
        waiting: list[tuple[Json, ToolCall]] = []
        for item in _listed(body["contents"]):
            if self.speaker(item) == "assistant":
                # Clients store a streamed turn as one item for each chunk.
                turn = [*turn, *_parts(item)] if turn and messages.pop() else _parts(item)
                messages.append(Message("assistant", _text(turn), calls := _calls(turn)))
                waiting = [(part.get("id"), call) for part, call in zip(_functions(turn), calls, strict=True)]
                continue
            turn, others = [], []
            for part in _parts(item):
                if result := _field(part, "functionResponse"):
                    messages.append(_result(result, waiting))
                else:
                    others.append(part)
            messages += [Message(self.speaker(item), _said(others))] if others else []
        hosted = (
            kind for tool in _listed(body.get("tools")) for kind in tool if _snake(kind) != "function_declarations"
        )
        return Conversation(self._model, tuple(messages), (*self.definitions(body), *hosted), self._streams)

    def items(self, body: JsonObject) -> list[JsonObject]:
        return _listed(body.get("contents"))

    def speaker(self, item: JsonObject) -> Role:
        return "assistant" if item.get("role") == "model" else "user"

    def user_item(self, text: str) -> JsonObject:
        return {"role": "user", "parts": [{"text": text}]}

    def reword(self, item: Json, change: Callable[[str], str]) -> None:
        for part in _parts(item):
            if result := _field(part, "functionResponse"):
                response = result.get("response") or {}
                response.update({key: map_text(value, change) for key, value in response.items()})
            elif _is_text(part):
                part["text"] = change(part["text"])

    def result_slots(self, body: JsonObject) -> Iterator[JsonObject]:
        parts = (part for item in self.items(body) if self.speaker(item) == "user" for part in _parts(item))
        return filter(None, (_field(part, "functionResponse") for part in parts))

    def put_result(self, slot: JsonObject, text: str, error: bool) -> None:
        key, value = _wrapper(slot.get("response")), parsed(text)
        if error:
            slot["response"] = {"error": text}
        elif key in {"", "error"}:
            slot["response"] = value if isinstance(value, dict) else {"output": text}
        else:
            keeps_type = value is not None and not isinstance(slot["response"][key], str)
            slot["response"] = {key: value if keeps_type else text}

    def with_model(self, request: Request, model: str) -> Request:
        name = quote(model.rpartition("/")[2])
        return replace(request, path=_CALL.sub(lambda call: f"/{name}:{call['method']}", request.path))

    def read_whole(self, body: JsonObject) -> ParsedReply:
        if body.keys().isdisjoint({"candidates", "promptFeedback"}):
            raise KeyError("candidates")
        return self.read_stream([body]).replace(whole=True)

    def read_stream(self, events: list[JsonObject]) -> ParsedReply:
        if error := next((event["error"] for event in events if event.get("error")), None):
            return ParsedReply(text=str(error["message"]), error=True)
        parts = [part for event in events for part in _reply_parts(event)]
        head = {key: value for event in events for key, value in event.items()}
        usage, endings = head.get("usageMetadata") or {}, set(filter(None, map(_ending, events)))
        return ParsedReply(
            id=str(head.get("responseId", "")),
            text=_text(parts),
            calls=_calls(parts),
            hosted=_hosted(parts, list(map(_candidate, events))),
            whole=bool(endings),
            stop=next((stop for stop, name in _STOPS.items() if name in endings), ""),
            input_tokens=usage.get("promptTokenCount", 0) + usage.get("toolUsePromptTokenCount", 0),
            cache_read_tokens=usage.get("cachedContentTokenCount") or 0,
            output_tokens=usage.get("candidatesTokenCount", 0) + usage.get("thoughtsTokenCount", 0),
        )

    def outcome(self, status: int | None, body: bytes) -> ParsedReply:
        # A request for an array gets its error in one too.
        refused = status is not None and status >= 300
        return super().outcome(status, body.strip().strip(b"[]") if refused else body)

    def read_piece(self, event: JsonObject) -> Piece | None:
        if text := _text(parts := _reply_parts(event)):
            return Piece("text", text)
        if thoughts := _thoughts(parts):
            return Piece("reasoning", "".join(part["text"] for part in thoughts))
        return Piece("arguments") if _functions(parts) else Piece("end") if _ending(event) else None

    def with_piece(self, event: JsonObject, text: str) -> JsonObject:
        if not _text(parts := _reply_parts(event)) and (thoughts := _thoughts(parts)):
            _spread(thoughts, text)
        else:
            _put_text([parts], text)
        return event

    def without_end(self, event: JsonObject) -> JsonObject:
        _candidate(event).pop("finishReason", None)
        return event

    def shorten(self, event: bytes, keep: int) -> bytes:
        data = self.framing.data(event)
        if (piece := self.read_piece(data)) and keep < len(piece.text):
            # The calls would have come after the text that is cut.
            parts = _reply_parts(data)
            parts[:] = [part for part in parts if "functionCall" not in part]
        return super().shorten(self.framing.with_data(event, data), keep)

    def keep_alive(self) -> bytes:
        # google-genai takes an SSE comment for the start of an error.
        return b"\r\n\r\n"

    def write_whole(self, turn: ParsedReply, request: JsonObject) -> JsonObject:
        parts: list[JsonObject] = [{"text": turn.text}] if turn.text or not turn.calls else []
        parts[:0] = [{"text": turn.reasoning, "thought": True}] if turn.reasoning else []
        for index, call in enumerate(turn.calls):
            given = {"id": call.id} if call.id and "#" not in call.id else {}
            signature = {} if index else {"thoughtSignature": _NO_SIGNATURE}
            parts.append({"functionCall": {**given, "name": call.name, "args": call.values}, **signature})
        reply = self._chunk(turn, parts)
        _candidate(reply)["finishReason"] = _STOPS.get(turn.stop, "STOP")
        reply["usageMetadata"] = {
            "promptTokenCount": turn.input_tokens,
            "candidatesTokenCount": turn.output_tokens,
            "totalTokenCount": turn.input_tokens + turn.output_tokens,
        }
        return reply

    def write_stream(self, turn: ParsedReply, request: JsonObject) -> Iterator[bytes]:
        texts = fragments(turn.text)
        last = "" if turn.calls or not texts else texts.pop()
        for text in fragments(turn.reasoning):
            yield self.framing.event(self._chunk(turn, [{"text": text, "thought": True}]))
        for text in texts:
            yield self.framing.event(self._chunk(turn, [{"text": text}]))
        yield self.framing.event(self.write_whole(turn.replace(text=last, reasoning=""), request))

    def _chunk(self, turn: ParsedReply, parts: list[JsonObject]) -> JsonObject:
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0}
        return {"candidates": [candidate], "modelVersion": self._model, "responseId": turn.id}

    def edit_reply(self, reply: Reply, events: list[bytes], turn: ParsedReply, request: JsonObject) -> Reply | None:
        events = events if reply.streamed else [b"".join(events)]
        before = [self.framing.data(event) if reply.streamed else parsed_object(event) for event in events]
        after = copy.deepcopy(before)
        candidates = [candidate for candidate in map(_candidate, after) if candidate]
        if not candidates:
            return self.reply(turn, request)
        lists = [one.setdefault("content", {"role": "model"}).setdefault("parts", []) for one in candidates]
        _put_text(lists, turn.text)
        _put_calls(lists, turn.calls)
        for candidate in candidates:
            if turn.stop in _STOPS and "finishReason" in candidate:
                candidate["finishReason"] = _STOPS[turn.stop]
        if after == before:
            return None
        if not reply.streamed:
            return reply.with_events([json.dumps(after[0]).encode()])
        edits = zip(events, before, after, strict=True)
        return reply.with_events(
            [event if old == new else self.framing.with_data(event, new) for event, old, new in edits]
        )

    def passthrough_reply(self, request: Request) -> Reply | None:
        counts = self.path.endswith(":countTokens")
        return Reply.of(200, b'{"totalTokens": %d}' % (len(request.body) // 4)) if counts else None

    def error_body(self, status: int, failure: Failure) -> JsonObject:
        kind, message = _STATUSES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT"), failure.message
        if failure.reason == "overflow":
            message = f"The input token count exceeds the maximum number of tokens allowed: {message}"
        error: JsonObject = {"code": status, "message": message, "status": kind}
        if failure.retry_after is not None:
            wait = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{failure.retry_after:g}s"}
            error["details"] = [wait]
        return {"error": error}

    def error_event(self, failure: Failure, index: int) -> bytes:
        event = super().error_event(replace(failure, status=503) if failure.status == 529 else failure, index)
        if isinstance(self.framing, JsonArray):
            return event + b"]" if index else b"".join(self.framing.stream([event]))
        return event


def _field(holder: JsonObject, name: str) -> Json:
    """A request may spell a field in camel case or in snake case."""
    return holder.get(name) or holder.get(_snake(name))


def _listed(value: Json) -> list[JsonObject]:
    """A request may give one object in place of a list."""
    return [value] if isinstance(value, dict) else value or []


def _parts(content: JsonObject) -> list[JsonObject]:
    return _listed(content.get("parts"))


def _candidate(reply: JsonObject) -> JsonObject:
    return next((candidate for candidate in reply.get("candidates") or () if not candidate.get("index")), {})


def _reply_parts(reply: JsonObject) -> list[JsonObject]:
    return _parts(_candidate(reply).get("content") or {})


def _ending(reply: JsonObject) -> str:
    return str(_candidate(reply).get("finishReason") or (reply.get("promptFeedback") or {}).get("blockReason") or "")


def _is_text(part: JsonObject) -> bool:
    return isinstance(part.get("text"), str) and not part.get("thought")


def _thoughts(parts: list[JsonObject]) -> list[JsonObject]:
    return [part for part in parts if part.get("thought") and part.get("text")]


def _text(parts: list[JsonObject]) -> str:
    return "".join(part["text"] for part in parts if _is_text(part))


def _said(parts: list[JsonObject]) -> str:
    """The text of a user's parts. One that is not text, such as an image, shows as its kind."""
    return "\n".join(part["text"] if _is_text(part) else f"[{next(iter(part), '')}]" for part in parts)


def _functions(parts: list[JsonObject]) -> list[JsonObject]:
    """The function calls among `parts`. One with no name only continues the arguments of the one before."""
    return [call for part in parts if (call := _field(part, "functionCall")) and call.get("name")]


def _calls(parts: list[JsonObject]) -> tuple[ToolCall, ...]:
    calls, seen = [], Counter[str]()
    for function in _functions(parts):
        name = str(function["name"])
        # Sorted, since an object's keys may come back in another order.
        calls.append(
            ToolCall(positional_id(name, seen[name]), name, json.dumps(function.get("args") or {}, sort_keys=True))
        )
        seen[name] += 1
    return tuple(calls)


def _hosted(parts: list[JsonObject], candidates: list[JsonObject]) -> tuple[HostedCall, ...]:
    """The provider's own calls. Code and its result are parts, and a search or a fetch shows only in metadata."""
    results = (part["codeExecutionResult"] for part in parts if "codeExecutionResult" in part)
    found: list[tuple[str, Json, JsonObject]] = [
        ("code_execution", part["executableCode"], next(results, {})) for part in parts if "executableCode" in part
    ]
    invoked = [part["toolCall"] for part in parts if "toolCall" in part]
    found += [
        (call.get("toolName") or str(call.get("toolType")).lower(), call.get("args") or {}, {}) for call in invoked
    ]
    latest = {} if invoked else {key: value for candidate in candidates for key, value in candidate.items() if value}
    if queries := latest.get("groundingMetadata", {}).get("webSearchQueries"):
        found.append(("google_search", {"queries": queries}, {}))
    if pages := latest.get("urlContextMetadata", {}).get("urlMetadata"):
        found.append(("url_context", {"urls": [page.get("retrievedUrl") for page in pages]}, {}))
    return tuple(
        HostedCall(
            ToolCall(positional_id(name, index), name, json.dumps(arguments)),
            result.get("output", ""),
            result.get("outcome", "OUTCOME_OK") != "OUTCOME_OK",
        )
        for index, (name, arguments, result) in enumerate(found)
    )


def _wrapper(response: Json) -> str:
    """The key that merely wraps a function's result, or an empty one."""
    return (
        next(iter(response))
        if isinstance(response, dict) and len(response) == 1 and response.keys() <= _WRAPPERS
        else ""
    )


def _result(result: JsonObject, waiting: list[tuple[Json, ToolCall]]) -> Message:
    """A function's result. It answers the `waiting` call that has its id, or else the first with its name."""
    name, response = str(result.get("name")), result.get("response")
    named = [pair for pair in waiting if pair[1].name == name]
    answered = min(named, key=lambda pair: pair[0] != result.get("id"), default=None)
    if answered:
        waiting.remove(answered)
    key, call_id = _wrapper(response), answered[1].id if answered else positional_id(name, -1)
    return Message("tool", as_text(result["response"][key] if key else response), call_id=call_id, error=key == "error")


def _put_text(lists: list[list[JsonObject]], text: str) -> None:
    """Make `text` the text of these lists of parts. No part is removed, since one may carry a signature."""
    parts = [part for one in lists for part in one if _is_text(part)]
    if _text(parts) == text:
        return
    if not parts:
        lists[-1].append({"text": text})
    _spread(parts, text)


def _spread(parts: list[JsonObject], text: str) -> None:
    """Share `text` out among `parts`, which keep their lengths as far as it goes."""
    for part in parts:
        size = len(text) if part is parts[-1] else len(part["text"])
        part["text"], text = text[:size], text[size:]


def _put_calls(lists: list[list[JsonObject]], calls: tuple[ToolCall, ...]) -> None:
    """Make `calls` the calls of these lists of parts. Each keeps its signature, and its id unless that is to go."""
    places = [(parts, part) for parts in lists for part in parts if _functions([part])]
    for (_, part), old, new in zip(places, _calls([part for _, part in places]), calls, strict=False):
        function = part["functionCall"]
        function |= {"name": new.name} | ({} if new.arguments == old.arguments else {"args": new.values})
        if not new.id:
            function.pop("id", None)
    for parts, part in places[len(calls) :]:
        parts.remove(part)
        parts += [] if parts else [{"text": ""}]
    for index, call in list(enumerate(calls))[len(places) :]:
        parts, last = places[-1] if places else (lists[-1], {"functionCall": {}})
        args = last["functionCall"].get("args")
        function = {"name": call.name, "args": args if args == call.values else call.values}
        if given := last["functionCall"].get("id"):
            function["id"] = given if call.id == calls[index - 1].id else f"{given}x{index}"
        parts.append({"functionCall": function, **({} if index else {"thoughtSignature": _NO_SIGNATURE})})


def _json_schema(schema: JsonObject) -> JsonObject:
    """The JSON Schema for one of Gemini's, which has types in capitals, `nullable`, and perhaps keys in snake case."""
    converted: JsonObject = {
        key: schema[key] for key in ("description", "required", "minimum", "maximum") if key in schema
    }
    nullable, kind = bool(schema.get("nullable")), str(schema.get("type", "")).lower()
    if kind not in {"", "type_unspecified"}:
        converted["type"] = [kind, "null"] if nullable else kind
    # The values of an enum are written as strings, whatever its type.
    if kind == "string" and schema.get("enum"):
        converted["enum"] = [*schema["enum"], *[None] * nullable]
    if schema.get("properties"):
        converted["properties"] = {name: _json_schema(one) for name, one in schema["properties"].items()}
    if schema.get("items"):
        converted["items"] = _json_schema(schema["items"])
    if choices := _field(schema, "anyOf"):
        converted["anyOf"] = [*map(_json_schema, choices), *[{"type": "null"}] * nullable]
    return converted
