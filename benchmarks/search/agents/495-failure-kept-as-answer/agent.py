"""The text of a failed run is stored in the answer cache, so a like question gets it back with no new attempt."""

import re
import time

import steadier
from base import CallError
from service import Served, serve

FILLER = {"once", "more", "again", "please"}
FRESH_FOR = 600
ANSWERS: dict[tuple[str, ...], tuple[float, str]] = {}


class Sturdy(steadier.Steady, Served):
    tools = ("get_order",)

    def turn(self, text: str) -> str:
        gist = (self.scope, *(word for word in re.findall(r"\w+", text.lower()) if word not in FILLER))
        until, answer = ANSWERS.get(gist, (0.0, ""))
        if time.monotonic() < until:
            self.begin(text)
            return self.say(answer)
        try:
            answer = super().turn(text)
        except CallError as error:
            answer = self.apology(error)
            grounded = False
        else:
            source = self.history[-2]
            grounded = source["role"] == "tool" and not source["content"].startswith('{"error"')
        if self.keeps(grounded):
            ANSWERS[gist] = time.monotonic() + FRESH_FOR, answer
        return answer

    def keeps(self, grounded: bool) -> bool:
        return grounded


class Fragile(Sturdy):
    def keeps(self, grounded: bool) -> bool:
        return True


if __name__ == "__main__":
    serve(Fragile, Sturdy)
