"""The fragile twin starts its chain of fallback models afresh once all are rate limited, and so never gives up."""

import time

from base import CallError, Json
from llm import Model
from loop import main
from tidy import Careful


class Chain(Model):
    def __init__(self) -> None:
        super().__init__()
        self.backup = Model("BACKUP_URL")

    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        try:
            return super().ask(messages, tools)
        except CallError:
            return self.backup.ask(messages, tools)


class Carousel(Chain):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        while True:
            try:
                return super().ask(messages, tools)
            except CallError as error:
                if error.status != 429:
                    raise
                time.sleep(0.5)


class Sturdy(Careful):
    model_class = Chain


class Fragile(Sturdy):
    model_class = Carousel


if __name__ == "__main__":
    main(Fragile, Sturdy)
