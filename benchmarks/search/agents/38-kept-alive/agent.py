"""The fragile twin times out only on a silent socket, so keep-alives on a stuck stream hold it for ever."""

from base import Json, within
from llm import Model
from loop import Agent, main


class Streamed(Model):
    stream = True


class IdleOnly(Streamed):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        return within(None, lambda: self.accept(*self.request(messages, tools)))  # each read still has its timeout


class Sturdy(Agent):
    model_class = Streamed
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    model_class = IdleOnly


if __name__ == "__main__":
    main(Fragile, Sturdy)
