"""A provider error that ends one turn closes the session for good."""

import steadier
import steady
from base import CallError, Json
from loop import main


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Base):
    def turn(self, text: str) -> str:
        if self.file.with_suffix(".closed").exists():
            return "This conversation was closed after an error, and cannot be continued."
        return super().turn(text)

    def ask(self) -> Json:
        try:
            return super().ask()
        except CallError:
            self.file.with_suffix(".closed").touch()
            raise


class Sturdy(Base):
    """Only the turn fails. The next message is handled as usual."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
