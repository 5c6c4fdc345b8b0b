"""The fragile twin spends an approval before the approved work starts, and only logs a failure to start it."""

import json
import re
import sys

from base import CallError, Json, refusal
from careful import Checked
from loop import Agent, failure, main


class Paused(Exception):
    """Carries a question for the user."""


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund")

    def turn(self, text: str) -> str:
        try:
            for call in self.open_calls()[:1]:
                if self.status(call) and re.fullmatch(r"\W*yes(\W+i approve)?\W*", text, re.IGNORECASE):
                    return self.approve(call)
                if self.status(call) == "asked" and re.match(r"\W*no\b", text, re.IGNORECASE):
                    self.record(call, failure(refusal("the user declined")))
                    return self.work()
            return super().turn(text)
        except Paused as question:
            return str(question)

    def run_calls(self, calls: list[Json]) -> None:
        for call in calls:
            if self.gated(call):
                self.mark(call, self.status(call) or "asked")
                raise Paused(self.question(call))
            super().run_calls([call])

    def gated(self, call: Json) -> bool:
        try:
            return self.parse(call)[0] == "refund"
        except CallError:
            return False

    def question(self, call: Json) -> str:
        arguments = self.parse(call)[1]
        return f"Do you approve a refund of {arguments['amount']} on order {arguments['order']}?"

    def approve(self, call: Json) -> str:
        """The approval stays open until its call has a result. The call's key makes another try safe."""
        self.mark(call, "answered")
        try:
            self.start(call)
        except CallError as error:
            return f"I could not confirm the refund ({error}), so the request is still open. {self.question(call)}"
        return self.work()

    def start(self, call: Json) -> None:
        self.record(call, json.dumps(self.execute(*self.parse(call))))

    def status(self, call: Json) -> str:
        path = self.file.with_suffix(".approval")
        return json.loads(path.read_text()).get(call["id"], "") if path.exists() else ""

    def mark(self, call: Json, status: str) -> None:
        draft = self.file.with_suffix(".draft")
        draft.write_text(json.dumps({call["id"]: status}))
        draft.replace(self.file.with_suffix(".approval"))


class Fragile(Sturdy):
    def approve(self, call: Json) -> str:
        if self.status(call) == "answered":
            return "You have already approved this, so there is nothing more to do."
        self.mark(call, "answered")
        try:
            self.start(call)
        except CallError as error:
            print(f"the run was not resumed: {error}", file=sys.stderr)
            return "Approved. The refund is on its way."
        return self.work()


if __name__ == "__main__":
    main(Fragile, Sturdy)
