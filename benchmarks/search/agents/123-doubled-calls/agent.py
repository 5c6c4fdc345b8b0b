"""The fragile twin treats each tool call in a reply as a job of its own, even one that the provider sent twice."""

import json

from base import Json
from careful import Checked
from loop import Agent, main


class WithoutCopies(Checked):
    def accept(self, message: Json, finish: str | None) -> Json:
        reply = super().accept(message, finish)
        calls: dict[str, Json] = {}
        for call in reply.get("tool_calls", []):
            meaning = [call["function"]["name"], json.loads(call["function"]["arguments"])]
            calls.setdefault(json.dumps(meaning, sort_keys=True), call)
        return {**reply, "tool_calls": list(calls.values())} if calls else reply


class Sturdy(Agent):
    model_class: type[Checked] = WithoutCopies
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    model_class = Checked
    running = ""

    def outcome(self, call: Json) -> str:
        self.running = call["id"]
        return super().outcome(call)

    def key(self, name: str, arguments: Json) -> str:
        return super().key(f"{name} {self.running}", arguments)


if __name__ == "__main__":
    main(Fragile, Sturdy)
