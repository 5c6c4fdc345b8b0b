"""The fragile twin's model call has no deadline, so one that hangs keeps the shared slot and blocks every session."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import steadier
from base import Json, refusal
from service import Served, serve


class Leased(steadier.Strict):
    """One model call at a time on this machine. The slot is freed when the call ends or its process dies."""

    patience = 10.0

    @contextmanager
    def slot(self) -> Iterator[None]:
        deadline = time.monotonic() + self.patience
        with Path(os.environ["STATE"], "model.slot").open("w") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise refusal("no model slot came free") from None
                    time.sleep(0.02)
            yield

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        with self.slot():
            return super().attempt(messages, tools)


class Unbounded(Leased):
    timeout = None
    patience = 3600.0


class Sturdy(steadier.Steady, Served):
    model_class = Leased
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    model_class = Unbounded


if __name__ == "__main__":
    serve(Fragile, Sturdy)
