"""The fragile twin meets a passing model failure by running the whole turn anew, tools that already ran included."""

import itertools

from base import Json, retry
from careful import Checked
from loop import Agent, main


class Streamed(Checked):
    stream = True


class Once(Streamed):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        return self.distinct(self.attempt(messages, tools), messages)


class Sturdy(Agent):
    model_class = Streamed


class Fragile(Sturdy):
    model_class = Once

    def work(self) -> str:
        before, session, runs, work = list(self.history), self.scope, itertools.count(), super().work

        def run() -> str:
            self.history, self.scope = list(before), f"{session}/{next(runs)}"
            return work()

        return retry(run)


if __name__ == "__main__":
    main(Fragile, Sturdy)
