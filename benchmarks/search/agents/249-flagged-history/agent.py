"""Text that the provider's moderation rejected stays in the history, so every later message is rejected too."""

import re

import steadier
import steady
from base import CallError
from loop import serve


class Assistant(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "send_email", "open_ticket")


class Fragile(Assistant):
    """Sends the whole history with each request, whatever the provider thought of it."""


class Sturdy(Assistant):
    def work(self) -> str:
        try:
            return super().work()
        except CallError as error:
            moderated = re.search(r"content.?(filter|policy|management)|moderat|flagged|risk|safety", str(error), re.I)
            if moderated:
                self.withhold()
            raise

    def withhold(self) -> None:
        """Take the rejected turn out. The apology that follows records which writes went through."""
        start = max(index for index, message in enumerate(self.history) if message["role"] == "user")
        self.history[start:] = [{"role": "user", "content": "(a message that the provider would not accept)"}]
        self.save()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
