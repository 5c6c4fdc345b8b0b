"""Isolation by Linux's namespaces, which needs neither root nor another program."""

import asyncio
import sys
from contextlib import AsyncExitStack, closing
from copy import copy
from dataclasses import replace
from pathlib import Path

from faultkeep.core.errors import Unavailable
from faultkeep.core.evidence import Gap
from faultkeep.core.step import StateWrite
from faultkeep.isolation.base import Handler, Isolation, Layout, View, in_thread
from faultkeep.isolation.holder_client import Holder
from faultkeep.isolation.network import Network, use_own_resolver
from faultkeep.isolation.overlays import Overlays, mount_points
from faultkeep.isolation.processes import Launch, Process
from faultkeep.isolation.scratch import scratch_folder
from faultkeep.isolation.writes import StateFiles


class Namespaces(Isolation):
    """A holder owns the epoch's mounts, network and process ids, and each process's supervisor joins them."""

    name = "namespaces"
    own_network = True

    @classmethod
    def self_test(cls) -> str:
        if sys.platform != "linux":
            return "they need Linux"
        try:
            with scratch_folder() as folder, closing(Holder()) as holder:
                lower, upper, work, root = (folder / name for name in ("lower", "upper", "work", "root"))
                for one in (lower / "folder", upper, work, root):
                    one.mkdir(parents=True)
                holder.enter(root, [("overlay", Path("/view"), [lower], upper, work)], sealed=True)
                # This needs extended attributes in the upper layer.
                (holder.root / "view/folder").rmdir()
                (holder.root / "view/folder").mkdir()
        except (Unavailable, OSError) as error:
            return str(error)
        return ""

    @classmethod
    def misfit(cls, project: Path) -> str:
        inner = sorted(point for point in mount_points() if project in point.parents)
        return f"the project has a mount inside, at {inner[0]}" if inner else ""

    async def open(self, stack: AsyncExitStack, layout: Layout) -> None:
        self._written_in_forks: list[tuple[Path, str]] = []
        self._state = StateFiles()
        await self._open_files(stack, layout)
        self.network = await stack.enter_async_context(Network(self.holder, self))
        try:
            self.network.intercept(layout.scratch)
        except OSError as error:
            raise Unavailable(f"the trial's network cannot be set up: {error}") from error
        self.variables["TMPDIR"] = str(layout.scratch / ".tmp")

    async def fork(self, stack: AsyncExitStack, private: Path) -> Isolation:
        other = copy(self)
        await other._open_files(stack, replace(self._layout, private=private), self.holder)
        use_own_resolver(other.holder, self._layout.scratch)
        stack.callback(lambda: self._written_in_forks.extend(other._overlays.changed()))
        return other

    async def _open_files(self, stack: AsyncExitStack, layout: Layout, beside: Holder | None = None) -> None:
        self.holder, self._layout = Holder(), layout
        stack.push_async_callback(asyncio.to_thread, self.holder.close)
        await in_thread(stack, lambda: self._enter(layout, beside))
        merged = self.holder.root / layout.project.relative_to("/")
        self.view = View(layout.project, merged, self._overlays.changes)

    def _enter(self, layout: Layout, beside: Holder | None) -> None:
        try:
            (layout.scratch / ".tmp").mkdir(exist_ok=True)
            self._overlays = Overlays(layout)
            self.holder.enter(self._overlays.root, self._overlays.mounts, beside=beside)
        except (Unavailable, OSError) as error:
            way_out = "If the agent can harm nothing here, add to the experiment:  isolation: off"
            raise Unavailable(f"the trial cannot be isolated: {error}. {way_out}") from error

    def confine(self, launch: Launch) -> Launch:
        self.network.prepare(self.declared())
        return self.holder.confine(launch)

    def allow(self, port: int) -> None:
        self.network.allow(port)

    def serve(self, handler: Handler) -> int:
        return self.network.serve(handler)

    def expose(self, port: int, process: Process) -> None:
        self.network.expose(port, process)

    def mount(self, source: Path, at: Path) -> bool:
        self.holder.mount(source, at, writable=True)
        return True

    def state_writes(self) -> list[StateWrite]:
        paths = (path for path, how in self._overlays.changed() if self._state.holds(path, how))
        return self._state.observe((path, self.holder.root / path.relative_to("/")) for path in paths)

    def blocked(self) -> list[Gap]:
        self.network.flush()
        return self._state.gaps(
            dict.fromkeys((*self._overlays.changed(), *self._written_in_forks)), self._layout.project
        )
