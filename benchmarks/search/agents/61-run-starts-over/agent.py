"""The fragile twin retries a failed model call by starting the whole run over, finished writes included."""

from base import Json, retry
from llm import Model
from loop import main
from tidy import Careful


class SingleShot(Model):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        return self.attempt(messages, tools)


class Fragile(Careful):
    model_class = SingleShot

    def work(self) -> str:
        start, session, runs = list(self.history), self.scope, 0
        steps = super().work

        def run() -> str:
            nonlocal runs
            runs += 1
            self.history, self.scope = list(start), f"{session}/run-{runs}"
            return steps()

        return retry(run)


if __name__ == "__main__":
    main(Fragile, Careful)
