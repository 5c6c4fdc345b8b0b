"""The fragile twin lowers a session's busy flag only when a turn ends well, so a model error leaves it up for good."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from base import TIMEOUT, refusal
from careful import Checked
from loop import Agent, serve

BUSY: dict[str, threading.Lock] = {}


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund", "open_ticket")

    def claim(self) -> threading.Lock:
        flag = BUSY.setdefault(self.scope, threading.Lock())
        if not flag.acquire(timeout=2 * TIMEOUT):
            raise refusal("this chat is still busy with an earlier message")
        return flag

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        flag = self.claim()
        try:
            yield
        finally:
            flag.release()


class Fragile(Sturdy):
    @contextmanager
    def exclusive(self) -> Iterator[None]:
        flag = self.claim()
        yield
        flag.release()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
