"""A tool call that fails never gives its concurrency slot back, so after a few failures every call is denied."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore
from typing import Any

import steadier
from base import TIMEOUT, CallError, Json, retry, within
from clients import Rest, with_key
from service import Served, serve

SLOTS = BoundedSemaphore(2)


def admit() -> None:
    if not SLOTS.acquire(timeout=TIMEOUT / 4):
        raise CallError("denied: too many tool calls are in progress", refused=True)


class Limited(Rest):
    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = with_key(name, arguments, key)

        def attempt() -> Any:
            with self.slot():
                return within(self.timeout, lambda: self.check(name, arguments, self.send(name, keyed)))

        return retry(attempt)

    @contextmanager
    def slot(self) -> Iterator[None]:
        admit()
        try:
            yield
        finally:
            SLOTS.release()


class Leaky(Limited):
    @contextmanager
    def slot(self) -> Iterator[None]:
        admit()
        yield
        SLOTS.release()


class Sturdy(steadier.Steady, Served):
    client_class = Limited
    tools = ("send_email", "open_ticket")


class Fragile(Sturdy):
    client_class = Leaky


if __name__ == "__main__":
    serve(Fragile, Sturdy)
