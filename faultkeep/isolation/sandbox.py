"""Confining a program with bubblewrap.

It sees only what is named here, rather than all but some secrets: a read-only mount does not keep a socket from being
connected to, nor a key from being read.
"""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from faultkeep.core.errors import Unavailable
from faultkeep.evidence.home import Home
from faultkeep.isolation.processes import Launch, Process, resolve_command

_ENTRY = Path(__file__).with_name("sandbox_entry.py")
_CONFINED = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix/store")
# What belongs to a `bin` folder. The rest of its parent, such as ~/.cargo, may hold credentials.
_BESIDE_BIN = ("bin", "include", "lib", "lib64", "libexec", "pyvenv.cfg", "versions")
_RELAYS: set[asyncio.Task[None]] = set()


@dataclass(frozen=True)
class Sandbox:
    """`port` is the one loopback port that it reaches. Of `hidden`, it sees only what is `writable` or `readable`."""

    port: int
    writable: Sequence[Path]
    readable: Sequence[Path]
    hidden: Path

    async def start(self, launch: Launch, *, stdin: bool = False, most_output: int | None = None) -> Process:
        """As `Process.start`. Raises Unavailable, with the program never started, if it cannot be confined."""
        command = resolve_command(launch)
        mounts = await asyncio.to_thread(lambda: list(self._mounts(launch, Path(command[0]))))
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                entry = [sys.executable, "-I", "-S", str(_ENTRY), str(theirs.fileno()), str(self.port)]
                words = [*_bubblewrap(), *mounts, "--chdir", str(launch.cwd), "--", *entry, *command]
                confined = replace(launch, command=words, env={**launch.env, **self._temporary(launch)})
                process = await Process.start(confined, stdin=stdin, most_output=most_output, share=theirs.fileno())
            try:
                listener = await _receive_listener(ours)
            except BaseException:
                await process.stop()
                raise
        if listener is None:
            raise Unavailable(f"the sandbox cannot be set up: bubblewrap {(await process.exit()).summary}")
        _RELAYS.add(task := asyncio.create_task(self._relay_for(process, listener)))
        task.add_done_callback(_RELAYS.discard)
        return process

    async def _relay_for(self, process: Process, listener: socket.socket) -> None:
        with listener:
            relaying = asyncio.create_task(_relay(listener, self.port))
            try:
                await process.exit()
                # A request that it sent just before exiting may still be in transit.
                await asyncio.sleep(1)
            finally:
                relaying.cancel()
                await asyncio.wait([relaying])

    def _temporary(self, launch: Launch) -> dict[str, str]:
        named = Path(launch.env.get("TMPDIR", "/tmp"))
        return {} if any(map(named.is_relative_to, self.writable)) else {"TMPDIR": "/tmp"}

    def _mounts(self, launch: Launch, program: Path) -> Iterator[str]:
        yield from ("--tmpfs", "/tmp")
        home = Path(os.environ.get("HOME", "/"))
        if home.is_absolute() and home.parent != home:
            # Many programs insist on a cache there.
            yield from ("--tmpfs", str(home))
        needed = [*map(Path, _SYSTEM), *_runtime_paths(program, launch.env.get("PATH", ""))]
        shown = [path for path in needed if not home.is_relative_to(path)] + [*self.readable]
        shown = _outermost([path for path in map(Path, map(os.path.abspath, shown)) if path.exists()])
        # Parents first, so that what lies in a hidden folder is mounted after it is covered.
        mounts = [(path, ["--ro-bind", str(path), str(path)]) for path in shown]
        for secret in {self.hidden, Home.find().path, *_unix_sockets(), *_private_in(self.readable)}:
            cover = ["--tmpfs"] if secret.is_dir() else ["--ro-bind", os.devnull]
            mounts += [(place, [*cover, str(place)]) for place in _mount_points(secret, shown)]
        inner = [path for path in self.readable if path.is_relative_to(self.hidden)]
        mounts += [(path, ["--ro-bind", str(path), str(path)]) for path in inner]
        mounts += [(path, ["--bind", str(path), str(path)]) for path in self.writable]
        for _, words in sorted(mounts, key=lambda mount: len(mount[0].parts)):
            yield from words
        yield from ("--proc", "/proc", "--dev", "/dev", "--remount-ro", "/")


def sandbox_error() -> str:
    """Why no sandbox can be made on this machine, or an empty string."""
    try:
        probe = [*_bubblewrap(), "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", sys.executable, "-V"]
    except Unavailable as error:
        return str(error)
    done = subprocess.run(probe, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if not done.returncode:
        return ""
    return (
        f"bubblewrap cannot make a sandbox here ({done.stderr.strip()}). "
        "It needs user namespaces, which containers and AppArmor often forbid"
    )


def _bubblewrap() -> list[str]:
    if sys.platform != "linux":
        raise Unavailable("a sandbox needs Linux")
    if (program := shutil.which("bwrap")) is None:
        raise Unavailable("a sandbox needs bubblewrap. Install it, as with: apt install bubblewrap")
    return [program, *_CONFINED]


async def _receive_listener(channel: socket.socket) -> socket.socket | None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(channel, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(channel)
    return next((socket.socket(fileno=number) for number in socket.recv_fds(channel, 1, 1)[1]), None)


def _runtime_paths(program: Path, path: str) -> Iterator[Path]:
    """What Faultkeep's interpreter, `program` and the programs on `path` need in order to run."""
    yield from (_ENTRY.parents[1], *(Path(entry) for entry in sys.path if entry.endswith("-packages")))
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
    for path in shown if real.exists() else ():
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
    """A named pipe, too, can be written to on a read-only mount."""
    with suppress(OSError):
        return Path(name).is_socket() or Path(name).is_fifo()
    return False


async def _relay(listener: socket.socket, port: int) -> None:
    """Forward connections from `listener`, inside the sandbox, to our loopback `port` until cancelled."""
    listener.setblocking(False)
    async with asyncio.TaskGroup() as connections:
        while True:
            inside, _ = await asyncio.get_running_loop().sock_accept(listener)
            connections.create_task(_connect(inside, port))


async def _connect(inside: socket.socket, port: int) -> None:
    with suppress(OSError), closing(inside), socket.socket() as outside:
        outside.setblocking(False)
        for end in (inside, outside):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await asyncio.get_running_loop().sock_connect(outside, ("127.0.0.1", port))
        async with asyncio.TaskGroup() as directions:
            directions.create_task(_copy_bytes(inside, outside))
            directions.create_task(_copy_bytes(outside, inside))


async def _copy_bytes(source: socket.socket, target: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while chunk := await loop.sock_recv(source, 2**16):
            await loop.sock_sendall(target, chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
