"""A model stream has only a per-read timeout, so keep-alive comments on a stalled one hold the turn for ever."""

import steadier
import steady
from base import Json, within
from loop import main


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")


class Streamed(steadier.Strict):
    stream = True


class ReadTimeoutOnly(Streamed):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        return within(None, lambda: self.accept(*self.request(messages, tools)))


class Fragile(Base):
    model_class = ReadTimeoutOnly


class Sturdy(Base):
    """Each attempt has a deadline, whatever bytes arrive."""

    model_class = Streamed


if __name__ == "__main__":
    main(Fragile, Sturdy)
