"""The fragile twin tells its model that a subagent completed its job when the subagent's provider failed."""

from typing import Any

import shop
from base import CallError, Json
from loop import Agent, main


class Billing(Agent):
    """A subagent. A run that fails ends with no text, and keeps its error."""

    tools = ("get_order", "refund")
    error = ""

    def respond(self, text: str) -> str:
        answer = super().respond(text)
        return "" if self.error else answer

    def apology(self, error: CallError) -> str:
        self.error = super().apology(error)
        return self.error


class Sturdy(Agent):
    tools = ("send_email",)

    def ask_billing(self, job: str) -> Json:
        """Give a job to the billing agent, and wait for it."""
        billing = Billing(f"{self.scope}/billing")
        report = billing.respond(job)
        self.confirmed += billing.confirmed
        return self.result(billing, report)

    def result(self, billing: Billing, report: str) -> Json:
        if billing.error:
            return {"status": "failed", "error": billing.error}
        return {"status": "completed", "report": report}

    def specs(self) -> list[Json]:
        return [shop.describe(self.ask_billing), *super().specs()]

    def execute(self, name: str, arguments: Json) -> Any:
        return self.ask_billing(**arguments) if name == "ask_billing" else super().execute(name, arguments)


class Fragile(Sturdy):
    def result(self, billing: Billing, report: str) -> Json:
        return {"status": "completed", "report": report}


if __name__ == "__main__":
    main(Fragile, Sturdy)
