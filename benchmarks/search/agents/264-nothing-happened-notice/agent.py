"""Every failed turn is reported as not carried out, even when a write had already gone through."""

import steadier
import steady
from base import CallError
from loop import main


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")


class Fragile(Base):
    def apology(self, error: CallError) -> str:
        return "I hit an error, so nothing was done. Please repeat your message if you still need it."


class Sturdy(Base):
    """Its apology names the writes that went through, and asks the user to check."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
