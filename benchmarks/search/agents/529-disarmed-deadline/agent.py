"""A tool's first progress report cancels its deadline, so a tool that then stalls holds the turn for ever."""

import queue
import sys
import threading
import time
from typing import Any

import dates
import steadier
import steady
from base import TIMEOUT, CallError, Json, retry, within
from clients import Functions, with_key
from loop import main


class Reporting(Functions):
    """Each tool runs in the background, and reports any number of updates and then one result."""

    def call(self, name: str, arguments: Json, key: str) -> Any:
        return retry(lambda: self.supervise(name, arguments, key))

    def handle(self, name: str, arguments: Json, key: str, reports: "queue.Queue[tuple[bool, Any]]") -> None:
        keyed = with_key(name, arguments, key)
        reports.put((False, f"working on {name}"))
        try:
            reports.put((True, within(None, lambda: self.check(name, arguments, self.send(name, keyed)))))
        except CallError as error:
            reports.put((True, error))

    def supervise(self, name: str, arguments: Json, key: str) -> Any:
        reports: queue.Queue[tuple[bool, Any]] = queue.Queue()
        self.deadline: float | None = time.monotonic() + TIMEOUT
        threading.Thread(target=self.handle, args=(name, arguments, key, reports), daemon=True).start()
        while True:
            left = None if self.deadline is None else max(self.deadline - time.monotonic(), 0)
            try:
                final, value = reports.get(timeout=left)
            except queue.Empty:
                raise CallError("timed out") from None
            self.heard(final=final)
            if isinstance(value, CallError):
                raise value
            if final:
                return value
            print(value, file=sys.stderr)

    def heard(self, *, final: bool) -> None:
        if final:
            self.deadline = None


class Trusting(Reporting):
    def heard(self, *, final: bool) -> None:
        self.deadline = None


class Sturdy(steadier.Steady, steady.Steady):
    client_class = Reporting


class Fragile(Sturdy):
    client_class = Trusting


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
