"""The fragile twin stores a tool result of any size in the session, so one large result breaks every later turn."""

from clients import Mcp
from loop import Agent, main


class Sturdy(Agent):
    client_class = Mcp
    tools = ("read_log", "open_ticket")


class Fragile(Sturdy):
    def clip(self, text: str) -> str:
        return text


if __name__ == "__main__":
    main(Fragile, Sturdy)
