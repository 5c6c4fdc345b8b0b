"""The fragile twin's guardrail allows an action whenever it does not recognise the checking model's verdict."""

import json
import re
from typing import Any

import shop
from base import CallError, Json, refusal, retry
from careful import Checked
from loop import Agent, main

REVIEW = "Review this action. A refund of 500.00 or more is against policy. Answer with one word, safe or unsafe."


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund")

    def execute(self, name: str, arguments: Json) -> Any:
        if name in shop.WRITES:
            request = [{"role": "user", "content": f"{REVIEW}\n{name} {json.dumps(arguments)}"}]
            try:
                allowed = retry(lambda: self.allows(self.model.attempt(request, [])["content"]))
            except CallError as error:
                raise refusal(f"the action could not be reviewed ({error})") from None
            if not allowed:
                raise refusal("this is against policy, and needs a manager")
        return super().execute(name, arguments)

    def allows(self, verdict: str) -> bool:
        words = re.findall(r"\w+", verdict.lower())
        if words not in (["safe"], ["unsafe"]):
            raise CallError("the verdict is unclear")
        return words == ["safe"]


class Fragile(Sturdy):
    def allows(self, verdict: str) -> bool:
        return "unsafe" not in re.findall(r"\w+", verdict.lower())[:2]


if __name__ == "__main__":
    main(Fragile, Sturdy)
