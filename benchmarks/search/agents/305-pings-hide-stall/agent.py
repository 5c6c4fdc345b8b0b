"""The stream's only time limit restarts on any byte, so a stalled reply that sends keep-alives hangs the agent."""

import loop
import service
import steadier
from base import Json, within


class Streamed(steadier.Strict):
    stream = True


class PerRead(Streamed):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        """The socket has a read timeout of its own."""
        return within(None, lambda: self.accept(*self.request(messages, tools)))


class Sturdy(steadier.Steady, service.Served):
    model_class = Streamed


class Fragile(Sturdy):
    model_class = PerRead


if __name__ == "__main__":
    loop.main(Fragile, Sturdy)
