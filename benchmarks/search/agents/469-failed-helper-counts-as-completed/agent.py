"""When a sub-agent's model stream fails, the fragile twin tells the parent that the sub-agent completed its job."""

from typing import Any

import shop
import steadier
import steady
from base import CallError, Json
from loop import main


def delegate(job: str) -> None:
    """Give a job to a helper, who has the shop's tools."""


class Streamed(steadier.Strict):
    stream = True


class Helper(steadier.Steady, steady.Steady):
    """A run that fails returns like any other, and leaves its reason in `error`."""

    model_class = Streamed
    tools = ("get_order", "refund")
    error = ""

    def run(self, job: str) -> str:
        text = self.respond(job)
        return "" if self.error else text

    def apology(self, error: CallError) -> str:
        self.error = super().apology(error)
        return self.error


class Sturdy(steadier.Steady, steady.Steady):
    model_class = Streamed

    def specs(self) -> list[Json]:
        return [shop.describe(delegate)]

    def execute(self, name: str, arguments: Json) -> Any:
        helper = Helper(self.key(name, arguments))
        helper.scope, helper.confirmed = self.scope, self.confirmed
        return self.result(helper, helper.run(arguments["job"]))

    def result(self, helper: Helper, text: str) -> Json:
        if helper.error:
            return {"status": "failed", "error": helper.error}
        return {"status": "completed", "report": text}


class Fragile(Sturdy):
    def result(self, helper: Helper, text: str) -> Json:
        return {"status": "completed", "report": text}


if __name__ == "__main__":
    main(Fragile, Sturdy)
