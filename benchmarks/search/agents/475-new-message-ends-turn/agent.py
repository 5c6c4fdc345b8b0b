"""A message that arrives during a turn kills that turn and discards its work, and the turn seems to end normally."""

from pathlib import Path

import steadier
from service import Served, serve


class Replaced(Exception):
    """A newer message has taken over the session."""


class Sturdy(steadier.Steady, Served):
    """A new message waits for the session's lock, so the running turn finishes first."""

    tools = ("get_order", "refund", "send_email", "open_ticket")


class Fragile(Sturdy):
    newest: dict[Path, "Fragile"] = {}

    def respond(self, text: str) -> str:
        self.newest[self.file] = self
        return super().respond(text)

    def checkpoint(self) -> None:
        if self.newest[self.file] is not self:
            raise Replaced
        super().checkpoint()

    def turn(self, text: str) -> str:
        try:
            return super().turn(text)
        except Replaced:
            start = max(index for index, message in enumerate(self.history) if message["role"] == "user")
            del self.history[start + 1 :]
            self.say("(end of turn)")
            return ""


if __name__ == "__main__":
    serve(Fragile, Sturdy)
