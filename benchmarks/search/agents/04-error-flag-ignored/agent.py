"""The model picks one action, and the agent reports on it. The fragile twin never reads MCP's `isError`."""

from typing import Any

from base import Json
from clients import Mcp
from loop import Agent, main


class FlagBlind(Mcp):
    def unpack(self, result: Json) -> str:
        return "".join(block.get("text", "") for block in result["content"])

    def check(self, name: str, arguments: Json, result: Any) -> Any:
        is_prose = result.strip() and not result.startswith("{")
        return result if is_prose else super().check(name, arguments, result)


class Sturdy(Agent):
    client_class = Mcp
    tools = ("open_ticket",)

    def work(self) -> str:
        if not self.open_calls():
            self.add(reply := self.ask())
            if "tool_calls" not in reply:
                return reply["content"]
        self.run_calls(self.open_calls())
        return self.say("Done: I opened the ticket.") if self.confirmed else super().work()


class Fragile(Sturdy):
    client_class = FlagBlind


if __name__ == "__main__":
    main(Fragile, Sturdy)
