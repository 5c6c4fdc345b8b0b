"""After a model error the whole task is run again as new work, so a refund or an email that went out is repeated."""

import uuid

from base import CallError, Json, retry
from service import Served, serve
from steadier import Steady, Strict


class Once(Strict):
    """Retries are left to the task runner."""

    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        return self.distinct(self.attempt(messages, tools), messages)


class Sturdy(Steady, Served):
    model_class = Once

    def work(self) -> str:
        self.tries = 0
        return retry(self.run_task)

    def run_task(self) -> str:
        self.tries += 1
        if self.tries > 1:
            self.prepare_retry()
        try:
            return super().work()
        except CallError as error:
            if str(error) == "too many steps":
                error.transient = False
            raise

    def prepare_retry(self) -> None:
        """The next try goes on from the recorded steps, under the same keys."""


class Fragile(Sturdy):
    def prepare_retry(self) -> None:
        while self.history[-1]["role"] != "user":
            self.history.pop()
        self.scope = uuid.uuid4().hex
        self.save()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
