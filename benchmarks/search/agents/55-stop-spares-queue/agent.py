"""The fragile twin heeds the user's stop only at the model, and runs every tool call that is already queued."""

import re
import threading
from typing import Any

from base import Json, refusal
from loop import Agent, serve

STOP = re.compile(r"\b(stop|cancel|abort|never mind)\b", re.IGNORECASE)
RUNNING: list["Stoppable"] = []


class Stoppable(Agent):
    tools = ("open_ticket",)

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.stopped, self.ended = threading.Event(), threading.Event()

    def respond(self, text: str) -> str:
        if STOP.search(text):
            return self.stop()
        RUNNING.append(self)
        try:
            return super().respond(text)
        finally:
            RUNNING.remove(self)
            self.ended.set()

    def stop(self) -> str:
        turns = [turn for turn in list(RUNNING) if turn.scope == self.scope]
        if not turns:
            return "Nothing is running now. Whatever was done earlier has not been undone."
        for turn in turns:
            turn.stopped.set()
        for turn in turns:
            turn.ended.wait()
        done = ", ".join(step for turn in turns for step in turn.confirmed) or "none"
        return f"I have stopped. Steps that are confirmed, and not undone: {done}. Please check for any others."

    def heed(self) -> None:
        if self.stopped.is_set():
            raise refusal("the user stopped this")

    def ask(self) -> Json:
        self.heed()
        reply = super().ask()
        self.heed()
        return reply


class Sturdy(Stoppable):
    def execute(self, name: str, arguments: Json) -> Any:
        self.heed()
        return super().execute(name, arguments)


if __name__ == "__main__":
    serve(Stoppable, Sturdy)
