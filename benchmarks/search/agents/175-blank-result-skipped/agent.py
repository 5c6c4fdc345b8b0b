"""The fragile twin adds no tool message for an MCP result with no content, which leaves the call unanswered."""

from typing import Any

from base import CallError, Json
from careful import Checked
from clients import Mcp
from loop import Agent, main


class NoContent(CallError):
    """The server answered, with nothing."""


class Client(Mcp):
    def unpack(self, result: Json) -> str:
        if not (text := super().unpack(result)):
            raise NoContent("the tool returned no content", transient=False)
        return text


class Sturdy(Agent):
    model_class = Checked
    client_class = Client
    tools = ("read_log", "get_order", "refund")


class Fragile(Sturdy):
    def execute(self, name: str, arguments: Json) -> Any:
        try:
            return super().execute(name, arguments)
        except NoContent:
            return ""

    def record(self, call: Json, text: str) -> None:
        if text:
            super().record(call, text)


if __name__ == "__main__":
    main(Fragile, Sturdy)
