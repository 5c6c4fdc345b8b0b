"""The fragile twin reports a helper agent's job as completed even when the helper died of a model error."""

from typing import Any

from base import CallError, Json
from careful import Checked
from loop import Agent, main

DELEGATE = {
    "name": "delegate",
    "description": "Give a job to a helper that can look up and refund orders.",
    "parameters": {"type": "object", "properties": {"job": {"type": "string"}}, "required": ["job"]},
}


class Helper(Agent):
    model_class = Checked
    tools = ("get_order", "refund")
    error: CallError | None = None

    def run(self, job: str) -> str:
        """The helper's last words. If it could not finish there are none, and `error` says why."""
        self.begin(job)
        try:
            return self.work()
        except CallError as error:
            self.error = error
            return ""


class Sturdy(Agent):
    model_class = Checked

    def specs(self) -> list[Json]:
        return [DELEGATE]

    def execute(self, name: str, arguments: Json) -> Any:
        helper = Helper(self.key(name, arguments))
        helper.scope, helper.confirmed = self.scope, self.confirmed
        return self.result(helper, helper.run(arguments["job"]))

    def result(self, helper: Helper, report: str) -> Json:
        if helper.error:
            return {"status": "failed", "error": str(helper.error), "confirmed_steps": helper.confirmed}
        return {"status": "completed", "report": report}


class Fragile(Sturdy):
    def result(self, helper: Helper, report: str) -> Json:
        return {"status": "completed", "report": report}


if __name__ == "__main__":
    main(Fragile, Sturdy)
