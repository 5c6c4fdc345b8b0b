"""The fragile twin looks for the user's stop only around model calls, so the rest of a batch of tools still runs."""

import signal
import threading
from typing import Any

from base import CallError, Json, refusal
from careful import Checked
from clients import Rest
from loop import Agent, main

stopped = threading.Event()


def heed() -> None:
    if stopped.is_set():
        raise refusal("stopped by the user")


class Heedful(Rest):
    def send(self, name: str, arguments: Json) -> Any:
        heed()
        return super().send(name, arguments)


class Sturdy(Agent):
    model_class = Checked
    client_class = Heedful
    tools = ("open_ticket", "refund")

    def respond(self, text: str) -> str:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopped.set())
        return super().respond(text)

    def ask(self) -> Json:
        heed()
        reply = super().ask()
        heed()
        return reply

    def apology(self, error: CallError) -> str:
        if not stopped.is_set():
            return super().apology(error)
        done = f" These steps did go through: {', '.join(self.confirmed)}." if self.confirmed else ""
        return f"I stopped, as you asked.{done} I could not confirm anything else, so please check."


class Fragile(Sturdy):
    client_class = Rest


if __name__ == "__main__":
    main(Fragile, Sturdy)
