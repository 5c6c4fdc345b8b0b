"""A dead process's lock counts as stale only long after waiters give up, so messages after a crash are refused."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from base import refusal
from guard import Guarded
from loop import main
from steady import Steady

WAIT = 10.0
STALE = 30.0


class Sturdy(Steady):
    """Its lock is the kernel's, and ends with the process."""

    model_class = Guarded
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    @contextmanager
    def exclusive(self) -> Iterator[None]:
        marker, deadline = self.file.with_suffix(".lock"), time.monotonic() + WAIT
        while True:
            with suppress(FileExistsError):
                marker.touch(exist_ok=False)
                break
            with suppress(FileNotFoundError):
                if time.time() - marker.stat().st_mtime > STALE:
                    marker.unlink()
            if time.monotonic() > deadline:
                raise refusal("this conversation is in use")
            time.sleep(0.05)
        try:
            self.mend()
            yield
        finally:
            marker.unlink(missing_ok=True)


if __name__ == "__main__":
    main(Fragile, Sturdy)
