"""The fragile twin saves a tool's result in its history, whatever its size."""

from clients import Mcp
from loop import Agent, main


class Sturdy(Agent):
    client_class = Mcp
    tools = ("read_log", "open_ticket", "send_email")


class Fragile(Sturdy):
    def clip(self, text: str) -> str:
        return text


if __name__ == "__main__":
    main(Fragile, Sturdy)
