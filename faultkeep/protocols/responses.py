"""OpenAI Responses.

An item whose type ends in `_call` is a tool call, and one that ends in `_output` is a result, so a new kind of tool is
read without being known. A built-in tool is named by that type, as `shell` or `web_search`.
"""

import json
import secrets
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

from faultkeep.core.conversation import Conversation, HostedCall, Message, ParsedReply, Role, Stop, ToolCall
from faultkeep.core.data import Json, JsonObject, as_text, parsed_object
from faultkeep.core.exchange import Ability, Failure, Piece, Reply, Request
from faultkeep.protocols.chat import AZURE, OPENAI
from faultkeep.protocols.model import (
    ModelProtocol,
    edits,
    error_text,
    fragments,
    offered,
    post,
    signature,
    text_of,
    with_text,
)
from faultkeep.protocols.provider import Provider

# The calls whose arguments are text, and the key that holds it.
_TEXT_CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
_TEXT_RESULTS = {f"{kind}_output" for kind in (*_TEXT_CALLS, "shell_call", "local_shell_call", "apply_patch_call")}
_BOOKKEEPING = {"type", "id", "call_id", "status", "caller", "created_by", "execution", "fingerprint"}
_OUTCOMES = ("output", "outputs", "result", "results", "tools", "error")
_NOT_RUN = "The call was not run."
_INCOMPLETE: dict[Stop, str] = {"length": "max_output_tokens", "filtered": "content_filter"}
_ENDS = {"response.completed", "response.incomplete", "response.failed"}
_ARGUMENTS = {"response.function_call_arguments.delta", "response.custom_tool_call_input.delta"}
_REASONING = {"response.reasoning_summary_text.delta", "response.reasoning_text.delta"}
_CODEX_COSTS = "/analytics/codex/turn-costs"


class Responses(ModelProtocol):
    name = "responses"
    paths = "/responses(/compact)?$"
    providers = (OPENAI, AZURE)
    passthrough_paths = f"/(containers|conversations|input_tokens)(/|$)|/responses/[^/]+/cancel$|{_CODEX_COSTS}$"
    history_key = "input"
    empty_reply: ClassVar[JsonObject] = {"output": []}
    id_prefix = "resp_"
    stateful = True
    id_keys = ("call_id", "call_id")

    @classmethod
    def prompt(cls, provider: Provider, model: str, instructions: str, text: str, max_tokens: int) -> Request:
        return post("/v1/responses", {"model": model, "instructions": instructions, "input": text, "store": False})

    def withholds(self) -> bool:
        return self.path.endswith(_CODEX_COSTS)

    def passthrough_reply(self, request: Request) -> Reply | None:
        if self.path.endswith("/conversations"):
            opened = {"id": f"conv_{secrets.token_hex(24)}", "object": "conversation", "created_at": 1, "metadata": {}}
            return Reply.of(200, json.dumps(opened).encode())
        return super().passthrough_reply(request)

    def options(self, body: JsonObject) -> JsonObject:
        return super().options(body | ({"conversation": stored} if (stored := _stored(body)) else {}))

    def offers(self, *, streamed: bool) -> set[Ability]:
        return super().offers(streamed=streamed) - {Ability.STOP_REASON} | {Ability.CHAINING}

    def speaker(self, item: JsonObject) -> Role:
        if "role" in item:
            return super().speaker(item)
        return "tool" if str(item.get("type")).endswith(("_output", "_response")) else "assistant"

    def error_body(self, status: int, failure: Failure) -> JsonObject:
        body = super().error_body(status, failure)
        if failure.reason == "expired":
            body["error"] |= {"param": "previous_response_id", "code": "previous_response_not_found"}
        return body

    def error_event(self, failure: Failure, index: int) -> bytes:
        error = {"code": "server_error", "message": failure.message, "param": None}
        return self.framing.event({"type": "error", **error, "sequence_number": index})

    def failed_stream(self, request: Request, failure: Failure) -> Reply:
        opening = list(self.write_stream(ParsedReply(id=secrets.token_hex(10)), parsed_object(request.body)))[:2]
        error = self.error_body(failure.status or 500, failure)["error"]
        brief = {"code": error["code"] or "server_error", "message": error["message"]}
        response = self.framing.data(opening[0])["response"] | {"status": "failed", "error": brief}
        # The API's reference has the error's fields at the top of its event. The SDKs raise only if they are nested.
        ending = [
            {"type": "error", **brief, "param": None, "error": error, "sequence_number": 2},
            {"type": "response.failed", "response": response, "sequence_number": 3},
        ]
        return self._stream([*opening, *map(self.framing.event, ending)])

    def conversation(self, body: JsonObject) -> Conversation:
        messages = [Message("system", text_of(body["instructions"]))] if body.get("instructions") else []
        items = self.items(body)
        hosted, opaque = _hosted_ids(items), set[str]()
        for item in items:
            if _is_result(item, hosted):
                text, error = _result(item)
                messages.append(Message("tool", text, call_id=_call_id(item), error=error))
                opaque |= set() if item["type"] in _TEXT_RESULTS else {_call_id(item)}
            elif _is_call(item) and not _is_hosted(item):
                last = messages.pop() if messages and messages[-1].role == "assistant" else Message("assistant")
                messages.append(replace(last, calls=(*last.calls, _call(item))))
            elif item.get("type", "message") == "message" and "role" in item:
                messages.append(Message(self.speaker(item), text_of(item.get("content"))))
        kinds = (str(tool.get("name", tool.get("type"))) for _, tool in offered(body))
        return Conversation(
            str(body.get("model", "")),
            tuple(messages),
            tuple("computer" if kind == "computer_use_preview" else kind for kind in kinds),
            bool(body.get("stream")),
            str(body.get("previous_response_id") or ""),
            stored=_stored(body),
            refers=any("role" not in item and item.get("type") in {None, "item_reference"} for item in items),
            compacts=self.path.partition("?")[0].endswith("/compact"),
            opaque=frozenset(opaque),
            cut_reasoning=any(
                item.get("type") == "reasoning" and item.get("id") and self.speaker(following) != "assistant"
                for item, following in pairwise([*items, self.user_item("")])
            ),
        )

    def result_slots(self, body: JsonObject) -> Iterator[JsonObject]:
        hosted = _hosted_ids(self.items(body))
        return (item for item in self.items(body) if _is_result(item, hosted))

    def call_slots(self, body: JsonObject) -> Iterator[JsonObject]:
        return (item for item in self.items(body) if _is_call(item) and not _is_hosted(item))

    def put_result(self, slot: JsonObject, text: str, error: bool) -> None:
        if slot["type"] == "shell_call_output":
            # There is one entry for each command.
            first, *others = [{**entry, "stdout": "", "stderr": ""} for entry in slot["output"] or [{}]]
            outcome = {"type": "exit", "exit_code": int(error)}
            slot["output"] = [first | {"stderr" if error else "stdout": text, "outcome": outcome}, *others]
            return
        slot["output"] = text if error else with_text(slot.get("output"), text, "input_text")
        if slot["type"] == "apply_patch_call_output":
            slot["status"] = "failed" if error else "completed"

    def continuing(self, body: JsonObject, real: ParsedReply, saw: ParsedReply) -> JsonObject:
        shown, unanswered, items = list(enumerate(saw.calls)), list(real.calls), []
        for item in self.items(body):
            fitting = (pair for pair in shown if _is_result(item, set()) and pair[1].id == _call_id(item))
            if (pair := next(fitting, None)) is None:
                # After a reply that was lost or empty, the agent sends again the results that were stored with it.
                items += [item] if (saw.ok and (saw.text or saw.calls)) or not _is_result(item, set()) else []
                continue
            shown.remove(pair)
            if pair[0] < len(real.calls):
                unanswered.remove(call := real.calls[pair[0]])
            else:
                # The provider does not have a call that a fault added, so the request brings it.
                call = replace(pair[1], id=f"call_{pair[0]}_{real.id[-40:]}")
                items.append(_item({}, call))
            items.append(item | {"call_id": call.id} if "call_id" in item else item)
        hidden = unanswered if not saw.ok else [call for call in unanswered if call in real.calls[len(saw.calls) :]]
        fillers = [{"type": "function_call_output", "call_id": call.id, "output": _NOT_RUN} for call in hidden]
        return self.with_items(body, [*fillers, *items])

    def read_whole(self, body: JsonObject) -> ParsedReply:
        if body.get("error"):
            return ParsedReply(text=error_text(body), error=True)
        items, usage, status = body["output"], body.get("usage") or {}, body.get("status")
        interim = status in {"queued", "in_progress"}
        filtered = (body.get("incomplete_details") or {}).get("reason") == _INCOMPLETE["filtered"]
        # A compaction's items are old ones, and those of an interim reply come again.
        items = [] if interim or body.get("object") == "response.compaction" else items
        parts, results = _parts(items), {_call_id(item): item for item in items if _is_result(item, set())}
        hosted = (item for item, part in zip(items, parts, strict=True) if _is_call(item) and part is None)
        return ParsedReply(
            id=str(body.get("id", "")),
            text="".join(part for part in parts if isinstance(part, str)),
            calls=tuple(part for part in parts if isinstance(part, ToolCall)),
            hosted=tuple(
                HostedCall(_call(item), *_result(results.get(_call_id(item), item)), item["type"] == "mcp_call")
                for item in hosted
            ),
            interim=interim,
            input_tokens=usage.get("input_tokens") or 0,
            cache_read_tokens=(usage.get("input_tokens_details") or {}).get("cached_tokens") or 0,
            cache_write_tokens=(usage.get("input_tokens_details") or {}).get("cache_write_tokens") or 0,
            output_tokens=usage.get("output_tokens") or 0,
        ).stopped("filtered" if filtered else "length" if status == "incomplete" else "")

    def read_stream(self, events: list[JsonObject]) -> ParsedReply:
        if error := next((event for event in events if event.get("type") == "error"), None):
            return ParsedReply(text=error_text(error), error=True)
        whole = any(event.get("type") in _ENDS for event in events)
        response = _assembled(events)
        return self.read_whole(response if whole else response | {"status": None}).replace(whole=whole)

    def edit_whole(self, body: JsonObject, old: ParsedReply, turn: ParsedReply) -> JsonObject:
        return _edited(body, turn)[0]

    def edit_stream(self, events: list[JsonObject], old: ParsedReply, turn: ParsedReply) -> list[JsonObject]:
        response, origins = _edited(whole := _assembled(events), turn)
        groups = _by_item(events)
        groups = groups if len(groups) == len(whole["output"]) else []
        first = next((index for index, event in enumerate(events) if "response" not in event), len(events) - 1)
        edited = events[:first]
        for index, (item, at) in enumerate(zip(response["output"], origins, strict=True)):
            own = groups[at] if groups and at is not None else _item_events(item)
            edited += [event | {"output_index": index} for event in own]
        ending = next(event for event in events if event.get("type") in _ENDS)
        kind = "response.incomplete" if turn.stop in _INCOMPLETE else ending["type"]
        edited.append(ending | {"type": kind, "response": response})
        return [event | {"sequence_number": number} for number, event in enumerate(edited)]

    def write_whole(self, turn: ParsedReply, request: JsonObject) -> JsonObject:
        status = "incomplete" if turn.stop in _INCOMPLETE else "completed"
        output = [_item({"id": f"msg_{turn.id}"}, turn.text)] if turn.text or not turn.calls else []
        # A call reaches a tool in a namespace only by naming that too.
        spaces = {tool.get("name"): {"namespace": space} if space else {} for space, tool in offered(request)}
        output += [_item({"id": f"fc_{call.id}", **spaces.get(call.name, {})}, call) for call in turn.calls]
        if turn.reasoning:
            summary = [{"type": "summary_text", "text": turn.reasoning}]
            thought = {"type": "reasoning", "summary": summary, "encrypted_content": signature(turn)}
            output.insert(0, {"id": f"rs_{turn.id}", **thought})
        return {
            "id": f"resp_{turn.id}",
            "object": "response",
            "created_at": 1,
            "status": status,
            "error": None,
            "incomplete_details": {"reason": _INCOMPLETE[turn.stop]} if turn.stop in _INCOMPLETE else None,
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
        response = self.write_whole(turn, request)
        opened: JsonObject = response | {
            "status": "in_progress",
            "incomplete_details": None,
            "output": [],
            "usage": None,
        }
        events: list[JsonObject] = [
            {"type": f"response.{kind}", "response": opened} for kind in ("created", "in_progress")
        ]
        for index, item in enumerate(response["output"]):
            events += [event | {"output_index": index} for event in _item_events(item)]
        events.append({"type": f"response.{response['status']}", "response": response})
        return (self.framing.event(event | {"sequence_number": number}) for number, event in enumerate(events))

    def read_piece(self, event: JsonObject) -> Piece | None:
        kind = event.get("type")
        if kind in _ARGUMENTS:
            return Piece("arguments", event["delta"], str(event.get("item_id")))
        if kind in _REASONING:
            return Piece("reasoning", event["delta"], str(event.get("item_id")))
        if kind == "response.output_text.delta":
            return Piece("text", event["delta"])
        return Piece("end") if kind in _ENDS else None

    def with_piece(self, event: JsonObject, text: str) -> JsonObject:
        return {**event, "delta": text}


def _stored(body: JsonObject) -> str:
    stored = body.get("conversation") or ""
    return str(stored["id"] if isinstance(stored, dict) else stored)


def _call_id(item: JsonObject) -> str:
    given = item.get("call_id")
    return str(item.get("id") or "" if given is None else given)


def _is_call(item: JsonObject) -> bool:
    return str(item.get("type")).endswith("_call") or item.get("type") == "program"


def _is_hosted(call: JsonObject) -> bool:
    """Whether the provider runs this `call` by itself."""
    contained = str((call.get("environment") or {}).get("type")).startswith("container")
    unanswerable = call["type"] not in _TEXT_CALLS and call.get("call_id") is None
    return contained or unanswerable or call["type"] == "program" or call.get("execution") == "server"


def _hosted_ids(items: list[JsonObject]) -> set[str]:
    return {_call_id(item) for item in items if _is_call(item) and _is_hosted(item)}


def _is_result(item: JsonObject, hosted: set[str]) -> bool:
    """Whether `item` is the result of a call that is none of the `hosted` ones."""
    served = item.get("execution") == "server" or _call_id(item) in hosted
    return str(item.get("type")).endswith("_output") and not served


def _call(item: JsonObject) -> ToolCall:
    if "name" in item or item["type"] in _TEXT_CALLS:
        return ToolCall(
            _call_id(item), str(item.get("name") or ""), as_text(item.get("arguments", item.get("input")) or "")
        )
    fields = {key: one for key, one in item.items() if key not in (*_BOOKKEEPING, *_OUTCOMES)}
    given = next((item[key] for key in ("action", "operation", "arguments") if isinstance(item.get(key), dict)), fields)
    # Clients add null fields to a call that they send back.
    arguments = {key: one for key, one in given.items() if one is not None}
    return ToolCall(_call_id(item), item["type"].removesuffix("_call"), json.dumps(arguments, sort_keys=True))


def _result(item: JsonObject) -> tuple[str, bool]:
    """The text of the result in `item`, and whether it is an error."""
    output: Json = next((item[key] for key in _OUTCOMES if item.get(key)), "")
    if item["type"] == "shell_call_output":
        failed = any((entry.get("outcome") or {}).get("exit_code", 1) for entry in output)
        return "".join(entry.get(stream) or "" for entry in output for stream in ("stdout", "stderr")), failed
    text = "[image]" if item["type"] == "image_generation_call" else text_of(output)
    return text, bool(item.get("error")) or item.get("status") == "failed"


def _parts(items: list[JsonObject]) -> list[str | ToolCall | None]:
    """What each item of a reply holds: text, a call for the agent to run, or neither."""
    answered = {_call_id(item) for item in items if _is_result(item, set())}

    def part(item: JsonObject) -> str | ToolCall | None:
        if _is_call(item):
            return None if _is_hosted(item) or _call_id(item) in answered else _call(item)
        return text_of(item.get("content")) if item.get("type") == "message" else None

    return list(map(part, items))


def _item(fields: JsonObject, part: str | ToolCall) -> JsonObject:
    """An item with these `fields`, changed to hold `part`. Of a built-in tool's call, only the id can change."""
    if isinstance(part, str):
        content = [{"type": "output_text", "text": part, "annotations": [], "logprobs": []}]
        return fields | {"type": "message", "role": "assistant", "content": content}
    item = {"type": "function_call"} | fields | {"call_id": part.id}
    return item | {"name": part.name, key: part.arguments} if (key := _TEXT_CALLS.get(item["type"])) else item


def _edited(response: JsonObject, turn: ParsedReply) -> tuple[JsonObject, list[int | None]]:
    """`response` changed to give `turn`; and for each of its items, the old index if it is untouched."""
    old = response["output"]
    changes = edits(parts := _parts(old), turn)
    calls = [item for item, part in zip(old, parts, strict=True) if isinstance(part, ToolCall)]
    # The provider refuses reasoning that comes back without the item that followed it.
    neighbours = {(one, other) for (one, _), (other, _) in pairwise(changes)}
    orphans = {
        at for at, item in enumerate(old[:-1]) if item.get("type") == "reasoning" and (at, at + 1) not in neighbours
    }
    items, origins = [], []
    for number, (at, new) in enumerate(change for change in changes if change[0] not in orphans):
        name = f"{number}{str(response.get('id'))[-40:]}"
        if at is not None:
            fields = old[at]
        elif isinstance(new, ToolCall) and calls:
            fields = calls[-1] | {"id": f"{calls[-1].get('id', 'fc_')}{number}"}
        else:
            fields = {"id": f"{'msg' if isinstance(new, str) else 'fc'}_{name}", "status": "completed"}
        items.append(fields if new is None else _item(fields, new))
        origins.append(at if new is None else None)
    if turn.stop in _INCOMPLETE:
        response = response | {"status": "incomplete", "incomplete_details": {"reason": _INCOMPLETE[turn.stop]}}
    return response | {"output": items}, origins


def _by_item(events: list[JsonObject]) -> list[list[JsonObject]]:
    """The events of each item of a stream. Local servers leave out an item's index, or its id, or its first event."""
    groups: list[list[JsonObject]] = []
    places: dict[object, list[JsonObject]] = {}
    for event in (event for event in events if "response" not in event):
        item = event.get("item") or {}
        keys = [item.get("id") or event.get("item_id"), item.get("call_id"), event.get("output_index")]
        keys = [key for key in keys if key not in {None, ""}]
        known = next((places[key] for key in (keys[:2] if item else keys) if key in places), None)
        if event.get("type") == "response.output_item.added" or (known is None and (item or not groups)):
            groups.append(known := [])
        group = groups[-1] if known is None else known
        group.append(event)
        places |= dict.fromkeys(keys, group)
    return groups


def _assembled(events: list[JsonObject]) -> JsonObject:
    """The response that a stream's `events` add up to."""
    last = next((event for event in reversed(events) if event.get("response")), {})
    response: JsonObject = last.get("response", {})
    if last.get("type") in _ENDS and (response.get("output") or response.get("error")):
        return response
    items = []
    for group in _by_item(events):
        item: JsonObject = {}
        for event in group:
            if event.get("item"):
                item = dict(event["item"])
            elif event.get("type") in _ARGUMENTS:
                key = _TEXT_CALLS.get(item.get("type", ""), "arguments")
                item[key] = (item.get(key) or "") + event["delta"]
            elif event.get("type") == "response.output_text.delta":
                items += [item] if item.get("type", "message") != "message" else []
                item = _item(
                    item if item.get("type") == "message" else {}, text_of(item.get("content")) + event["delta"]
                )
        items.append(item)
    return response | {"output": items}


def _item_events(item: JsonObject) -> Iterator[JsonObject]:
    """The events that stream `item`, without its index."""

    def event(kind: str, **fields: Json) -> JsonObject:
        return {"type": f"response.{kind}", "item_id": item.get("id"), **fields}

    kind = item.get("type", "")
    key = _TEXT_CALLS.get(kind)
    empty: JsonObject = {key: ""} if key else {"content": []} if kind == "message" else {}
    if kind == "reasoning":
        empty = {"summary": [], "encrypted_content": None}
    yield {"type": "response.output_item.added", "item": item | empty | {"status": "in_progress"}}
    if key:
        yield from (event(f"{kind}_{key}.delta", delta=text) for text in fragments(item[key]))
        yield event(f"{kind}_{key}.done", name=item["name"], **{key: item[key]})
    for index, part in enumerate(item["content"] if kind == "message" else ()):
        text = text_of(part)
        yield event("content_part.added", content_index=index, part=part | {"text": ""})
        yield from (event("output_text.delta", content_index=index, delta=one, logprobs=[]) for one in fragments(text))
        yield event("output_text.done", content_index=index, text=text, logprobs=[])
        yield event("content_part.done", content_index=index, part=part)
    for index, part in enumerate(item.get("summary") or () if kind == "reasoning" else ()):
        text = text_of(part)
        yield event("reasoning_summary_part.added", summary_index=index, part=part | {"text": ""})
        yield from (event("reasoning_summary_text.delta", summary_index=index, delta=one) for one in fragments(text))
        yield event("reasoning_summary_text.done", summary_index=index, text=text)
        yield event("reasoning_summary_part.done", summary_index=index, part=part)
    yield {"type": "response.output_item.done", "item": item}
