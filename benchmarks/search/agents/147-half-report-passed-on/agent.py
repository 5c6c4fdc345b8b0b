"""The fragile twin hands its analyst's report to the next stage even when the token limit cut it short."""

import json
import re

from base import CallError, Json, refusal
from careful import Checked
from llm import Model
from loop import Agent, main

ANALYST = {"role": "system", "content": "You are an analyst. Write a short report for the cashier, and close with END."}


class Analyst(Checked):
    def accept(self, message: Json, finish: str | None) -> Json:
        reply = super().accept(message, finish)
        if not reply["content"].rstrip().endswith("END"):
            raise CallError("the analyst's report is not complete")
        return reply


class Trusting(Analyst):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "length" and message.get("content"):
            return {"role": "assistant", "content": message["content"]}
        return super().accept(message, finish)


class Sturdy(Agent):
    model_class = Checked
    analyst_class: type[Model] = Analyst
    tools = ("refund",)

    def turn(self, text: str) -> str:
        return super().turn(f"Act on this report.\n{self.report(text)}")

    def report(self, text: str) -> str:
        if not (order := re.search(r"\b[A-Z]\d+\b", text)):
            raise refusal("no order was named")
        record = self.execute("get_order", {"order": order[0]})
        request = {"role": "user", "content": f"{text}\n{json.dumps(record)}"}
        return self.analyst_class().ask([ANALYST, request], [])["content"]


class Fragile(Sturdy):
    analyst_class = Trusting


if __name__ == "__main__":
    main(Fragile, Sturdy)
