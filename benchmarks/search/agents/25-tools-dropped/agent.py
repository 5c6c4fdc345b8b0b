"""A chat service. The fragile twin drops a server's tools for good when listing them again after a timeout fails."""

import os
import queue
import subprocess
import threading
from functools import cache
from typing import Any

from base import CallError, Json, retry, within
from clients import HELLO, StdioMcp
from loop import Agent, serve

WANTED = ("send_email", "open_ticket")


class Catalogue(StdioMcp):
    """Lists the server's tools when it is first needed, and again after a call has timed out."""

    def __init__(self) -> None:
        super().__init__()
        self.offered: set[str] | None = None
        self.lock = threading.Lock()

    def names(self) -> set[str]:
        with self.lock:
            if self.offered is None:
                self.offered = retry(lambda: within(self.timeout, self.listing))
            return self.offered

    def connect(self) -> None:
        if self.child is None or self.child.poll() is not None:
            self.child = subprocess.Popen([os.environ["SHOP"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self.lines, self.ready = queue.Queue(), False
            threading.Thread(target=self.pump, args=(self.child.stdout, self.lines), daemon=True).start()
        if not self.ready:
            self.rpc("initialize", HELLO)
            self.exchange({"jsonrpc": "2.0", "method": "notifications/initialized"})
            self.ready = True

    def listing(self) -> set[str]:
        self.connect()
        names = {tool["name"] for tool in self.rpc("tools/list", {})["tools"]}
        if not names:
            raise CallError("the server listed no tools")
        return names

    def call(self, name: str, arguments: Json, key: str) -> Any:
        with self.lock:
            return super().call(name, arguments, key)

    def send(self, name: str, arguments: Json) -> Any:
        try:
            return super().send(name, arguments)
        except CallError as error:
            if "timed out" in str(error):
                self.refresh()
            raise

    def refresh(self) -> None:
        try:
            self.offered = self.listing()
        except (CallError, OSError, KeyError, TypeError, ValueError):
            self.offered = self.fallback()

    def fallback(self) -> set[str] | None:
        return self.offered


class Forgetful(Catalogue):
    def fallback(self) -> set[str] | None:
        return set()


@cache
def connection(kind: type[Catalogue]) -> Catalogue:
    return kind()


class Sturdy(Agent):
    catalogue_class = Catalogue

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = self.catalogue = connection(self.catalogue_class)

    def specs(self) -> list[Json]:
        self.tools = tuple(name for name in WANTED if name in self.catalogue.names())
        return super().specs()


class Fragile(Sturdy):
    catalogue_class = Forgetful


if __name__ == "__main__":
    serve(Fragile, Sturdy)
