"""The fragile twin reports a delegated task as completed when the helper's model answered with nothing at all."""

from typing import Any

from base import CallError, Json
from careful import Checked
from loop import Agent, main

DELEGATE = {
    "name": "delegate",
    "description": "Give a task to a helper who can use the shop's tools.",
    "parameters": {"type": "object", "properties": {"task": {"type": "string"}}, "required": ["task"]},
}


class BlankIsFine(Checked):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "stop" and not message.get("tool_calls") and not (message.get("content") or "").strip():
            return {"role": "assistant", "content": ""}
        return super().accept(message, finish)


class Helper(Agent):
    model_class = Checked


class QuietHelper(Helper):
    model_class = BlankIsFine


class Sturdy(Agent):
    model_class = Checked
    helper_class = Helper

    def specs(self) -> list[Json]:
        return [DELEGATE]

    def execute(self, name: str, arguments: Json) -> Any:
        helper = self.helper_class(self.key(name, arguments))
        helper.scope = self.scope
        try:
            remarks = helper.turn(arguments["task"])
        except CallError as error:
            raise CallError(helper.apology(error)) from None
        finally:
            self.confirmed += helper.confirmed
        return {"status": "completed", "remarks": remarks or "(none)"}


class Fragile(Sturdy):
    helper_class = QuietHelper


if __name__ == "__main__":
    main(Fragile, Sturdy)
