"""The fragile twin saves a tool call that has no name and replays it, so every later request is invalid."""

import json

import steadier
import steady
from base import CallError, Json
from llm import Model
from loop import main


class Trusting(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        if not message.get("tool_calls"):
            return super().accept(message, finish)
        reply = Model.accept(self, message, finish)
        if not all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in reply["tool_calls"]):
            raise CallError("the model's tool call is malformed")
        return reply


class Sturdy(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    model_class = Trusting

    def transcript(self) -> list[Json]:
        return self.history


if __name__ == "__main__":
    main(Fragile, Sturdy)
