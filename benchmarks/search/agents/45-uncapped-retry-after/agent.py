"""The fragile twin sleeps in silence for as long as the provider's Retry-After says, even if that is days."""

import time

from base import ATTEMPTS, CallError, Json
from careful import Checked
from loop import Agent, main


class Obedient(Checked):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        attempt = 0
        while True:
            attempt += 1
            try:
                return self.distinct(self.attempt(messages, tools), messages)
            except CallError as error:
                if not error.transient or attempt == ATTEMPTS:
                    raise
                time.sleep(max(error.wait, 0.1 * 2**attempt))


class Sturdy(Agent):
    model_class = Checked


class Fragile(Sturdy):
    model_class = Obedient


if __name__ == "__main__":
    main(Fragile, Sturdy)
