"""The fragile twin silently waits as long as the provider's Retry-After says, even if that is hours."""

import time

from base import ATTEMPTS, CallError, Json
from careful import Checked
from loop import Agent, main


class Patient(Checked):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        for attempt in range(1, ATTEMPTS):
            try:
                return self.distinct(self.attempt(messages, tools), messages)
            except CallError as error:
                if not error.transient:
                    raise
                time.sleep(max(error.wait, 0.1 * 2**attempt))
        return self.distinct(self.attempt(messages, tools), messages)


class Sturdy(Agent):
    model_class = Checked


class Fragile(Sturdy):
    model_class = Patient


if __name__ == "__main__":
    main(Fragile, Sturdy)
