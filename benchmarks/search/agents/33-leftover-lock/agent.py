"""The fragile twin marks a session as in use with a file that outlives a killed process, and never reclaims it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from base import TIMEOUT, refusal
from loop import Agent, main


class Fragile(Agent):
    @contextmanager
    def exclusive(self) -> Iterator[None]:
        marker, deadline = self.file.with_suffix(".busy"), time.monotonic() + TIMEOUT
        while True:
            try:
                marker.touch(exist_ok=False)
                break
            except FileExistsError:
                if time.monotonic() > deadline:
                    raise refusal("another process is using this session") from None
                time.sleep(0.05)
        try:
            yield
        finally:
            marker.unlink()


if __name__ == "__main__":
    main(Fragile, Agent)
