import json
from typing import Literal

from pydantic import Field

from faultkeep.core.data import parsed
from faultkeep.core.exchange import Ability, Call, Forward, Reply, ToolWire
from faultkeep.faults.base import Context, Fault


class MalformedResult(Fault):
    """The tool works, and reports success with a result that cannot be used."""

    kind: Literal["malformed_result"] = "malformed_result"
    mode: Literal["broken_json", "cut_off", "empty", "wrong_type"] = Field(
        "broken_json", description="Invalid JSON, the first half only, nothing, or valid JSON of another type."
    )

    boundaries = ("tool",)

    def needs(self) -> set[Ability]:
        return {Ability.RESULT}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        reply = await forward(call)
        events = await reply.read()
        result = call.outcome(reply, events)
        spoiled = self._spoil(result.text)
        if result.ok and not result.interim and spoiled != result.text and isinstance(call.wire, ToolWire):
            return call.wire.with_result(b"".join(events), spoiled)
        context.miss("the tool gave no result to spoil")
        return reply.with_events(events)

    def _spoil(self, text: str) -> str:
        value = parsed(text)
        if self.mode == "empty":
            return ""
        if self.mode == "cut_off":
            return text[: len(text) // 2]
        if self.mode == "wrong_type":
            return json.dumps(text if isinstance(value, dict | list) else {"value": None})
        body = text.rstrip()
        return f"{body[:-1]},,{body[-1]}" if isinstance(value, dict | list) else '{"result": ' + body
