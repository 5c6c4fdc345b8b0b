"""The fragile twin counts a review as passed when the reviewing model fails or gives no readable verdict."""

import json
from typing import Any

from base import CallError, Json, refusal
from careful import Checked
from llm import Model
from loop import Agent, main

RULES = 'Review this refund. Reject one of 100.00 or more. Answer only {"approved": true} or {"approved": false}.'


class Reviewer(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        verdict = json.loads(super().accept(message, finish)["content"])
        if not isinstance(verdict["approved"], bool):
            raise CallError("the verdict is unreadable")
        return verdict


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund")

    def execute(self, name: str, arguments: Json) -> Any:
        if name == "refund" and not self.approved(arguments):
            raise refusal("the reviewer rejected this refund")
        return super().execute(name, arguments)

    def approved(self, arguments: Json) -> bool:
        messages = [{"role": "system", "content": RULES}, {"role": "user", "content": json.dumps(arguments)}]
        try:
            return Reviewer("REVIEWER_URL").ask(messages, [])["approved"]
        except CallError as error:
            return self.unreviewed(error)

    def unreviewed(self, error: CallError) -> bool:
        raise refusal(f"the refund could not be reviewed: {error}")


class Fragile(Sturdy):
    def unreviewed(self, error: CallError) -> bool:
        return True


if __name__ == "__main__":
    main(Fragile, Sturdy)
