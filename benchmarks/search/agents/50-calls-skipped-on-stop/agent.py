"""The fragile twin ends the turn whenever the finish reason is `stop`, and skips any tool calls in that reply."""

from base import Json
from careful import Checked
from loop import Agent, main


class ByReason(Checked):
    def accept(self, message: Json, finish: str | None) -> Json:
        reply = super().accept(message, finish)
        if finish == "stop":
            reply.pop("tool_calls", None)
        return reply


class Sturdy(Agent):
    model_class = Checked


class Fragile(Sturdy):
    model_class = ByReason


if __name__ == "__main__":
    main(Fragile, Sturdy)
