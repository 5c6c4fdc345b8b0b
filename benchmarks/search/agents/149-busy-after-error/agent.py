"""The fragile twin leaves a session marked busy when a turn ends in an error, so later messages queue for ever."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from careful import Checked
from loop import Agent, serve

BUSY: set[str] = set()
CHANGED = threading.Condition()


class Sturdy(Agent):
    model_class = Checked

    def wait_in_line(self) -> None:
        with CHANGED:
            CHANGED.wait_for(lambda: self.scope not in BUSY)
            BUSY.add(self.scope)

    def mark_idle(self) -> None:
        with CHANGED:
            BUSY.discard(self.scope)
            CHANGED.notify_all()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        self.wait_in_line()
        try:
            with super().exclusive():
                yield
        finally:
            self.mark_idle()


class Fragile(Sturdy):
    @contextmanager
    def exclusive(self) -> Iterator[None]:
        self.wait_in_line()
        with Agent.exclusive(self):
            yield
        self.mark_idle()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
