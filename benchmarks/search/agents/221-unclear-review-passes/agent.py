"""A reviewing model's reply that is neither a clear pass nor a clear fail lets the reviewed refund go ahead."""

import json
from typing import Any

from base import CallError, Json, refusal
from llm import Model
from loop import main
from steadier import Steady

RULE = "Review this refund against the policy's verdict. Reply with PASS, or with FAIL and a reason."


class Reviewer(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        return {"content": (message.get("content") or "").strip()}


class Sturdy(Steady):
    tools = ("get_order", "refund")

    def execute(self, name: str, arguments: Json) -> Any:
        if name == "refund":
            try:
                policy = super().execute("check_policy", {"order": arguments["order"]})
                question = f"{RULE}\n{json.dumps({**arguments, **policy})}"
                review = Reviewer().ask([{"role": "user", "content": question}], [])["content"]
            except CallError as error:
                raise refusal(f"the review could not be held: {error}") from None
            if review.startswith("FAIL"):
                raise refusal(f"the review blocked this refund: {review}")
            if review != "PASS":
                self.unclear()
        return super().execute(name, arguments)

    def unclear(self) -> None:
        raise refusal("the review gave no clear verdict")


class Fragile(Sturdy):
    def unclear(self) -> None:
        return


if __name__ == "__main__":
    main(Fragile, Sturdy)
