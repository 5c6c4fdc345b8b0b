"""If the user moves on instead of answering a paused call, it never gets a result, and every later turn is rejected."""

import re

from base import CallError, Json, refusal
from loop import failure
from service import Served, serve
from steadier import Steady

YES = re.compile(r"\s*(yes|ok|okay)([, ]+(please|go ahead))?[.!\s]*", re.I)
NO = re.compile(r"\s*no([, ]+(thanks|thank you))?[.!\s]*", re.I)


class Paused(Exception):
    pass


class Sturdy(Steady, Served):
    """A refund waits for the user's word."""

    tools = ("get_order", "refund", "open_ticket")
    decision: tuple[str, bool] | None = None

    def turn(self, text: str) -> str:
        try:
            return super().turn(text)
        except Paused as question:
            return str(question)

    def waiting(self) -> list[Json]:
        return [call for call in self.open_calls()[:1] if call["function"]["name"] == "refund"]

    def begin(self, text: str) -> None:
        waiting = self.waiting()
        asked = [message["content"] for message in self.history if message["role"] == "user"]
        if not waiting or asked[-1:] == [text]:
            super().begin(text)
        elif YES.fullmatch(text) or NO.fullmatch(text):
            self.decision = waiting[0]["id"], bool(YES.fullmatch(text))
        else:
            self.move_on(text)

    def move_on(self, text: str) -> None:
        for call in self.open_calls():
            self.record(call, failure(CallError("the user went on to something else, so this has no result")))
        self.add({"role": "user", "content": text})

    def outcome(self, call: Json) -> str:
        if call["function"]["name"] == "refund":
            try:
                _, arguments = self.parse(call)
            except CallError as error:
                return failure(error)
            if self.decision == (call["id"], False):
                return failure(refusal("the user declined"))
            if self.decision != (call["id"], True):
                raise Paused(f"Do you approve a refund of {arguments['amount']} on order {arguments['order']}?")
        return super().outcome(call)


class Fragile(Sturdy):
    def move_on(self, text: str) -> None:
        self.add({"role": "user", "content": text})


if __name__ == "__main__":
    serve(Fragile, Sturdy)
