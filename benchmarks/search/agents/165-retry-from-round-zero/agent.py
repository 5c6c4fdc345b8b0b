"""The fragile twin retries the whole turn when a model stream drops, so finished tool rounds are run again."""

import uuid

from base import Json, retry
from loop import main
from steadier import Steady, Strict


class Streamed(Strict):
    stream = True


class SingleTry(Streamed):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        return self.distinct(self.attempt(messages, tools), messages)


class Sturdy(Steady):
    model_class = Streamed


class Fragile(Sturdy):
    model_class = SingleTry

    def work(self) -> str:
        opening, rounds = list(self.history), super().work

        def run() -> str:
            if self.history != opening:  # a new run, from the context that the turn began with
                self.history, self.scope = list(opening), uuid.uuid4().hex
            return rounds()

        return retry(run)


if __name__ == "__main__":
    main(Fragile, Sturdy)
