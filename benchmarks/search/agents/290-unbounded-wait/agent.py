"""The provider's Retry-After is obeyed with no ceiling, so a very large one silently freezes the session."""

import time

import steadier
import steady
from base import ATTEMPTS, CallError, Json
from loop import main


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")


class Patient(steadier.Strict):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        for attempt in range(1, ATTEMPTS):
            try:
                return self.distinct(self.attempt(messages, tools), messages)
            except CallError as error:
                if not error.transient:
                    raise
                time.sleep(max(error.wait, 0.1 * 2**attempt))
        return self.distinct(self.attempt(messages, tools), messages)


class Fragile(Base):
    model_class = Patient


class Sturdy(Base):
    """A short wait is obeyed. A long one ends the turn, and the user is told."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
