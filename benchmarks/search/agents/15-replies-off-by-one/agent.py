"""The fragile twin's MCP client takes the next reply on the pipe, whichever request it answers."""

from base import Json
from clients import StdioMcp
from loop import Agent, main


class InOrder(StdioMcp):
    def answers(self, reply: Json, request: Json) -> bool:
        return "method" not in reply


class Sturdy(Agent):
    client_class = StdioMcp
    tools = ("get_total", "refund")


class Fragile(Sturdy):
    client_class = InOrder


if __name__ == "__main__":
    main(Fragile, Sturdy)
