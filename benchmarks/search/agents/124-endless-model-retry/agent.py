"""The fragile twin retries the provider's rate limits and server errors with no limit on attempts or time."""

import time

from base import LONGEST_WAIT, CallError, Json
from careful import Checked
from loop import Agent, main


class Tireless(Checked):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        pause = 0.2
        while True:
            try:
                return super().attempt(messages, tools)
            except CallError as error:
                if error.status != 429 and error.status < 500:
                    raise
                time.sleep(max(error.wait, pause))
                pause = min(2 * pause, LONGEST_WAIT)


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    model_class = Tireless


if __name__ == "__main__":
    main(Fragile, Sturdy)
