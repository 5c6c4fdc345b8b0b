"""The fragile twin's circuit breaker counts a tool's own errors, and so cuts off a healthy MCP server as down."""

import time
from typing import Any

from base import CallError, Json, refusal
from careful import Checked
from clients import Mcp
from loop import Agent, main

STRIKES = 3
COOLDOWN = 60.0


class ToolError(CallError):
    """The server answered, and its answer is that the tool failed."""


class Breaker(Mcp):
    strikes = 0
    open_until = 0.0

    def call(self, name: str, arguments: Json, key: str) -> Any:
        if time.monotonic() < self.open_until:
            raise refusal("the shop's server is unreachable, so the call was not sent")
        try:
            result = super().call(name, arguments, key)
        except CallError as error:
            self.strikes = self.strikes + 1 if self.counts(error) else 0
            if self.strikes >= STRIKES:
                self.open_until = time.monotonic() + COOLDOWN
            raise
        self.strikes = 0
        return result

    def unpack(self, result: Json) -> str:
        try:
            return super().unpack(result)
        except CallError as error:
            raise ToolError(str(error)) from None

    def check(self, name: str, arguments: Json, result: Any) -> Any:
        try:
            return super().check(name, arguments, result)
        except (CallError, KeyError, TypeError, ValueError):
            raise ToolError(f"{name} gave an invalid result") from None

    def counts(self, error: CallError) -> bool:
        return not isinstance(error, ToolError)


class CountsAll(Breaker):
    def counts(self, error: CallError) -> bool:
        return True


class Sturdy(Agent):
    model_class = Checked
    client_class = Breaker
    tools = ("get_order", "open_ticket")


class Fragile(Sturdy):
    client_class = CountsAll


if __name__ == "__main__":
    main(Fragile, Sturdy)
