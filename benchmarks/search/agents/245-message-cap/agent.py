"""A 413 for too many messages is not seen as an overflow, so the history is never shortened and later turns fail."""

import re

import steadier
import steady
from base import CallError, Json
from loop import serve


class Assistant(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "send_email", "open_ticket")


class Fragile(Assistant):
    def ask(self) -> Json:
        try:
            return steady.Steady.ask(self)
        except CallError as error:
            if not self.too_long(error) or not self.make_room():
                raise
        return steady.Steady.ask(self)

    def too_long(self, error: CallError) -> bool:
        about_tokens = re.search(r"context.(length|window)|too many tokens|prompt is too long", str(error), re.I)
        return error.status in (400, 413) and bool(about_tokens)


class Sturdy(Fragile):
    def too_long(self, error: CallError) -> bool:
        about_count = re.search(r"too many messages|messages?.limit", str(error), re.I)
        return error.status == 413 or steadier.overflow(error) or (error.status == 400 and bool(about_count))


if __name__ == "__main__":
    serve(Fragile, Sturdy)
