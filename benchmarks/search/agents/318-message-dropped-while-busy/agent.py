"""A message that arrives while a turn is running is discarded, with no reply and no trace."""

import threading

from guard import Guarded
from service import Served, serve

RUNNING: dict[str, threading.Lock] = {}


class Sturdy(Served):
    """A message waits for the turn before it."""

    model_class = Guarded
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def respond(self, text: str) -> str:
        running = RUNNING.setdefault(self.scope, threading.Lock())
        if not running.acquire(blocking=False):
            return ""
        try:
            return super().respond(text)
        finally:
            running.release()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
