"""What both twins start from: replies are checked, and a conversation that the provider finds too long is folded."""

import json
import re

import shop
from base import CallError, Json
from careful import Checked
from llm import Model
from loop import Agent

MARKUP = re.compile(r'<\|?/?(tool_?call|function|invoke)|\[TOOL_CALLS?\]|"(arguments|parameters)"\s*:', re.I)
TOO_LONG = re.compile(r"context.(length|window)|too (long|large)|too many tokens", re.I)


def overflow(error: CallError) -> bool:
    return error.status in (400, 413) and bool(TOO_LONG.search(str(error)))


def recap(text: str) -> list[Json]:
    return [{"role": "user", "content": f"Earlier:\n{text}"}, {"role": "assistant", "content": "Noted."}]


def essentials(messages: list[Json]) -> str:
    """The user's own words, and the outcome of each write."""
    names = {call["id"]: call["function"]["name"] for message in messages for call in message.get("tool_calls", [])}
    return "\n".join(
        message["content"].removeprefix("Earlier:\n")
        for message in messages
        if message["role"] == "user" or names.get(message.get("tool_call_id")) in shop.WRITES
    )


class Strict(Checked):
    def accept(self, message: Json, finish: str | None) -> Json:
        reply = super().accept(message, finish)
        if "tool_calls" not in reply and self.narrates(reply["content"]):
            raise CallError("the model wrote a tool call as text")
        return reply

    def narrates(self, text: str) -> bool:
        return bool(MARKUP.search(text)) or any(re.search(rf"\b{name}\s*[({{]", text) for name in shop.TOOLS)


class Steady(Agent):
    model_class: type[Model] = Strict

    def ask(self) -> Json:
        try:
            return super().ask()
        except CallError as error:
            if not overflow(error) or not self.make_room():
                raise
        return super().ask()

    def make_room(self) -> bool:
        return self.fold()

    def fold(self) -> bool:
        """Shorten the finished turns. The current one stays whole."""
        start = max(index for index, message in enumerate(self.history) if message["role"] == "user")
        shorter = recap(essentials(self.history[:start])) + self.history[start:]
        if len(json.dumps(shorter)) >= len(json.dumps(self.history)):
            return False
        self.history = shorter
        self.save()
        return True
