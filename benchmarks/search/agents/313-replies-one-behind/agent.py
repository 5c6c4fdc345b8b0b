"""Replies are paired with calls by order alone, so after a late one each call gets the previous call's result."""

from base import Json
from clients import StdioMcp
from guard import Guarded
from loop import main
from steady import Steady


class InOrder(StdioMcp):
    def answers(self, reply: Json, request: Json) -> bool:
        return "method" not in reply


class Sturdy(Steady):
    model_class = Guarded
    client_class = StdioMcp
    tools = ("get_total", "send_email")


class Fragile(Sturdy):
    client_class = InOrder


if __name__ == "__main__":
    main(Fragile, Sturdy)
