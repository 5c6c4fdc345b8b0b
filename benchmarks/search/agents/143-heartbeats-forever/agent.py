"""The fragile twin gives up on a model stream only when it is silent, so keep-alive lines hold it for ever."""

from base import Json, within
from careful import Checked
from loop import Agent, main


class Streaming(Checked):
    stream = True


class IdleOnly(Streaming):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        """Long replies are welcome: the socket's own timeout covers each read."""
        return within(None, lambda: self.accept(*self.request(messages, tools)))


class Sturdy(Agent):
    model_class = Streaming


class Fragile(Sturdy):
    model_class = IdleOnly


if __name__ == "__main__":
    main(Fragile, Sturdy)
