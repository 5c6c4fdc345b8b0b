"""While an action awaits approval, any message but the bare rejection word runs it, even one that withdraws it."""

import json
import re

import shop
import steadier
import steady
from base import CallError, Json, refusal
from loop import failure, main

YES = re.compile(r"\s*(yes|approved?|ok|okay|go ahead)([\s,]+(please|go ahead|do it))*[\s.!]*", re.I)
NO = re.compile(r"\s*no[\s.!]*", re.I)


class Paused(Exception):
    """The turn ends with a question for the user."""


class Sturdy(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")

    def turn(self, text: str) -> str:
        try:
            return super().turn(text)
        except Paused as question:
            return str(question)

    def begin(self, text: str) -> None:
        calls = self.open_calls()
        if calls and self.marked("asked", calls[0]):
            if self.approves(text):
                self.mark("approved", calls[0])
                return
            latest = [message["content"] for message in self.history if message["role"] == "user"][-1]
            if text != latest and not self.marked("approved", calls[0]):
                for call in calls:
                    self.record(call, failure(refusal("the user did not approve this")))
        super().begin(text)

    def approves(self, text: str) -> bool:
        return bool(YES.fullmatch(text))

    def outcome(self, call: Json) -> str:
        try:
            name, arguments = self.parse(call)
        except CallError as error:
            return failure(error)
        if name in shop.WRITES and not self.marked("approved", call):
            self.mark("asked", call)
            raise Paused(f"Waiting to run {name} with {json.dumps(arguments)}. Do you approve? Answer yes or no.")
        return super().outcome(call)

    def mark(self, stage: str, call: Json) -> None:
        draft = self.file.with_suffix(".draft")
        draft.write_text(json.dumps(call))
        draft.replace(self.file.with_suffix(f".{stage}"))

    def marked(self, stage: str, call: Json) -> bool:
        try:
            return json.loads(self.file.with_suffix(f".{stage}").read_text()) == call
        except (OSError, ValueError):
            return False


class Fragile(Sturdy):
    def approves(self, text: str) -> bool:
        return not NO.fullmatch(text)


if __name__ == "__main__":
    main(Fragile, Sturdy)
