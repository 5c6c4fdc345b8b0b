"""The fragile twin puts the whole tool loop inside provider retry and failover, so finished writes run again."""

import itertools
from collections.abc import Callable

from base import CallError, Json, T, retry
from careful import Checked
from loop import SYSTEM, Agent, main


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.backup = Checked("BACKUP_URL")

    def with_failover(self, job: Callable[[], T]) -> T:
        try:
            return retry(job)
        except CallError:
            self.model, self.backup = self.backup, self.model
            return retry(job)

    def ask_once(self) -> Json:
        return self.model.distinct(self.model.attempt([SYSTEM, *self.history], self.specs()), self.history)

    def ask(self) -> Json:
        return self.with_failover(self.ask_once)


class Fragile(Sturdy):
    def ask(self) -> Json:
        return self.ask_once()

    def work(self) -> str:
        start, session, runs, loop = list(self.history), self.scope, itertools.count(), super().work

        def run() -> str:
            self.history, self.confirmed, self.scope = list(start), [], f"{session}/{next(runs)}"
            return loop()

        return self.with_failover(run)


if __name__ == "__main__":
    main(Fragile, Sturdy)
