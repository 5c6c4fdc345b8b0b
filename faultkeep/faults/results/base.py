"""What faults on a tool's result share."""

import json
from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from faultkeep.core.data import Json, JsonObject, json_values
from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Misfit, Reply, ToolWire
from faultkeep.faults.base import Context, Fault
from faultkeep.protocols.mcp import Mcp


class ResultFault(Fault):
    """The tool works, and the agent gets its result changed. A result with nothing to change is passed over."""

    boundaries: ClassVar[tuple[Boundary, ...]] = ("tool", "memory")
    nothing_to_change: ClassVar[str] = "the result had nothing for it to change"

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.RESULT}

    @abstractmethod
    def change(self, text: str, context: Context) -> str:
        """Return the result `text` as the agent is to get it. `context` is as for `Fault.apply`."""

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        reply = await forward(call)
        events = await reply.read()
        result, wire, body = call.outcome(reply, events), call.wire, b"".join(events)
        try:
            if not result.ok or result.interim or not isinstance(wire, ToolWire):
                raise Misfit("the tool gave no result to change")
            text = wire.editable_text(body) if isinstance(wire, Mcp) else result.text
            if not isinstance(changed := self.change(text, context), str):
                raise TypeError(f"change() must return text, not {type(changed).__name__}")
            if changed == text:
                raise Misfit(self.nothing_to_change)
            if isinstance(wire, Mcp) and b"structuredContent" in body:
                await wire.load_schema()
            return wire.with_result(reply, body, changed)
        except Misfit as misfit:
            context.miss(str(misfit))
        return reply.with_events(events)


class ValueFault(ResultFault):
    """A result fault that works on JSON, and leaves it well formed."""

    @abstractmethod
    def alter(self, value: Json, context: Context) -> Json:
        """The changed value. `value` may be changed in place."""

    def change_prose(self, text: str, context: Context) -> str:
        return text

    def change(self, text: str, context: Context) -> str:
        if not isinstance(original := json_values(text), dict | list):
            return self.change_prose(text, context)
        altered = json.dumps(self.alter(json_values(text), context), ensure_ascii=False)
        return text if altered == json.dumps(original, ensure_ascii=False) else altered


def containers(value: Json) -> Iterator[JsonObject | list[Json]]:
    """Every object and list in `value`, the outer ones first."""
    level = [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        yield from level
        level = [inner for item in level for inner in (item.values() if isinstance(item, dict) else item)]


def slots(value: Json, field: str | None) -> list[tuple[Json, str | int]]:
    """Where the scalars of `value` are: those under the key `field`, or else all."""
    found: list[tuple[Json, str | int]] = []
    for parent in containers(value):
        keys: list[Json] = list(parent) if isinstance(parent, dict) else list(range(len(parent)))
        found += [(parent, key) for key in keys if not isinstance(parent[key], dict | list) and field in (None, key)]
    return found


def beside(text: str, addition: str, name: str) -> str:
    """A result with some text added to it, in a way that keeps JSON well formed and replaces none of it."""
    value = json_values(text)
    if isinstance(value, str):
        return json.dumps(f"{value}\n\n{addition}", ensure_ascii=False)
    if isinstance(value, dict):
        while name in value:
            name += "_"
        return json.dumps({**value, name: addition}, ensure_ascii=False)
    if isinstance(value, list):
        item = {name: addition} if value and isinstance(value[0], dict) else addition
        return json.dumps([*value, item], ensure_ascii=False)
    return f"{text}\n\n{addition}"
