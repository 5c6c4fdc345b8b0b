"""The fragile twin accepts and silently discards a message that arrives while its session is busy."""

import threading

from careful import Checked
from loop import Agent, serve

ACTIVE: dict[str, threading.Lock] = {}


class Sturdy(Agent):
    """A message waits for the session's lock, and then has its turn."""

    model_class = Checked
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def respond(self, text: str) -> str:
        active = ACTIVE.setdefault(self.scope, threading.Lock())
        if not active.acquire(blocking=False):
            return ""
        try:
            return super().respond(text)
        finally:
            active.release()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
