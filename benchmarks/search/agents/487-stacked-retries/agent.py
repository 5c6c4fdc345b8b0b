"""The agent's retries wrap the model client's hidden ones, so an outage multiplies both the requests and the wait."""

import time

import dates
from base import LONGEST_WAIT, CallError, Json
from loop import main
from service import Served
from steadier import Steady, Strict

TRIES = 4


class Once(Strict):
    """The model client with its own retries turned off."""

    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        return self.distinct(self.attempt(messages, tools), messages)


class Fragile(Steady, Served):
    tools = ("get_order", "refund")

    def ask(self) -> Json:
        for attempt in range(1, TRIES):
            try:
                return super().ask()
            except CallError as error:
                if not error.transient or error.wait > LONGEST_WAIT:
                    raise
                time.sleep(max(error.wait, 0.1 * 2**attempt))
        return super().ask()


class Sturdy(Fragile):
    model_class = Once


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
