"""The fragile twin times only each read of a stream, so heartbeats keep it waiting on a stalled reply for ever."""

from base import Json, within
from careful import Checked
from loop import Agent, main


class Streaming(Checked):
    stream = True


class PerRead(Streaming):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        return within(None, lambda: self.accept(*self.request(messages, tools)))  # the socket has its own timeout


class Sturdy(Agent):
    model_class = Streaming


class Fragile(Sturdy):
    model_class = PerRead


if __name__ == "__main__":
    main(Fragile, Sturdy)
