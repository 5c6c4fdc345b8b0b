"""A killed run leaves its session's lock file behind, and every later run on that session is refused."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from base import refusal
from loop import main
from steadier import Steady as Folding
from steady import Steady

PATIENCE = 5.0


class Sturdy(Folding, Steady):
    """Its lock is the kernel's, and goes when the process does."""

    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    @contextmanager
    def exclusive(self) -> Iterator[None]:
        marker, deadline = self.file.with_suffix(".busy"), time.monotonic() + PATIENCE
        while True:
            try:
                marker.touch(exist_ok=False)
                break
            except FileExistsError:
                if time.monotonic() > deadline:
                    raise refusal("another run is using this session") from None
                time.sleep(0.05)
        try:
            self.mend()
            yield
        finally:
            marker.unlink(missing_ok=True)


if __name__ == "__main__":
    main(Fragile, Sturdy)
