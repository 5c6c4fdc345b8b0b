"""A chat service that runs a session's messages in order. The fragile twin keeps the lane after a failed run."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from loop import Agent, serve

LANES: dict[Path, threading.Lock] = {}


class Sturdy(Agent):
    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with LANES.setdefault(self.file, threading.Lock()):
            yield


class Fragile(Sturdy):
    @contextmanager
    def exclusive(self) -> Iterator[None]:
        lane = LANES.setdefault(self.file, threading.Lock())
        lane.acquire()
        yield
        lane.release()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
