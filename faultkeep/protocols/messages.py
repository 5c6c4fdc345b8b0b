"""Anthropic Messages."""

import json
from collections.abc import Iterator
from typing import ClassVar

from faultkeep.core.conversation import Conversation, Message, ParsedReply, Stop, ToolCall
from faultkeep.core.data import JsonObject
from faultkeep.core.exchange import Ability, Failure, Piece, Request
from faultkeep.protocols.model import ModelProtocol, error_text, fragments, post, text_of
from faultkeep.protocols.provider import Provider

_ERRORS = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_STOPS: dict[Stop, str] = {"length": "max_tokens", "end": "end_turn"}
_FIELDS = {"text_delta": "text", "input_json_delta": "partial_json"}
_INPUT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")

ANTHROPIC = Provider(
    name="anthropic",
    title="Anthropic",
    base_urls={"ANTHROPIC_BASE_URL": "", "ANTHROPIC_API_URL": ""},
    keys=("ANTHROPIC_API_KEY",),
    url="https://api.anthropic.com",
    url_pattern="anthropic",
    own_hosts=r"api\.anthropic\.com",
    key_header=("x-api-key", ""),
    key_prefix="sk-ant-",
    clues="anthropic|claude",
)


class Messages(ModelProtocol):
    name = "messages"
    paths = "/messages$"
    providers: ClassVar[tuple[Provider, ...]] = (ANTHROPIC,)
    passthrough_paths = "/(count_tokens|event_logging)(/|$)"
    empty_reply: ClassVar[JsonObject] = {"content": []}
    id_prefix = "msg_"

    @classmethod
    def prompt(cls, provider: Provider, model: str, instructions: str, text: str, max_tokens: int) -> Request:
        messages = [{"role": "user", "content": text}]
        body = {"model": model, "system": instructions, "messages": messages, "max_tokens": max_tokens}
        return post("/v1/messages", body, {"anthropic-version": "2023-06-01"})

    def offers(self, *, streamed: bool) -> set[Ability]:
        return super().offers(streamed=streamed) - (set() if streamed else {Ability.RAW_ARGUMENTS})

    def keep_alive(self) -> bytes:
        return self.framing.event({"type": "ping"})

    def conversation(self, body: JsonObject) -> Conversation:
        messages = [Message("system", text_of(body["system"]))] if body.get("system") else []
        for item in body["messages"]:
            blocks = _blocks(item)
            results = [block for block in blocks if block["type"] == "tool_result"]
            messages += [
                Message("tool", text_of(b.get("content")), call_id=str(b["tool_use_id"]), error=bool(b.get("is_error")))
                for b in results
            ]
            if item["role"] == "assistant":
                messages.append(Message("assistant", _text(blocks), _calls(blocks)))
            elif len(results) < len(blocks):
                rest = [block for block in blocks if block["type"] != "tool_result"]
                messages.append(Message(self.speaker(item), text_of(rest)))
        tools = tuple(str(tool.get("name", tool.get("type"))) for tool in body.get("tools") or ())
        return Conversation(str(body.get("model", "")), tuple(messages), tools, bool(body.get("stream")))

    def result_slots(self, body: JsonObject) -> Iterator[JsonObject]:
        blocks = (block for item in body["messages"] for block in _blocks(item))
        return (block for block in blocks if block["type"] == "tool_result")

    def put_result(self, slot: JsonObject, text: str, error: bool) -> None:
        slot.update(content=text, is_error=error)

    def error_body(self, status: int, failure: Failure) -> JsonObject:
        kind = _ERRORS.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": failure.message}}

    def read_whole(self, body: JsonObject) -> ParsedReply:
        usage = body.get("usage") or {}
        return ParsedReply(
            id=str(body.get("id", "")),
            text=_text(body["content"]),
            calls=_calls(body["content"]),
            input_tokens=sum(usage.get(name) or 0 for name in _INPUT_TOKENS),
            output_tokens=usage.get("output_tokens") or 0,
        ).stopped(next((stop for stop, name in _STOPS.items() if name == body.get("stop_reason")), ""))

    def read_stream(self, events: list[JsonObject]) -> ParsedReply:
        message: JsonObject = {}
        blocks: dict[int, JsonObject] = {}
        for event in events:
            kind = event.get("type")
            if kind == "error":
                return ParsedReply(text=error_text(event), error=True)
            if kind == "message_start":
                message = event["message"]
            elif kind == "content_block_start":
                blocks[event["index"]] = event["content_block"]
            elif kind == "content_block_delta" and (field := _FIELDS.get(event["delta"]["type"])):
                block = blocks[event["index"]]
                block[field] = block.get(field, "") + event["delta"][field]
            elif kind == "message_delta":
                message["stop_reason"] = event["delta"].get("stop_reason")
                counts = {name: count for name, count in (event.get("usage") or {}).items() if count}
                message["usage"] = {**(message.get("usage") or {}), **counts}
        whole = any(event.get("type") == "message_stop" for event in events)
        return self.read_whole({**message, "content": list(blocks.values())}).replace(whole=whole)

    def write_whole(self, turn: ParsedReply, request: JsonObject) -> JsonObject:
        content: list[JsonObject] = [{"type": "text", "text": turn.text}] if turn.text else []
        content += [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.values} for c in turn.calls]
        return {
            "id": f"msg_{turn.id}",
            "type": "message",
            "role": "assistant",
            "model": request.get("model", ""),
            "content": content,
            "stop_reason": _STOPS.get(turn.stop, "tool_use" if turn.calls else "end_turn"),
            "stop_sequence": None,
            "usage": {"input_tokens": turn.input_tokens, "output_tokens": turn.output_tokens},
        }

    def write_stream(self, turn: ParsedReply, request: JsonObject) -> Iterator[bytes]:
        message = self.write_whole(turn, request)
        usage = {"input_tokens": turn.input_tokens, "output_tokens": 0}
        opened: JsonObject = {**message, "content": [], "stop_reason": None, "usage": usage}
        yield self.framing.event({"type": "message_start", "message": opened})
        arguments = (call.arguments for call in turn.calls)
        for index, block in enumerate(message["content"]):
            is_text = block["type"] == "text"
            kind, whole = ("text_delta", turn.text) if is_text else ("input_json_delta", next(arguments))
            empty = {**block, "text": ""} if is_text else {**block, "input": {}}
            yield self.framing.event({"type": "content_block_start", "index": index, "content_block": empty})
            for text in fragments(whole):
                delta = {"type": kind, _FIELDS[kind]: text}
                yield self.framing.event({"type": "content_block_delta", "index": index, "delta": delta})
            yield self.framing.event({"type": "content_block_stop", "index": index})
        stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield self.framing.event(
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": turn.output_tokens}}
        )
        yield self.framing.event({"type": "message_stop"})

    def read_piece(self, event: JsonObject) -> Piece | None:
        kind = event.get("type")
        if kind == "content_block_delta" and (field := _FIELDS.get(event["delta"]["type"])):
            return Piece("text" if field == "text" else "arguments", event["delta"][field], str(event["index"]))
        return Piece("end") if kind in {"message_delta", "message_stop"} else None

    def with_piece(self, event: JsonObject, text: str) -> JsonObject:
        event["delta"][_FIELDS[event["delta"]["type"]]] = text
        return event


def _blocks(item: JsonObject) -> list[JsonObject]:
    content = item["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(blocks: list[JsonObject]) -> str:
    return "".join(block.get("text", "") for block in blocks if block["type"] == "text")


def _calls(blocks: list[JsonObject]) -> tuple[ToolCall, ...]:
    return tuple(
        ToolCall(str(b["id"]), str(b["name"]), b.get("partial_json") or json.dumps(b.get("input", {})))
        for b in blocks
        if b["type"] == "tool_use"
    )
