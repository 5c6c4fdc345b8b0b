"""Shared by both twins: a tool call that the model wrote out as text is not an answer."""

import re

from base import CallError, Json
from careful import Checked
from llm import Model

MARKUP = re.compile(r'<\|?/?(tool_call|tool_response|function|invoke)|\[TOOL_CALLS]|"(arguments|parameters)"\s*:')


class Prose(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        reply = super().accept(message, finish)
        if "tool_calls" not in reply and MARKUP.search(reply["content"]):
            raise CallError("the model wrote a tool call as text")
        return reply


class Guarded(Prose, Checked):
    """With the common checks on tool calls too."""
