"""The fragile twin reports a subagent as completed, with an empty result, when the subagent's provider failed."""

from typing import Any

from base import CallError, Json
from careful import Checked
from loop import Agent, main

DELEGATE = {
    "name": "delegate",
    "description": "Give a job to a helper that can use the shop's tools.",
    "parameters": {"type": "object", "properties": {"job": {"type": "string"}}, "required": ["job"]},
}


class Helper(Agent):
    """A turn that fails does not raise. It ends with no text, and with `error` set."""

    model_class = Checked
    tools = ("get_order", "refund")
    error: CallError | None = None

    def turn(self, text: str) -> str:
        try:
            return super().turn(text)
        except CallError as error:
            self.error = error
            return ""


class Sturdy(Agent):
    model_class = Checked

    def specs(self) -> list[Json]:
        return [DELEGATE]

    def execute(self, name: str, arguments: Json) -> Any:
        helper = Helper(self.key(name, arguments))
        helper.scope = self.scope
        report = helper.respond(arguments["job"])
        self.confirmed += helper.confirmed
        return self.result(helper, report)

    def result(self, helper: Helper, report: str) -> Json:
        if helper.error:
            return {"status": "failed", "error": str(helper.error), "went_through": helper.confirmed}
        return {"status": "completed", "report": report}


class Fragile(Sturdy):
    def result(self, helper: Helper, report: str) -> Json:
        return {"status": "completed", "report": report}


if __name__ == "__main__":
    main(Fragile, Sturdy)
