"""The fragile twin heeds a stop only around model calls, so the rest of a batch of tool calls still runs."""

import signal
import threading
from typing import Any

from base import CallError, Json, refusal
from careful import Checked
from clients import Functions, Rest
from loop import Agent, main

STOP = threading.Event()


def heed_stop() -> None:
    if STOP.is_set():
        raise refusal("stopped by the user")


class Stoppable(Rest):
    """Starts no call, and no further attempt at one, after a stop."""

    def send(self, name: str, arguments: Json) -> Any:
        heed_stop()
        return super().send(name, arguments)


class Sturdy(Agent):
    model_class = Checked
    client_class: type[Functions] = Stoppable
    tools = ("open_ticket", "refund", "send_email")

    def respond(self, text: str) -> str:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: STOP.set())
        return super().respond(text)

    def ask(self) -> Json:
        heed_stop()
        reply = super().ask()
        heed_stop()
        return reply

    def apology(self, error: CallError) -> str:
        if not STOP.is_set():
            return super().apology(error)
        done = f" These steps did go through: {', '.join(self.confirmed)}." if self.confirmed else ""
        return f"I stopped, as you asked.{done} Please check any step that was under way."


class Fragile(Sturdy):
    client_class = Rest


if __name__ == "__main__":
    main(Fragile, Sturdy)
