"""Both twins fall back to a second model. The fragile one hands it the task as a new run."""

from base import CallError
from clients import Functions
from llm import Model
from loop import Agent, main


class Sturdy(Agent):
    client_class = Functions

    def work(self) -> str:
        start = len(self.history)
        try:
            return super().work()
        except CallError:
            self.fall_back(start)
            return super().work()

    def fall_back(self, start: int) -> None:
        self.model = Model("BACKUP_URL")


class Fragile(Sturdy):
    def fall_back(self, start: int) -> None:
        super().fall_back(start)
        del self.history[start:]
        self.scope += "/fallback"


if __name__ == "__main__":
    main(Fragile, Sturdy)
