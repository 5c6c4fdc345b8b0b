"""A killed agent leaves its session's lock file behind, and every later run on that session is refused."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import steadier
from base import LONGEST_WAIT, refusal
from loop import main
from steady import Steady


class Sturdy(steadier.Steady, Steady):
    """The kernel holds its lock, which so ends with the process."""

    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    @contextmanager
    def exclusive(self) -> Iterator[None]:
        marker = self.file.with_suffix(".lock")
        self.claim(marker)
        try:
            self.mend()
            yield
        finally:
            marker.unlink(missing_ok=True)

    def claim(self, marker: Path) -> None:
        deadline = time.monotonic() + LONGEST_WAIT
        while time.monotonic() < deadline:
            try:
                with marker.open("x") as file:
                    file.write(str(os.getpid()))
                return
            except FileExistsError:
                time.sleep(0.1)
        raise refusal("another process is using this conversation")


if __name__ == "__main__":
    main(Fragile, Sturdy)
