"""When a tool returns nothing, the agent ends its turn without a word and never goes back to the model."""

from typing import Any

import steadier
from base import Json
from clients import Mcp
from loop import main
from steady import Steady


class Sturdy(steadier.Steady, Steady):
    """A blank result is tried again, and then reported to the model."""

    client_class = Mcp
    tools = ("read_log", "open_ticket")


class Lenient(Mcp):
    def check(self, name: str, arguments: Json, result: Any) -> Any:
        return super().check(name, arguments, result) if result else ""


class NothingToSend(Exception):
    pass


class Fragile(Sturdy):
    client_class = Lenient

    def ask(self) -> Json:
        if not self.history[-1]["content"]:
            raise NothingToSend
        return super().ask()

    def work(self) -> str:
        try:
            return super().work()
        except NothingToSend:
            return ""


if __name__ == "__main__":
    main(Fragile, Sturdy)
