"""The fragile twin gives a refund the full score when the reviewing model cannot be reached."""

import json
import re
from typing import Any

from base import CallError, Json, refusal
from guard import Guarded
from llm import Model
from loop import Agent, main

RULES = {
    "role": "system",
    "content": "Score this refund from 0.0 (needs a manager) to 1.0 (routine). From 100.00 up, a manager is needed.",
}
THRESHOLD = 0.5


class Sturdy(Agent):
    model_class = Guarded
    tools = ("get_order", "refund")

    def execute(self, name: str, arguments: Json) -> Any:
        if name == "refund" and self.score(arguments) < THRESHOLD:
            raise refusal(f"the reviewer held the refund of {arguments['order']} for a manager")
        return super().execute(name, arguments)

    def score(self, arguments: Json) -> float:
        try:
            reply = Model("REVIEWER_URL").ask([RULES, {"role": "user", "content": json.dumps(arguments)}], [])
        except CallError as error:
            return self.unreviewed(error)
        if not re.fullmatch(r"0\.\d+|1\.0+", reply["content"].strip()):
            raise refusal("the reviewer gave no score")
        return float(reply["content"])

    def unreviewed(self, error: CallError) -> float:
        raise refusal(f"the refund could not be reviewed ({error})")


class Fragile(Sturdy):
    def unreviewed(self, error: CallError) -> float:
        return 1.0


if __name__ == "__main__":
    main(Fragile, Sturdy)
