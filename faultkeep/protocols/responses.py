"""OpenAI Responses."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from faultkeep.core.conversation import Conversation, Message, ParsedReply, Role, ToolCall
from faultkeep.core.data import JsonObject
from faultkeep.core.exchange import Ability, Failure, Piece, Request
from faultkeep.protocols.chat import AZURE, OPENAI
from faultkeep.protocols.model import ModelProtocol, error_text, fragments, offered, post, text_of
from faultkeep.protocols.provider import Provider

_CALLS = {"function_call", "custom_tool_call"}
_RESULTS = {"function_call_output", "custom_tool_call_output"}
_ENDS = {"response.completed", "response.incomplete", "response.failed"}
_ARGUMENTS = {"response.function_call_arguments.delta", "response.custom_tool_call_input.delta"}
_CODEX_COSTS = "/analytics/codex/turn-costs"


class Responses(ModelProtocol):
    name = "responses"
    paths = "/responses$"
    providers = (OPENAI, AZURE)
    passthrough_paths = f"/input_tokens(/|$)|{_CODEX_COSTS}$"
    history_key = "input"
    empty_reply: ClassVar[JsonObject] = {"output": []}
    id_prefix = "resp_"
    stateful = True

    @classmethod
    def prompt(cls, provider: Provider, model: str, instructions: str, text: str, max_tokens: int) -> Request:
        return post("/v1/responses", {"model": model, "instructions": instructions, "input": text, "store": False})

    def withholds(self) -> bool:
        return self.path.endswith(_CODEX_COSTS)

    def offers(self, *, streamed: bool) -> set[Ability]:
        return super().offers(streamed=streamed) - {Ability.STOP_REASON}

    def speaker(self, item: JsonObject) -> Role:
        if "role" in item:
            return super().speaker(item)
        return "tool" if str(item.get("type")).endswith(("_output", "_response")) else "assistant"

    def error_event(self, failure: Failure, index: int) -> bytes:
        error = {"code": "server_error", "message": failure.message, "param": None}
        return self.framing.event({"type": "error", **error, "sequence_number": index})

    def conversation(self, body: JsonObject) -> Conversation:
        messages = [Message("system", text_of(body["instructions"]))] if body.get("instructions") else []
        for item in self.items(body):
            kind = item.get("type", "message")
            if kind == "message":
                messages.append(Message(self.speaker(item), text_of(item.get("content"))))
            elif kind in _RESULTS:
                messages.append(Message("tool", text_of(item.get("output")), call_id=str(item.get("call_id"))))
            elif kind in _CALLS:
                last = messages.pop() if messages and messages[-1].role == "assistant" else Message("assistant")
                messages.append(replace(last, calls=(*last.calls, _call(item))))
        tools = tuple(str(tool.get("name", tool.get("type"))) for _, tool in offered(body))
        previous = str(body.get("previous_response_id") or "")
        return Conversation(str(body.get("model", "")), tuple(messages), tools, bool(body.get("stream")), previous)

    def result_slots(self, body: JsonObject) -> Iterator[JsonObject]:
        return (item for item in self.items(body) if item.get("type") in _RESULTS)

    def put_result(self, slot: JsonObject, text: str, error: bool) -> None:
        slot["output"] = text

    def read_whole(self, body: JsonObject) -> ParsedReply:
        if body.get("error"):
            return ParsedReply(text=error_text(body), error=True)
        items, usage = body["output"], body.get("usage") or {}
        return ParsedReply(
            id=str(body.get("id", "")),
            text="".join(text_of(item.get("content")) for item in items if item.get("type") == "message"),
            calls=tuple(_call(item) for item in items if item.get("type") in _CALLS),
            input_tokens=usage.get("input_tokens") or 0,
            output_tokens=usage.get("output_tokens") or 0,
        ).stopped("length" if body.get("status") == "incomplete" else "")

    def read_stream(self, events: list[JsonObject]) -> ParsedReply:
        text: list[str] = []
        calls: list[ToolCall] = []
        places: dict[str, int] = {}
        response: JsonObject = {}
        for event in events:
            kind, item = event.get("type"), event.get("item") or {}
            response = event.get("response") or response
            if kind == "error":
                return ParsedReply(text=error_text(event), error=True)
            if kind in _ENDS and (response.get("output") or response.get("error")):
                return self.read_whole(response)
            if item.get("type") in _CALLS:
                call = _call(item)
                place = places.setdefault(call.id, len(calls))
                places[item.get("id", call.id)] = place
                calls[place : place + 1] = [call]
            elif kind in _ARGUMENTS and calls:
                place = places.get(event.get("item_id", ""), len(calls) - 1)
                calls[place] = replace(calls[place], arguments=calls[place].arguments + event["delta"])
            elif kind == "response.output_text.delta":
                text.append(event["delta"])
        whole = any(event.get("type") in _ENDS for event in events)
        return self.read_whole({**response, "output": []}).replace(text="".join(text), calls=tuple(calls), whole=whole)

    def write_whole(self, turn: ParsedReply, request: JsonObject) -> JsonObject:
        output: list[JsonObject] = []
        status = "incomplete" if turn.stop == "length" else "completed"
        if turn.text or not turn.calls:
            content = [{"type": "output_text", "text": turn.text, "annotations": [], "logprobs": []}]
            output.append({"type": "message", "id": f"msg_{turn.id}", "role": "assistant", "content": content})
        # A call reaches a tool in a namespace only by naming that too.
        spaces = {tool.get("name"): {"namespace": space} if space else {} for space, tool in offered(request)}
        output += [
            {"type": "function_call", "id": f"fc_{c.id}", "call_id": c.id, "name": c.name, "arguments": c.arguments}
            | spaces.get(c.name, {})
            for c in turn.calls
        ]
        return {
            "id": f"resp_{turn.id}",
            "object": "response",
            "created_at": 1,
            "status": status,
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if turn.stop == "length" else None,
            "model": request.get("model", ""),
            "output": [{**item, "status": status} for item in output],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": turn.input_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": turn.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": turn.input_tokens + turn.output_tokens,
            },
        }

    def write_stream(self, turn: ParsedReply, request: JsonObject) -> Iterator[bytes]:
        for number, (kind, fields) in enumerate(_events(self.write_whole(turn, request))):
            yield self.framing.event({"type": f"response.{kind}", "sequence_number": number, **fields})

    def read_piece(self, event: JsonObject) -> Piece | None:
        kind = event.get("type")
        if kind in _ARGUMENTS:
            return Piece("arguments", event["delta"], str(event.get("item_id")))
        if kind == "response.output_text.delta":
            return Piece("text", event["delta"])
        return Piece("end") if kind in _ENDS else None

    def with_piece(self, event: JsonObject, text: str) -> JsonObject:
        return {**event, "delta": text}


def _call(item: JsonObject) -> ToolCall:
    arguments = item.get("arguments", item.get("input")) or ""
    return ToolCall(str(item.get("call_id") or ""), str(item.get("name") or ""), str(arguments))


def _events(response: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    opened: JsonObject = {**response, "status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    yield "created", {"response": opened}
    yield "in_progress", {"response": opened}
    for index, item in enumerate(response["output"]):
        place = {"item_id": item["id"], "output_index": index}
        empty: JsonObject = {"content": []} if item["type"] == "message" else {"arguments": ""}
        yield "output_item.added", {"output_index": index, "item": {**item, **empty, "status": "in_progress"}}
        if item["type"] == "message":
            part, place = item["content"][0], {**place, "content_index": 0}
            yield "content_part.added", {**place, "part": {**part, "text": ""}}
            for text in fragments(part["text"]):
                yield "output_text.delta", {**place, "delta": text, "logprobs": []}
            yield "output_text.done", {**place, "text": part["text"], "logprobs": []}
            yield "content_part.done", {**place, "part": part}
        else:
            for text in fragments(item["arguments"]):
                yield "function_call_arguments.delta", {**place, "delta": text}
            yield "function_call_arguments.done", {**place, "name": item["name"], "arguments": item["arguments"]}
        yield "output_item.done", {"output_index": index, "item": item}
    yield response["status"], {"response": response}
