"""The fragile twin's stream reader does not wake the waiting agent when it fails, so the agent waits for ever."""

import threading
from collections.abc import Callable
from functools import partial

from base import CallError, Json
from careful import Checked
from loop import Agent, main


class Pending:
    """A reply that another thread is still reading."""

    def __init__(self) -> None:
        self.done = threading.Event()
        self.reply: Json | None = None
        self.error = CallError("the stream gave no reply")

    def wait(self) -> Json:
        self.done.wait()
        if self.reply is None:
            raise self.error
        return self.reply


class Background(Checked):
    stream = True

    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        pending, fetch = Pending(), partial(super().ask, messages, tools)
        threading.Thread(target=self.read, args=(fetch, pending), daemon=True).start()
        return pending.wait()

    def read(self, fetch: Callable[[], Json], pending: Pending) -> None:
        try:
            pending.reply = fetch()
        except CallError as error:
            pending.error = error
        finally:
            pending.done.set()


class Silent(Background):
    def read(self, fetch: Callable[[], Json], pending: Pending) -> None:
        try:
            pending.reply = fetch()
            pending.done.set()
        except CallError as error:
            pending.error = error


class Sturdy(Agent):
    model_class = Background
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    model_class = Silent


if __name__ == "__main__":
    main(Fragile, Sturdy)
