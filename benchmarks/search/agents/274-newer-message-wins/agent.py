"""A message that arrives during a turn ends that turn and its session, so the first request is silently lost."""

import threading

from base import CallError
from service import Served, serve
from steadier import Steady as Folding


class Sturdy(Folding, Served):
    """Messages wait their turn on the session's lock."""

    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    active: dict[str, "Fragile"] = {}
    guard = threading.Lock()
    replaced = False
    fresh = False

    def respond(self, text: str) -> str:
        with self.guard:
            if earlier := self.active.get(self.scope):
                earlier.replaced = self.fresh = True
            self.active[self.scope] = self
        try:
            answer = super().respond(text)
        finally:
            with self.guard:
                if self.active.get(self.scope) is self:
                    del self.active[self.scope]
        return "" if self.replaced else answer

    def turn(self, text: str) -> str:
        if self.fresh:
            self.history = []
        return super().turn(text)

    def checkpoint(self) -> None:
        if self.replaced:
            raise CallError("the session was closed", transient=False)
        super().checkpoint()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
