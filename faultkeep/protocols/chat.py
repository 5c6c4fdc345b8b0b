"""OpenAI Chat Completions."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, zip_longest
from typing import ClassVar

from faultkeep.core.conversation import Conversation, Message, ParsedReply, Stop, ToolCall, positional_id
from faultkeep.core.data import JsonObject, as_text, canonical, parsed
from faultkeep.core.exchange import Ability, Piece, Request
from faultkeep.protocols import sse
from faultkeep.protocols.model import ModelProtocol, error_text, fragments, post, text_of, with_text
from faultkeep.protocols.provider import Provider

_STOPS: dict[str, Stop] = {"length": "length", "stop": "end", "content_filter": "filtered", "tool_calls": "calls"}
_MOST_CHARACTERS = 200
_CALL_KEYS = ("tool_calls", "function_call")
# OpenAI shows no reasoning here. Compatible hosts do, under one or both of these.
_REASONING_KEYS = ("reasoning_content", "reasoning")


class _OpenAI(Provider):
    def join(self, base: str, path: str) -> str | None:
        if re.search(r"/v\d\w*(/|$)", base.partition("://")[2]):
            return base + re.sub(r"^/v1(?=/|$)", "", path)
        return f"{base}/v1{path}" if path in {"/chat/completions", "/responses", "/messages"} else None


class _Azure(Provider):
    def join(self, base: str, path: str) -> str | None:
        # Azure's client spells out the whole path, deployment and all.
        return re.sub(r"(?<!/)/openai(/.*)?$", "", base) + path if path.startswith("/openai/") else None


OPENAI = _OpenAI(
    name="openai",
    title="OpenAI",
    base_urls={"OPENAI_BASE_URL": "/v1", "OPENAI_API_BASE": "/v1"},
    keys=("OPENAI_API_KEY",),
    url="https://api.openai.com",
    own_hosts=r"api\.openai\.com",
)
AZURE = _Azure(
    name="azure",
    title="Azure OpenAI",
    base_urls={"AZURE_OPENAI_ENDPOINT": ""},
    keys=("AZURE_OPENAI_API_KEY",),
    url_pattern=r"://[^/]*\.(azure\.(com|us|cn)|azure-api\.net)(:\d+)?(/|$)",
    telemetry_name="openai",
    # Some agents turn to Azure as soon as its variable is set.
    on_request=True,
    also_serves="openai",
)


class Chat(ModelProtocol):
    """A legacy `function_call` has no id, so it is known by its position."""

    name = "chat"
    paths = "/chat/completions$"
    providers = (OPENAI, AZURE)
    passthrough_paths = "/(audio|embeddings|files|images|moderations|rerank|tokenize|traces|uploads|vector_stores)(/|$)"
    empty_reply: ClassVar[JsonObject] = {"choices": []}
    id_prefix = "chatcmpl-"
    id_keys = ("id", "tool_call_id")

    @classmethod
    def prompt(cls, provider: Provider, model: str, instructions: str, text: str, max_tokens: int) -> Request:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        return post("/v1/chat/completions", {"model": model, "messages": messages})

    def offers(self, *, streamed: bool) -> set[Ability]:
        return super().offers(streamed=streamed) | ({Ability.CALL_INDEX} if streamed else set())

    def conversation(self, body: JsonObject) -> Conversation:
        messages = tuple(
            Message(
                self.speaker(item),
                text_of(item.get("content")),
                _calls(item),
                positional_id(item.get("name"), 0)
                if item.get("role") == "function"
                else item.get("tool_call_id") or "",
            )
            for item in body["messages"]
        )
        tools = tuple(str(_inner(tool).get("name", tool.get("type"))) for tool in body.get("tools") or ())
        size = len(canonical(body["tools"])) if tools else 0
        tools += tuple(str(function["name"]) for function in body.get("functions") or ())
        model, empty = str(body.get("model", "")), any(map(_lacks_content, body["messages"]))
        streamed, roleless = bool(body.get("stream")), self.lacks_a_role(body)
        return Conversation(model, messages, tools, streamed, definitions=size, empty_turn=empty, roleless=roleless)

    def result_slots(self, body: JsonObject) -> Iterator[JsonObject]:
        return (item for item in body["messages"] if self.speaker(item) == "tool")

    def call_slots(self, body: JsonObject) -> Iterator[JsonObject]:
        return (call for item in body["messages"] for call in item.get("tool_calls") or ())

    def put_result(self, slot: JsonObject, text: str, error: bool) -> None:
        slot["content"] = with_text(slot.get("content"), text)

    def read_whole(self, body: JsonObject) -> ParsedReply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        return ParsedReply(
            id=str(body.get("id", "")),
            text=text_of(choice["message"].get("content") or choice["message"].get("refusal")),
            calls=_calls(choice["message"]),
            input_tokens=usage.get("prompt_tokens") or 0,
            cache_read_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
            output_tokens=usage.get("completion_tokens") or 0,
        ).stopped(_STOPS.get(choice.get("finish_reason"), ""))

    def read_stream(self, events: list[JsonObject]) -> ParsedReply:
        if error := next((event for event in events if event.get("error")), None):
            return ParsedReply(text=error_text(error), error=True)
        head = {key: event[key] for event in events for key in ("id", "usage") if event.get(key)}
        finish = next(filter(None, (_choice(event).get("finish_reason") for event in events)), "")
        choice = {"message": _assembled(events), "finish_reason": finish}
        return self.read_whole({**head, "choices": [choice]}).replace(whole=bool(finish))

    def edit_whole(self, body: JsonObject, old: ParsedReply, turn: ParsedReply) -> JsonObject:
        choice = body["choices"][0]
        message = choice["message"]
        if turn.text != old.text:
            message["content"] = turn.text
        if turn.calls != old.calls:
            calls = _edited_calls(message, turn)
            choice["message"] = {key: one for key, one in message.items() if key not in _CALL_KEYS} | calls
        if _finish(turn) != _finish(old):
            choice["finish_reason"] = _finish(turn)
        return body

    def edit_stream(self, events: list[JsonObject], old: ParsedReply, turn: ParsedReply) -> list[JsonObject]:
        deltas: list[JsonObject] = []
        replaced: list[str] = []
        if turn.text != old.text:
            replaced.append("content")
            deltas += [{"content": text} for text in fragments(turn.text)]
        if turn.calls != old.calls or turn.text != old.text:
            replaced += _CALL_KEYS
            deltas += _call_deltas(_edited_calls(_assembled(events), turn))
        return _with_deltas(events, replaced, deltas, "" if _finish(turn) == _finish(old) else _finish(turn))

    def write_whole(self, turn: ParsedReply, request: JsonObject) -> JsonObject:
        message: JsonObject = {"role": "assistant", "content": turn.text or (None if turn.calls else "")}
        if turn.calls:
            message["tool_calls"] = _edited_calls({}, turn)["tool_calls"]
        if turn.reasoning:
            message["reasoning_content"] = turn.reasoning
        choice = {"index": 0, "message": message, "finish_reason": _finish(turn)}
        return {**_head(turn, request, "chat.completion"), "choices": [choice], "usage": _usage(turn)}

    def write_stream(self, turn: ParsedReply, request: JsonObject) -> Iterator[bytes]:
        head = _head(turn, request, "chat.completion.chunk")

        def chunk(delta: JsonObject, finish: str | None = None) -> bytes:
            return sse.event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

        yield chunk({"role": "assistant", "content": ""})
        yield from (chunk({"reasoning_content": text}) for text in fragments(turn.reasoning))
        for text in fragments(turn.text):
            yield chunk({"content": text})
        yield from map(chunk, _call_deltas(_edited_calls({}, turn)))
        yield chunk({}, _finish(turn))
        if (request.get("stream_options") or {}).get("include_usage"):
            yield sse.event({**head, "choices": [], "usage": _usage(turn)})
        yield b"data: [DONE]\n\n"

    def read_piece(self, event: JsonObject) -> Piece | None:
        choice = _choice(event)
        delta = choice.get("delta") or {}
        if (parts := delta.get("tool_calls")) and (arguments := _inner(parts[-1]).get("arguments")):
            return Piece("arguments", arguments, str(parts[-1].get("index", parts[-1].get("id"))))
        if isinstance(text := delta.get("content"), str) and text:
            return Piece("text", text)
        if keys := _reasoning_keys(delta):
            return Piece("reasoning", delta[keys[0]])
        return Piece("end") if choice.get("finish_reason") else None

    def with_piece(self, event: JsonObject, text: str) -> JsonObject:
        piece, choice = self.read_piece(event), _choice(event)
        if piece and piece.kind == "arguments":
            _inner(choice["delta"]["tool_calls"][-1])["arguments"] = text
        elif piece and piece.kind == "reasoning":
            choice["delta"] |= dict.fromkeys(_reasoning_keys(choice["delta"]), text)
        elif piece:
            choice["delta"]["content"] = text
        return event

    def without_end(self, event: JsonObject) -> JsonObject:
        _choice(event)["finish_reason"] = None
        return event


def with_one_index(events: list[JsonObject]) -> list[JsonObject] | None:
    """The data of a stream's `events`, with its parallel calls whole and under one index. None if it has none."""
    whole = [{"tool_calls": [{"index": 0, **call}]} for call in _assembled(events)["tool_calls"]]
    return _with_deltas(events, ["tool_calls"], whole) if whole[1:] else None


def with_calls_interleaved(events: list[JsonObject]) -> list[JsonObject] | None:
    """As `with_one_index`, with the pieces of its parallel calls in turn."""
    deltas = _call_deltas({"tool_calls": _assembled(events)["tool_calls"]})
    calls = [list(own) for _, own in groupby(deltas, lambda delta: delta["tool_calls"][0]["index"])]
    in_turn = [delta for row in zip_longest(*calls) for delta in row if delta]
    return _with_deltas(events, ["tool_calls"], in_turn) if calls[1:] else None


def with_single_characters(events: list[JsonObject]) -> list[JsonObject] | None:
    """With the first characters of each call's arguments in a piece each. None if it has no call."""

    def pieces(text: str) -> list[str]:
        return [*text[:_MOST_CHARACTERS], *fragments(text[_MOST_CHARACTERS:])]

    deltas = list(_call_deltas({"tool_calls": _assembled(events).get("tool_calls") or ()}, pieces))
    return _with_deltas(events, ["tool_calls"], deltas) if deltas else None


def with_early_finish(events: list[JsonObject]) -> list[JsonObject] | None:
    """With the finish reason in the chunk of the last piece. None if it is there already."""
    end = _end_of(events)
    pieces = [at for at, event in enumerate(events[: end + 1]) if _has_piece(event)]
    if not pieces or pieces[-1] == end:
        return None
    events[end]["choices"] = [_choice(events[end]) | {"delta": _choice(events[pieces[-1]])["delta"]}]
    return [*events[: pieces[-1]], *events[pieces[-1] + 1 :]]


def with_repeated_finish(events: list[JsonObject]) -> list[JsonObject]:
    """With the finish reason once more, in a chunk of its own."""
    end = _end_of(events)
    again = _chunk_like(events[end], _choice(events[end]) | {"delta": {}})
    return [*events[: end + 1], again, *events[end + 1 :]]


def with_empty_piece(events: list[JsonObject]) -> list[JsonObject] | None:
    """With one more piece for its last tool call, which adds nothing. None if it has no call."""
    calls = [(at, call) for at, one in enumerate(events) for call in _delta(one).get("tool_calls") or ()]
    if not calls or (at := calls[-1][0]) >= _end_of(events):
        return None
    piece = {"index": calls[-1][1].get("index", 0), "function": {"arguments": ""}}
    empty = _chunk_like(events[at], _choice(events[at]) | {"delta": {"tool_calls": [piece]}})
    return [*events[: at + 1], empty, *events[at + 1 :]]


def _delta(event: JsonObject) -> JsonObject:
    return _choice(event).get("delta") or {}


def _chunk_like(event: JsonObject, choice: JsonObject) -> JsonObject:
    """Another chunk of the stream of `event`, with this `choice`. The usage is not told twice."""
    return {key: one for key, one in event.items() if key != "usage"} | {"choices": [choice]}


def _has_piece(event: JsonObject) -> bool:
    return any(map(_delta(event).get, ("content", *_CALL_KEYS)))


def _end_of(events: list[JsonObject]) -> int:
    return next(index for index, event in enumerate(events) if _choice(event).get("finish_reason"))


def _lacks_content(item: JsonObject) -> bool:
    """Whether a turn of the model's has nothing in place of its content. An empty text is accepted."""
    others = any(map(item.get, (*_CALL_KEYS, "refusal", "audio")))
    return item.get("role") == "assistant" and item.get("content") is None and not others


def _inner(item: JsonObject) -> JsonObject:
    return item.get("function") or item.get("custom") or {}


def _choice(event: JsonObject) -> JsonObject:
    return next((choice for choice in event.get("choices") or () if not choice.get("index")), {})


def _reasoning_keys(delta: JsonObject) -> list[str]:
    return [key for key in _REASONING_KEYS if delta.get(key) and isinstance(delta[key], str)]


def _with_deltas(
    events: list[JsonObject], replaced: list[str], deltas: list[JsonObject], finish: str = ""
) -> list[JsonObject]:
    """`events` with `deltas` in place of what they bring under the keys `replaced`, and perhaps a new `finish`."""
    end = _end_of(events)
    for event in events:
        for key in replaced:
            (_choice(event).get("delta") or {}).pop(key, None)
    # The event that ends the reply may bring the rest of it too, which has to come before the new deltas.
    ending = _choice(events[end])
    deltas = [*filter(None, [ending.get("delta")]), *deltas]
    ending |= {"delta": {}, "finish_reason": finish or ending["finish_reason"]}
    added = [_chunk_like(events[end], {"index": 0, "delta": delta, "finish_reason": None}) for delta in deltas]
    return [*events[:end], *added, *events[end:]]


def _arguments_key(function: JsonObject) -> str:
    """A custom tool has an input in place of arguments."""
    return "input" if "input" in function else "arguments"


def _calls(message: JsonObject) -> tuple[ToolCall, ...]:
    calls = [(call.get("id"), _inner(call)) for call in message.get("tool_calls") or ()]
    if not calls and (legacy := message.get("function_call")):
        calls = [(positional_id(legacy.get("name"), 0), legacy)]
    return tuple(
        ToolCall(str(given or ""), str(one.get("name") or ""), as_text(one.get(_arguments_key(one), "")))
        for given, one in calls
    )


def _assembled(events: list[JsonObject]) -> JsonObject:
    """The message that a stream's `events` add up to."""
    deltas = [_choice(event).get("delta") or {} for event in events]
    calls: list[JsonObject] = []
    latest: dict[object, JsonObject] = {}
    for part in (part for delta in deltas for part in delta.get("tool_calls") or ()):
        place = part.get("index", part.get("id"))
        call = latest.get(place) or (calls[-1] if calls and place is None else None)
        if call is None or _starts_another(part, call):
            calls.append(call := {})
        latest[place] = call
        _merge(call, part)
    legacy: JsonObject = {}
    for delta in deltas:
        _merge(legacy, delta.get("function_call") or {})
    text = "".join(text_of(delta.get("content")) for delta in deltas)
    return {"content": text, "tool_calls": calls, "function_call": legacy}


def _starts_another(part: JsonObject, call: JsonObject) -> bool:
    """Whether `part` begins a new call at the index of `call`. Some hosts give every parallel call the index 0."""
    if not (_inner(part).get("name") and _inner(call).get("name")):
        return False
    if part.get("id") and call.get("id") and part["id"] != call["id"]:
        return True
    complete = isinstance(parsed(_inner(call).get("arguments", "")), dict)
    return complete and as_text(_inner(part).get("arguments") or "").lstrip().startswith("{")


def _merge(whole: JsonObject, part: JsonObject) -> None:
    for key, value in part.items():
        if key in {"arguments", "input"}:
            whole[key] = whole.get(key, "") + ("" if value is None else as_text(value))
        elif isinstance(value, dict):
            _merge(whole.setdefault(key, {}), value)
        elif value and key != "index":
            whole[key] = value


def _edited_calls(message: JsonObject, turn: ParsedReply) -> JsonObject:
    """The keys of `message` that hold its calls, changed to give those of `turn`. A call keeps its other fields."""
    old = message.get("tool_calls") or []
    if turn.calls and not old and (legacy := message.get("function_call")):
        return {"function_call": legacy | {"name": turn.calls[0].name, "arguments": turn.calls[0].arguments}}
    calls = []
    for index, call in enumerate(turn.calls):
        fields = old[index] if index < len(old) else {}
        kind, inner = "custom" if "custom" in fields else "function", _inner(fields)
        inner = inner | {"name": call.name, _arguments_key(inner): call.arguments}
        calls.append({"id": call.id, "type": kind} | fields | {"id": call.id, kind: inner})
    return {"tool_calls": calls} if calls else {}


def _call_deltas(message: JsonObject, pieces: Callable[[str], Iterable[str]] = fragments) -> Iterator[JsonObject]:
    """The deltas that stream the calls of `message`."""
    if "function_call" in message:
        yield message
    for index, call in enumerate(message.get("tool_calls", ())):
        kind, inner = "custom" if "custom" in call else "function", _inner(call)
        key = _arguments_key(inner)
        yield {"tool_calls": [{"index": index, **call, kind: inner | {key: ""}}]}
        for text in pieces(inner[key]):
            yield {"tool_calls": [{"index": index, kind: {key: text}}]}


def _head(turn: ParsedReply, request: JsonObject, kind: str) -> JsonObject:
    return {"id": f"chatcmpl-{turn.id}", "object": kind, "created": 1, "model": request.get("model", "")}


def _finish(turn: ParsedReply) -> str:
    return {stop: name for name, stop in _STOPS.items()}.get(turn.stop, "tool_calls" if turn.calls else "stop")


def _usage(turn: ParsedReply) -> JsonObject:
    return {
        "prompt_tokens": turn.input_tokens,
        "completion_tokens": turn.output_tokens,
        "total_tokens": turn.input_tokens + turn.output_tokens,
    }
