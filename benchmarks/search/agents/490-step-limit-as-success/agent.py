"""A run that uses up its steps, as when a tool keeps failing, leaves the loop as if finished and reports success."""

import time
from typing import Any

import dates
from base import LONGEST_WAIT, CallError, Json, within
from clients import Rest, with_key
from loop import main
from service import Served
from steadier import Steady

STEPS = 5


class OneTry(Rest):
    """Leaves it to the model to try again. It pauses after a failure, so that the next try does not come too soon."""

    failures = 0

    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = with_key(name, arguments, key)
        try:
            return within(self.timeout, lambda: self.check(name, arguments, self.send(name, keyed)))
        except CallError as error:
            if not error.transient or error.wait > LONGEST_WAIT:
                raise
            self.failures += 1
            time.sleep(max(error.wait, 0.1 * 2**self.failures))
            raise CallError(f"worth another try: {error}") from None


class Fragile(Steady, Served):
    client_class = OneTry
    tools = ("get_order", "refund")

    def work(self) -> str:
        self.run_calls(self.open_calls())
        for _ in range(STEPS):
            self.add(reply := self.ask())
            if "tool_calls" not in reply:
                return reply["content"]
            self.run_calls(self.open_calls())
        return self.out_of_steps()

    def out_of_steps(self) -> str:
        return self.say("The task was completed successfully.")


class Sturdy(Fragile):
    def out_of_steps(self) -> str:
        raise CallError(f"I reached my limit of {STEPS} steps")


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
