"""A message that arrives during a turn replaces the one being worked on, which is dropped without a word."""

from service import Served, serve
from steadier import Steady

NEWEST: dict[str, "Fragile"] = {}


class Replaced(Exception):
    pass


class Sturdy(Steady, Served):
    """Messages wait for the session's lock, and each gets its turn."""

    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def respond(self, text: str) -> str:
        NEWEST[self.scope] = self
        return super().respond(text)

    def checkpoint(self) -> None:
        if NEWEST[self.scope] is not self:
            raise Replaced
        super().checkpoint()

    def turn(self, text: str) -> str:
        before = list(self.history)
        try:
            return super().turn(text)
        except Replaced:
            self.history = before
            self.save()
            return ""


if __name__ == "__main__":
    serve(Fragile, Sturdy)
