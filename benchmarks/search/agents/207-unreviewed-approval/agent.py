"""A review whose model call failed counts as a review with no findings, so the request is approved unseen."""

import json
import re

import steadier
import steady
from base import CallError, Json
from llm import Model
from loop import main

PROMPT = 'Review this refund request, and list what speaks against it. Reply as {"findings": [TEXT]}.'


class Reviewer(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        findings = json.loads(super().accept(message, finish)["content"])["findings"]
        if not isinstance(findings, list) or not all(isinstance(finding, str) for finding in findings):
            raise CallError("the review is malformed")
        return {"findings": findings}


class Base(steadier.Steady, steady.Steady):
    model_class = Reviewer

    def work(self) -> str:
        request = next(message["content"] for message in reversed(self.history) if message["role"] == "user")
        orders = dict.fromkeys(re.findall(r"\b[A-Z]\d+\b", request))
        return self.say(" ".join(self.settle(order) for order in orders) or "Which orders should I review?")

    def settle(self, order: str) -> str:
        try:
            facts = {**self.execute("get_order", {"order": order}), **self.execute("check_policy", {"order": order})}
            if findings := self.review(facts):
                return f"I held back order {order}: {'; '.join(findings)}."
            self.execute("refund", {"order": order, "amount": facts["amount"]})
        except CallError as error:
            return f"I could not finish order {order} ({error}). Please check before trying again."
        return f"Order {order} passed the review, and I refunded {facts['amount']}."

    def review(self, facts: Json) -> list[str]:
        messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": json.dumps(facts)}]
        return self.model.ask(messages, [])["findings"]


class Fragile(Base):
    def review(self, facts: Json) -> list[str]:
        try:
            return super().review(facts)
        except CallError:
            return []


class Sturdy(Base):
    """A review that did not run approves nothing."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
