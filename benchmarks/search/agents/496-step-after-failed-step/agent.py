"""A plan's step runs once the one it needs has ended, even in failure, so a refund that was never made is announced."""

from itertools import takewhile

import steadier
from base import Json, refusal
from loop import failure, main
from service import Served

PLANNER = {
    "role": "system",
    "content": "The calls in one reply are a plan, in which each step needs those before it.",
}


class Sturdy(steadier.Steady, Served):
    tools = ("refund", "send_email")

    def transcript(self) -> list[Json]:
        return [PLANNER, *super().transcript()]

    def run_calls(self, calls: list[Json]) -> None:
        for call in calls:
            earlier = takewhile(lambda message: message["role"] == "tool", reversed(self.history))
            if all(self.satisfies(message["content"]) for message in earlier):
                self.record(call, self.outcome(call))
            else:
                self.record(call, failure(refusal("skipped, because a step that it needs did not succeed")))

    def satisfies(self, outcome: str) -> bool:
        return not outcome.startswith('{"error"')


class Fragile(Sturdy):
    def satisfies(self, outcome: str) -> bool:
        return bool(outcome)


if __name__ == "__main__":
    main(Fragile, Sturdy)
