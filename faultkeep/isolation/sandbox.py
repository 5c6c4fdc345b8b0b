"""`sandbox: true`: namespaces of its own for one program, which also hide what it could read.

It sees only what is named here, rather than all but some secrets: a read-only mount does not keep a socket from being
connected to, nor a key from being read. In an isolated trial, what it sees comes from the trial's view.
"""

import asyncio
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from faultkeep.core.errors import Unavailable
from faultkeep.evidence.home import Home
from faultkeep.isolation.holder_client import Holder, Mount
from faultkeep.isolation.mechanisms import why_not
from faultkeep.isolation.namespaces import Namespaces
from faultkeep.isolation.network import Network
from faultkeep.isolation.processes import Launch, Process, resolve_command

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix/store")
# What belongs to a `bin` folder. The rest of its parent, such as ~/.cargo, may hold credentials.
_BESIDE_BIN = ("bin", "include", "lib", "lib64", "libexec", "pyvenv.cfg", "versions")
_UNUSED = Path("/dev/pts")
_OPEN: set[asyncio.Task[None]] = set()


@dataclass(frozen=True)
class Sandbox:
    """`port` is the one loopback port that it reaches. Of `hidden`, it sees only what is `writable` or `readable`."""

    port: int
    writable: Sequence[Path]
    readable: Sequence[Path]
    hidden: Path

    async def start(self, launch: Launch, *, stdin: bool = False, most_output: int | None = None) -> Process:
        """As `Process.start`. Raises Unavailable, with the program never started, if it cannot be confined."""
        if why := await asyncio.to_thread(sandbox_error):
            raise Unavailable(why)
        command = resolve_command(launch)
        within = launch.isolation.holder if isinstance(launch.isolation, Namespaces) else None
        async with AsyncExitStack() as stack:
            stack.push_async_callback(asyncio.to_thread, (holder := Holder()).close)
            await asyncio.to_thread(self._enter, holder, within, launch, Path(command[0]))
            (await stack.enter_async_context(Network(holder))).allow(self.port)
            inside = replace(launch, command=command, env={**launch.env, **self._temporary(launch)}, isolation=None)
            process = await Process.start(holder.confine(inside), stdin=stdin, most_output=most_output)
            _OPEN.add(task := asyncio.create_task(_close_after(process, stack.pop_all())))
        task.add_done_callback(_OPEN.discard)
        return process

    def _enter(self, holder: Holder, within: Holder | None, launch: Launch, program: Path) -> None:
        mounts = list(self._mounts(launch, program, within.root if within else Path("/")))
        try:
            # The new root covers a folder that is not shown.
            holder.enter(_UNUSED, mounts, sealed=True, within=within)
        except Unavailable as error:
            raise Unavailable(f"the sandbox cannot be set up: {error}") from error

    def _temporary(self, launch: Launch) -> dict[str, str]:
        named = Path(launch.env.get("TMPDIR", "/tmp"))
        return {} if any(map(named.is_relative_to, self.writable)) else {"TMPDIR": "/tmp"}

    def _mounts(self, launch: Launch, program: Path, root: Path) -> Iterator[Mount]:
        """The sandbox's mounts. Their sources are looked for under `root`."""

        def seen(path: Path) -> Path:
            return root / path.resolve().relative_to("/")

        yield "empty", Path("/tmp")
        home = Path(os.environ.get("HOME", "/"))
        if home.is_absolute() and home.parent != home:
            # Many programs insist on a cache there.
            yield "empty", home
        needed = [*map(Path, _SYSTEM), *_runtime_paths(program, launch.env.get("PATH", ""))]
        shown = [path for path in needed if not home.is_relative_to(path)] + [*self.readable]
        shown = _outermost([path for path in map(Path, map(os.path.abspath, shown)) if os.path.exists(seen(path))])
        # Parents first, so that what lies in a hidden folder is mounted after it is covered.
        mounts: list[Mount] = [("read", path, path) for path in shown]
        private = [Path("/", path.relative_to(root)) for path in _private_in([*map(seen, self.readable)])]
        for secret in {self.hidden, Home.find().path, *_unix_sockets(), *private}:
            places = _mount_points(secret, shown) if os.path.exists(seen(secret)) else ()
            mounts += [("empty", one) if seen(secret).is_dir() else ("read", one, os.devnull) for one in places]
        mounts += [("read", path, path) for path in self.readable if path.is_relative_to(self.hidden)]
        mounts += [("write", path, path) for path in self.writable]
        yield from sorted(mounts, key=lambda mount: len(mount[1].parts))


def sandbox_error() -> str:
    """Why no sandbox can be made on this machine, or an empty string."""
    why = why_not(Namespaces)
    return why and f"a sandbox needs Linux's user namespaces, which containers and AppArmor often forbid ({why})"


async def _close_after(process: Process, stack: AsyncExitStack) -> None:
    async with stack:
        await process.exit()
        # A request that it sent just before exiting may still be in transit.
        await asyncio.sleep(1)


def _runtime_paths(program: Path, path: str) -> Iterator[Path]:
    """What Faultkeep's interpreter, `program` and the programs on `path` need in order to run."""
    yield from (Path(__file__).parents[1], *(Path(entry) for entry in sys.path if entry.endswith("-packages")))
    folders = [Path(folder) for folder in path.split(os.pathsep) if os.path.isabs(folder)]
    for one in (program, Path(sys.executable)):
        yield from (one, one.resolve())
        folders += [link.parent for link in _links(one) if link.parent.name == "bin"]
        yield from (parent for parent in one.resolve().parents if parent.name == "node_modules")
    for folder in folders:
        yield folder.parent if folder.parent.name == "node_modules" else folder
        if folder.name in {"bin", "shims"}:
            yield from (folder.parent / name for name in _BESIDE_BIN)


def _links(path: Path) -> Iterator[Path]:
    yield path
    while path.is_symlink():
        yield (path := Path(os.path.normpath(path.parent / path.readlink())))


def _outermost(paths: Sequence[Path]) -> list[Path]:
    """`paths` and the targets of links among them, without any that lies inside another."""
    every = {*paths, *(path.resolve() for path in paths)}
    return sorted(path for path in every if every.isdisjoint(path.parents))


def _mount_points(secret: Path, shown: Sequence[Path]) -> Iterator[Path]:
    """Everywhere that `secret` would be seen."""
    real = secret.resolve()
    for path in shown:
        if real.is_relative_to(path.resolve()):
            yield path / real.relative_to(path.resolve())


def _unix_sockets() -> Iterator[Path]:
    """The Unix sockets that the kernel lists by a full path."""
    with suppress(OSError):
        lines = Path("/proc/net/unix").read_text(errors="surrogateescape").splitlines()
        named = {line.split(maxsplit=7)[-1] for line in lines}
        yield from (Path(name) for name in named if name.startswith("/") and _is_endpoint(name))


def _private_in(folders: Sequence[Path]) -> Iterator[Path]:
    """Sockets, named pipes and Faultkeep's homes."""
    pending = [str(folder) for folder in folders]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.name == ".faultkeep":
                    yield Path(entry.path)
                elif entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                elif not entry.is_symlink() and not entry.is_file() and _is_endpoint(entry.path):
                    yield Path(entry.path)


def _is_endpoint(name: str) -> bool:
    """Whether it is a socket or a named pipe. A read-only mount protects neither."""
    with suppress(OSError):
        return Path(name).is_socket() or Path(name).is_fifo()
    return False
