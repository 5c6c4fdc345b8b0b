"""The interface of isolation: one object per epoch, through which every process of a trial starts."""

import asyncio
import shutil
import socket
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from faultkeep.core.evidence import Gap
from faultkeep.core.step import StateWrite
from faultkeep.isolation.processes import Launch, Process

Handler = Callable[[socket.socket], Coroutine[None, None, None]]
PROXIES = ("http_proxy", "https_proxy", "all_proxy")


@dataclass(frozen=True)
class Layout:
    """The folders of one epoch, by their real paths.

    Its processes get a private view of `project`. Their writes reach `scratch` and `writable`, and nothing else.
    `private` is an empty folder for the mechanism's own files, beside `scratch`. Both are removed after the epoch.
    """

    project: Path
    scratch: Path
    private: Path
    writable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()


@dataclass(frozen=True)
class View:
    """The trial's private copy of the project.

    Its processes have it at `seen`. We read and write it at `merged`, and find what changed in `changes`: an overlay's
    upper folder, where a deletion is a character device, or else the whole clone.

    `merged` may lead through /proc/PID/root. Whatever resolves links by itself, as SQLite and `Path.resolve` do, turns
    such a path into the real one. So does following an absolute link inside it.
    """

    seen: Path
    merged: Path
    changes: Path


class Isolation:
    """What a mechanism offers. This class itself isolates nothing, and stands for `isolation: off`.

    `variables` are given to every process, and outrank the worker's own. `proxy` is the gateway's proxy URL, with the
    trial's credentials. Once it is set, connections to other hosts are sent there: those to a name's web ports, and to
    the `ports` that are declared for a host. `declared` lists each such `host:port`. `refused` is called with
    the `host:port` of each other attempt.
    """

    name: ClassVar[str] = "off"
    # Whether its processes have ports of their own, which nothing outside can reach or hold.
    own_network: ClassVar[bool] = False

    def __init__(self) -> None:
        self.view: View | None = None
        self.variables: dict[str, str] = {}
        self.proxy = ""
        self.ports: Callable[[str], set[int]] = lambda _: set()
        self.declared: Callable[[], list[str]] = list
        self.refused: Callable[[str], object] = lambda _: None

    @classmethod
    def self_test(cls) -> str:
        """Why the mechanism does not work on this machine, or an empty string. It blocks, and is called once."""
        return ""

    @classmethod
    def misfit(cls, project: Path) -> str:
        """Why it cannot give a view of `project`, or an empty string."""
        return ""

    async def open(self, stack: AsyncExitStack, layout: Layout) -> None:
        """Set up `layout`, for as long as `stack` lasts. Raises Unavailable."""

    async def fork(self, stack: AsyncExitStack, private: Path) -> "Isolation":
        """The same network and scratch folder, with a fresh view of the project. `private` is as in `Layout`."""
        return self

    def confine(self, launch: Launch) -> Launch:
        """`launch`, changed so that it starts inside. Its program has been looked up. Any thread may call this."""
        return launch

    def find_program(self, path: Path) -> str | None:
        """`path`, if it is a program that exists only in the view, as one that `setup` built."""
        if self.view and path.is_relative_to(self.view.seen):
            return str(path) if shutil.which(self.view.merged / path.relative_to(self.view.seen)) else None
        return None

    def allow(self, port: int) -> None:
        """Let processes inside reach our loopback `port`, under the same number."""

    def serve(self, handler: Handler) -> int:
        """A port inside, at every address, whose connections `handler` gets. Any thread may call this."""
        raise NotImplementedError

    def expose(self, port: int, process: Process) -> None:
        """Let us reach the loopback `port` that `process` will listen on inside, under the same number."""

    def mount(self, source: Path, at: Path) -> bool:
        """Show `source`, which is in the scratch folder, at the existing path `at`. Returns False if it cannot."""
        return False

    def state_writes(self) -> list[StateWrite]:
        """The files written since the last call, in the places where programs keep their caches and state."""
        return []

    def blocked(self) -> list[Gap]:
        """The writes and connections that were kept from the outside so far, each with the line that allows it."""
        return []


async def in_thread(stack: AsyncExitStack, work: Callable[[], None]) -> None:
    """Do `work` in a thread. That cannot be cancelled, so `stack` waits for it before its folders are removed."""
    working = asyncio.ensure_future(asyncio.to_thread(work))
    stack.push_async_callback(asyncio.wait, [working])
    await asyncio.shield(working)
