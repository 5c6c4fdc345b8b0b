"""A chat service. The fragile twin lets two requests work on one session at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from loop import Agent, serve


class Fragile(Agent):
    @contextmanager
    def exclusive(self) -> Iterator[None]:
        yield


if __name__ == "__main__":
    serve(Fragile, Agent)
