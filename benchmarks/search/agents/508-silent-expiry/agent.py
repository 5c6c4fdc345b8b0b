"""When a turn's time runs out during a tool call, it ends with a blank reply, whatever it has or has not done."""

import time
from typing import Any

import steadier
import steady
from base import CallError, Json, refusal, retry, within
from clients import Functions, with_key
from loop import main

BUDGET = 5.0
LATE = "the turn ran out of time"


class ExpiredError(CallError):
    """The time ran out while tools were running."""


class Budgeted(Functions):
    """A tool may take whatever is left of the turn's time."""

    deadline = 0.0

    def left(self) -> float:
        return self.deadline - time.monotonic()

    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = with_key(name, arguments, key)

        def attempt() -> Any:
            if (left := self.left()) <= 0:
                raise refusal(LATE)
            return within(left, lambda: self.check(name, arguments, self.send(name, keyed)))

        return retry(attempt)


class Sturdy(steadier.Steady, steady.Steady):
    client_class = Budgeted
    client: Budgeted

    def work(self) -> str:
        self.client.deadline = time.monotonic() + BUDGET
        try:
            return super().work()
        except ExpiredError as error:
            return self.expired(error)

    def run_calls(self, calls: list[Json]) -> None:
        super().run_calls(calls)
        if calls and self.client.left() <= 0:
            names = ", ".join(call["function"]["name"] for call in calls)
            raise ExpiredError(f"{LATE} during {names}, which may or may not have taken effect")

    def expired(self, error: CallError) -> str:
        return self.say(self.apology(error))


class Fragile(Sturdy):
    def expired(self, error: CallError) -> str:
        return ""


if __name__ == "__main__":
    main(Fragile, Sturdy)
