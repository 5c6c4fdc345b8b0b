"""OpenAI Chat Completions."""

import json
import re
from collections.abc import Iterator
from typing import ClassVar

from faultkeep.core.conversation import Conversation, Message, ParsedReply, Stop, ToolCall
from faultkeep.core.data import JsonObject, canonical
from faultkeep.core.exchange import Piece, Request
from faultkeep.protocols import sse
from faultkeep.protocols.model import ModelProtocol, error_text, fragments, post, text_of
from faultkeep.protocols.provider import Provider

_STOPS: dict[str, Stop] = {"length": "length", "stop": "end"}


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
    clues=r"openai|gpt-|from agents import",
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
    name = "chat"
    paths = "/chat/completions$"
    providers = (OPENAI, AZURE)
    passthrough_paths = "/(audio|embeddings|files|images|moderations|rerank|tokenize|traces|uploads|vector_stores)(/|$)"
    empty_reply: ClassVar[JsonObject] = {"choices": []}
    id_prefix = "chatcmpl-"

    @classmethod
    def prompt(cls, provider: Provider, model: str, instructions: str, text: str, max_tokens: int) -> Request:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        return post("/v1/chat/completions", {"model": model, "messages": messages})

    def conversation(self, body: JsonObject) -> Conversation:
        messages = tuple(
            Message(
                self.speaker(item),
                text_of(item.get("content")),
                _calls(item),
                str(item.get("tool_call_id") or ""),
            )
            for item in body["messages"]
        )
        tools = tuple(str(_inner(tool).get("name", tool.get("type"))) for tool in body.get("tools") or ())
        size = len(canonical(body["tools"])) if tools else 0
        return Conversation(str(body.get("model", "")), messages, tools, bool(body.get("stream")), definitions=size)

    def result_slots(self, body: JsonObject) -> Iterator[JsonObject]:
        return (item for item in body["messages"] if item["role"] == "tool")

    def put_result(self, slot: JsonObject, text: str, error: bool) -> None:
        slot["content"] = text

    def read_whole(self, body: JsonObject) -> ParsedReply:
        message = body["choices"][0]["message"]
        return _turn(body, text_of(message.get("content") or message.get("refusal")), _calls(message)).stopped(
            _STOPS.get(body["choices"][0].get("finish_reason"), "")
        )

    def read_stream(self, events: list[JsonObject]) -> ParsedReply:
        text: list[str] = []
        calls: dict[object, list[str]] = {}
        head: JsonObject = {}
        finished = ""
        for event in events:
            if event.get("error"):
                return ParsedReply(text=error_text(event), error=True)
            head |= {key: event[key] for key in ("id", "usage") if event.get(key)}
            choice = _choice(event)
            delta = choice.get("delta") or {}
            finished = finished or choice.get("finish_reason") or ""
            text.append(text_of(delta.get("content")))
            for part in delta.get("tool_calls") or ():
                call, function = calls.setdefault(part.get("index", part.get("id")), ["", "", ""]), _inner(part)
                call[0] = part.get("id") or call[0]
                call[1] = function.get("name") or call[1]
                call[2] += function.get("arguments") or ""
        return (
            _turn(head, "".join(text), tuple(ToolCall(*call) for call in calls.values()))
            .replace(whole=bool(finished))
            .stopped(_STOPS.get(finished, ""))
        )

    def write_whole(self, turn: ParsedReply, request: JsonObject) -> JsonObject:
        message: JsonObject = {"role": "assistant", "content": turn.text or (None if turn.calls else "")}
        if turn.calls:
            message["tool_calls"] = [_call(call, call.arguments) for call in turn.calls]
        choice = {"index": 0, "message": message, "finish_reason": _finish(turn)}
        return {**_head(turn, request, "chat.completion"), "choices": [choice], "usage": _usage(turn)}

    def write_stream(self, turn: ParsedReply, request: JsonObject) -> Iterator[bytes]:
        head = _head(turn, request, "chat.completion.chunk")

        def chunk(delta: JsonObject, finish: str | None = None) -> bytes:
            return sse.event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

        yield chunk({"role": "assistant", "content": ""})
        for text in fragments(turn.text):
            yield chunk({"content": text})
        for index, call in enumerate(turn.calls):
            yield chunk({"tool_calls": [{"index": index, **_call(call, "")}]})
            for text in fragments(call.arguments):
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": text}}]})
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
        return Piece("end") if choice.get("finish_reason") else None

    def with_piece(self, event: JsonObject, text: str) -> JsonObject:
        piece, choice = self.read_piece(event), _choice(event)
        if piece and piece.kind == "arguments":
            _inner(choice["delta"]["tool_calls"][-1])["arguments"] = text
        elif piece:
            choice["delta"]["content"] = text
        return event

    def without_end(self, event: JsonObject) -> JsonObject:
        _choice(event)["finish_reason"] = None
        return event


def _inner(item: JsonObject) -> JsonObject:
    return item.get("function") or item.get("custom") or {}


def _choice(event: JsonObject) -> JsonObject:
    return next((choice for choice in event.get("choices") or () if not choice.get("index")), {})


def _calls(message: JsonObject) -> tuple[ToolCall, ...]:
    calls = []
    for call in message.get("tool_calls") or ():
        function = _inner(call)
        arguments = function.get("arguments", function.get("input", ""))
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        calls.append(ToolCall(str(call.get("id") or ""), str(function.get("name") or ""), text))
    return tuple(calls)


def _turn(body: JsonObject, text: str, calls: tuple[ToolCall, ...]) -> ParsedReply:
    usage = body.get("usage") or {}
    return ParsedReply(
        id=str(body.get("id", "")),
        text=text,
        calls=calls,
        input_tokens=usage.get("prompt_tokens") or 0,
        output_tokens=usage.get("completion_tokens") or 0,
    )


def _head(turn: ParsedReply, request: JsonObject, kind: str) -> JsonObject:
    return {"id": f"chatcmpl-{turn.id}", "object": kind, "created": 1, "model": request.get("model", "")}


def _call(call: ToolCall, arguments: str) -> JsonObject:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _finish(turn: ParsedReply) -> str:
    return {"length": "length", "end": "stop"}.get(turn.stop, "tool_calls" if turn.calls else "stop")


def _usage(turn: ParsedReply) -> JsonObject:
    return {
        "prompt_tokens": turn.input_tokens,
        "completion_tokens": turn.output_tokens,
        "total_tokens": turn.input_tokens + turn.output_tokens,
    }
