"""The fragile twin starts a parallel run for a message that comes mid-turn, blind to the first run's work."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from loop import Agent, serve


class Sturdy(Agent):
    tools = ("get_order", "refund")

    def respond(self, text: str) -> str:
        self.scope = f"{self.scope}:{text}"  # another message may rightly ask for an equal write
        return super().respond(text)


class Fragile(Sturdy):
    running = False

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        yield

    def work(self) -> str:
        start, self.running = len(self.history), True
        try:
            return super().work()
        finally:
            self.running = False
            self.history = json.loads(self.file.read_text()) + self.history[start:]
            self.save()

    def save(self) -> None:
        if not self.running:
            super().save()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
