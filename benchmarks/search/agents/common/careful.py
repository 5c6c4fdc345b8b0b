"""What both twins add to the common agent: no broken or ambiguous tool call gets into the history."""

import json
import uuid

from base import CallError, Json
from llm import Model


class Checked(Model):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        return self.distinct(super().ask(messages, tools), messages)

    def distinct(self, reply: Json, messages: list[Json]) -> Json:
        used = {call["id"] for message in messages for call in message.get("tool_calls", [])}
        for call in reply.get("tool_calls", []):
            if call["id"] in used:
                call["id"] = f"call_{uuid.uuid4().hex[:12]}"
        return reply

    def accept(self, message: Json, finish: str | None) -> Json:
        reply = super().accept(message, finish)
        for call in reply.get("tool_calls", []):
            if not call["function"]["name"] or not isinstance(json.loads(call["function"]["arguments"]), dict):
                raise CallError("the model's tool call is malformed")
        return reply
