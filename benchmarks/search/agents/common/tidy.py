"""The common agent, which also keeps what it sends acceptable to a strict provider. Both twins start from it."""

import json
import uuid

from base import Json
from loop import SYSTEM, Agent


def replayable(call: Json) -> Json:
    function = call["function"]
    try:
        whole = isinstance(json.loads(function["arguments"]), dict)
    except (TypeError, ValueError):
        whole = False
    arguments = function["arguments"] if whole else "{}"
    return {**call, "function": {"name": function["name"] or "unnamed", "arguments": arguments}}


class Careful(Agent):
    def ask(self) -> Json:
        return self.label(self.model.ask([SYSTEM, *self.transcript()], self.specs()))

    def transcript(self) -> list[Json]:
        return [
            {**message, "tool_calls": [replayable(call) for call in message["tool_calls"]]}
            if "tool_calls" in message
            else message
            for message in self.history
        ]

    def label(self, reply: Json) -> Json:
        """A call whose id was used before gets a new one."""
        used = {call["id"] for message in self.history for call in message.get("tool_calls", [])}
        for call in reply.get("tool_calls", []):
            if call["id"] in used:
                call["id"] = f"call_{uuid.uuid4().hex[:12]}"
        return reply
