"""A tool call whose arguments are not JSON is stored and replayed, so the provider rejects all later requests."""

import steadier
import steady
from base import Json
from guard import Prose
from llm import Model
from loop import main


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Base):
    model_class: type[Model] = Prose

    def transcript(self) -> list[Json]:
        return self.history


class Sturdy(Base):
    """A malformed call is asked for again, and never gets into the history."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
