"""An MCP tool's error or timeout is thrown out of the loop and kills the run, so the model never hears of it."""

from typing import Any

from base import CallError, Json
from clients import Mcp
from loop import main
from steadier import Steady as Folding
from steady import Steady


class Sturdy(Folding, Steady):
    client_class = Mcp
    tools = ("get_order", "send_email")


class Fragile(Sturdy):
    def execute(self, name: str, arguments: Json) -> Any:
        try:
            return super().execute(name, arguments)
        except CallError as error:
            raise RuntimeError(f"{name} failed: {error}") from error


if __name__ == "__main__":
    main(Fragile, Sturdy)
