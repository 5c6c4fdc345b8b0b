"""Isolation for machines without user namespaces: a clone of the project, with other writes and connections denied."""

import asyncio
import os
import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from copy import copy
from dataclasses import replace
from pathlib import Path

from faultkeep.core.errors import Unavailable
from faultkeep.core.evidence import Gap
from faultkeep.core.step import StateWrite
from faultkeep.isolation import landlock, seatbelt, seccomp
from faultkeep.isolation.base import PROXIES, Handler, Isolation, Layout, View, in_thread
from faultkeep.isolation.clone import clone
from faultkeep.isolation.monitor import Monitor
from faultkeep.isolation.overlays import home_folders, temporary_folders
from faultkeep.isolation.processes import Launch, run_to_end
from faultkeep.isolation.routes import Routes
from faultkeep.isolation.scratch import scratch_folder
from faultkeep.isolation.writes import MOST, STATE_FOLDERS, StateFiles, to_allow

_ENTRY = str(Path(__file__).with_name("monitor_entry.py"))


class Fallback(Isolation):
    """Landlock and the monitor confine each process on Linux, and Seatbelt does on macOS."""

    name = "clone"

    def __init__(self) -> None:
        super().__init__()
        self._allowed: set[int] = set()
        self._routes = Routes(self)
        self._monitor: Monitor | None = None
        self._state, self._state_folders = StateFiles(), dict[Path, Path]()

    @classmethod
    def self_test(cls) -> str:
        if sys.platform != "darwin":
            if sys.platform != "linux" or not seccomp.SUPPORTED:
                return "it needs macOS, or Linux on x86-64 or arm64"
            if landlock.version() < landlock.OLDEST:
                return "it needs Landlock, of Linux 5.19 or later"
        try:
            # This thread may have an event loop already.
            with scratch_folder() as folder, ThreadPoolExecutor(1) as thread:
                return thread.submit(asyncio.run, cls()._try(folder)).result()
        except (OSError, Unavailable) as error:
            return str(error) or "its self-test did not end"

    async def _try(self, folder: Path) -> str:
        for one in (folders := [folder / name for name in ("project", "scratch", "private")]):
            one.mkdir()
        project, scratch, private = folders
        async with AsyncExitStack() as stack:
            await self.open(stack, Layout(project, scratch, private))
            command = ["/bin/sh", "-c", 'echo >own; echo >"$0"', str(folder / "real")]
            done = await run_to_end(Launch(command, {}, project, isolation=self), 60)
        if (folder / "real").exists():
            return "a write was not denied"
        return "" if (self._copy / "own").exists() else done.errors or "a write was not allowed"

    async def open(self, stack: AsyncExitStack, layout: Layout) -> None:
        stack.push_async_callback(self._routes.close)
        self._loop = asyncio.get_running_loop()
        await self._open_clone(stack, layout)
        self._set_variables(layout)

    async def fork(self, stack: AsyncExitStack, private: Path) -> Isolation:
        other = copy(self)
        await other._open_clone(stack, replace(self._layout, private=private))
        return other

    async def _open_clone(self, stack: AsyncExitStack, layout: Layout) -> None:
        # Under its own name, which programs may go by.
        self._layout, self._copy = layout, layout.private / "view" / layout.project.name
        self._writable = writable = (self._copy, layout.scratch, *layout.writable)
        self._copy.parent.mkdir()
        left_out = {*layout.hidden, layout.private.parent, layout.scratch.parent}
        try:
            await in_thread(stack, lambda: clone(layout.project, self._copy, left_out=left_out, linked=layout.writable))
            if sys.platform == "linux":
                first = self._monitor
                self._monitor = first.sibling(writable) if first else Monitor(writable, self._allowed, self._routes)
                stack.enter_context(self._monitor.running(layout.private))
        except OSError as error:
            raise Unavailable(f"the project cannot be cloned for the trial: {error}") from error
        self.view = View(self._copy, self._copy, self._copy)

    def _set_variables(self, layout: Layout) -> None:
        (temporary := layout.scratch / ".tmp").mkdir(exist_ok=True)
        # With a search domain, our resolver would be asked for a longer name than the agent's.
        self.variables |= {"TMPDIR": str(temporary), "RES_OPTIONS": "ndots:0"}
        self.variables |= dict.fromkeys(("UV_CACHE_DIR", "npm_config_cache"), str(temporary))
        # What is in the user's caches and settings can still be read, and new entries stay in the trial.
        for home in home_folders():
            for name, usual in STATE_FOLDERS.items():
                real, own = home / (os.environ.get(name) or usual), layout.scratch / f".{name}"
                if name.startswith("XDG") and not any(map(real.is_relative_to, layout.writable)):
                    own.mkdir(exist_ok=True)
                    self.variables[name], self._state_folders[real.resolve()] = str(own), own
                    with suppress(OSError):
                        for entry in real.iterdir():
                            (own / entry.name).symlink_to(entry)
        # The links are not the trial's doing.
        self.state_writes()

    def confine(self, launch: Launch) -> Launch:
        if self._monitor:
            prefix = [sys.executable, "-I", "-S", _ENTRY, str(self._layout.private)]
        else:
            prefix = seatbelt.prefix(self._writable, self._allowed)
        env = {name: self._moved(value) for name, value in launch.env.items()}
        # An editable install names the real project, and `startup/sitecustomize.py` leads it here.
        env["FAULTKEEP_CLONE"] = f"{self._layout.project}\n{self._copy}"
        if self.proxy:
            # Loopback goes direct, since the agent's own servers are there.
            proxies = dict.fromkeys(PROXIES, self.proxy) | {"no_proxy": "127.0.0.1,localhost,::1"}
            env |= {spelling: value for name, value in proxies.items() for spelling in (name, name.upper())}
        cwd = Path(self._moved(os.path.realpath(launch.cwd)))
        return replace(launch, command=[*prefix, *map(self._moved, launch.command)], env=env, cwd=cwd)

    def _moved(self, text: str) -> str:
        """`text`, with each path in it that leads into the project leading into the clone."""
        layout = self._layout
        kept = [str(path) for path in (layout.private.parent, *layout.writable) if path.is_relative_to(layout.project)]
        paths = "|".join(map(re.escape, (*kept, str(layout.project))))
        # Neither the end of another path, as in ~/app, nor a URL's host, as in http://app.
        whole = rf"(?<![\w.~)}}\]-])(?<!:/)({paths})(?![\w.-])"
        return re.sub(whole, lambda found: found[0] if found[0] in kept else str(self._copy), text)

    def find_program(self, path: Path) -> str | None:
        return super().find_program(Path(self._moved(str(path))))

    def allow(self, port: int) -> None:
        self._allowed.add(port)

    def serve(self, handler: Handler) -> int:
        if self._monitor:
            return self._routes.serve(handler)
        # Seatbelt cannot lead a connection elsewhere, so this is a real port.
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setblocking(False)

        async def accept() -> None:
            with listener:
                while True:
                    self._routes.spawn(handler((await self._loop.sock_accept(listener))[0]))

        self.allow(port := int(listener.getsockname()[1]))
        self._loop.call_soon_threadsafe(self._routes.spawn, accept())
        return port

    def state_writes(self) -> list[StateWrite]:
        return self._state.observe(self._state_folders.items())

    def blocked(self) -> list[Gap]:
        if self._monitor is None:
            return []
        why = "On this machine only the C library's resolver (glibc) or the proxy variables lead to a host"
        return [
            *(self._gap(Path(path)) for path in list(self._monitor.denied)[:MOST]),
            *(
                Gap(kind="blocked", name=name, reason=f"{name} could not be looked up. {why}", denied=True)
                for name in list(self._monitor.unresolved)[:MOST]
            ),
        ]

    def _gap(self, path: Path) -> Gap:
        # A database needs its folder, for its journal.
        wide = path.parent in {*home_folders(), *temporary_folders(), Path("/")}
        place = path if wide or os.path.isdir(path) or path.is_socket() else path.parent
        reason = f"{'a connection' if path.is_socket() else 'a write'} to {path} was denied"
        if path.is_relative_to(self._layout.project):
            reason += ". On this machine a trial runs in a clone of the project, which only a relative path leads to"
        return Gap(
            kind="blocked",
            name=str(path),
            reason=reason,
            denied=True,
            remedies=to_allow(path, place, self._layout.project),
        )
