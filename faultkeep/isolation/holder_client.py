"""Starting a holder of namespaces (`holder.py`), and asking things of it."""

import atexit
import json
import os
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from faultkeep.core.errors import Unavailable
from faultkeep.isolation.processes import Launch
from faultkeep.isolation.supervisor import JOIN

# `(KIND, PATH, ARGUMENT, ...)`, with the kinds that `holder.py` lists.
Mount = tuple[str, Path, *tuple[object, ...]]
_HOLDER = str(Path(__file__).with_name("holder.py"))
_MAKING, _SPAWNING = threading.Lock(), threading.Lock()


class _Channel:
    def __init__(self, connected: socket.socket) -> None:
        self._socket, self._lock = connected, threading.Lock()

    def ask(self, *request: object) -> list[int]:
        """Send `request`, and return the descriptors of the reply."""
        try:
            with self._lock:
                self._socket.sendall(json.dumps(request, default=str).encode() + b"\n")
                reply, descriptors, _, _ = socket.recv_fds(self._socket, 2**16, 1)
        except OSError:
            reply = b""
        if reply != b".":
            raise Unavailable(reply.decode(errors="replace") or "the process that holds the namespaces has ended")
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        return descriptors


class _Spawner(_Channel):
    """The holder that the others are forked from, which saves each the start of an interpreter."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        super().__init__(ours)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", _HOLDER],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={name: value for name, value in os.environ.items() if not name.startswith("FAULTKEEP_")},
                cwd="/",
                start_new_session=True,
            )
        atexit.register(self._stop)

    def _stop(self) -> None:
        self._socket.close()
        self.process.kill()
        self.process.wait()


_spawner = cache(_Spawner)


class Holder(_Channel):
    """One set of namespaces. Its methods block, and raise Unavailable. It ends with this process at the latest."""

    def __init__(self) -> None:
        with _SPAWNING:
            if _spawner().process.poll() is not None:
                _spawner.cache_clear()
            self._spawner = _spawner()
        super().__init__(socket.socket(fileno=self._spawner.ask("spawn")[0]))
        self._pid: int = struct.unpack("i", self._socket.recv(4))[0]
        # What is at a path inside, we find under `root`.
        self.folder = Path(f"/proc/{self._pid}")
        self.root = self.folder / "root"

    def enter(
        self,
        root: Path,
        mounts: Sequence[Mount],
        *,
        sealed: bool = False,
        within: "Holder | None" = None,
        beside: "Holder | None" = None,
    ) -> None:
        """Make the namespaces, as `holder.enter` does. The sources of `mounts` may lie `within` another's.

        It shares the network of the holder that it is `beside`.
        """
        self.ask("join", user_namespace())
        if within:
            self.ask("join", within.folder / "ns/mnt")
        if beside:
            self.ask("join", beside.folder / "ns/net")
        self.ask("enter", root, sealed, not beside, mounts)

    def confine(self, launch: Launch) -> Launch:
        """`launch`, with a supervisor that joins. Its working folder may exist only inside."""
        return replace(launch, env={**launch.env, JOIN: f"{self.folder}:{launch.cwd}"}, cwd=Path("/"))

    def socket(self, family: int = socket.AF_INET, kind: int = socket.SOCK_STREAM, protocol: int = 0) -> socket.socket:
        """A new socket of the network inside."""
        return socket.socket(fileno=self.ask("make_socket", family, kind, protocol)[0])

    def mount(self, source: Path, at: Path, *, writable: bool = False) -> None:
        """Show `source` at `at`. Both are paths inside."""
        self.ask("bind", source, at, writable)

    def close(self) -> None:
        """Kill every process inside, and wait until they are gone."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
        with self._lock, self._socket, suppress(OSError, Unavailable):
            while self._socket.recv(2**16):
                pass
            # Its mounts go after its socket.
            while (self.folder / "stat").read_bytes().rpartition(b") ")[2][:1] != b"Z":
                time.sleep(0.003)
            self._spawner.ask("reap", self._pid)


def user_namespace() -> str:
    """The path of the user namespace that owns all of this process's other namespaces.

    They share one, so that a fork of a warm process may join any of them.
    """
    with _MAKING:
        return _user_namespace()[0]


def maps_everyone() -> bool:
    """Whether the user namespace has every user and group, as root's does, or ours alone."""
    with _MAKING:
        return _user_namespace()[1]


@cache
def _user_namespace() -> tuple[str, bool]:
    with closing(Holder()) as holder:
        holder.ask("new_user_namespace")
        try:
            everyone = all([_map(holder.folder, "uid_map", os.geteuid()), _map(holder.folder, "gid_map", os.getegid())])
            return f"/proc/{os.getpid()}/fd/{os.open(holder.folder / 'ns/user', os.O_RDONLY)}", everyone
        except OSError as error:
            raise Unavailable(f"user namespaces are restricted ({error.strerror})") from error


def _map(process: Path, name: str, own: int) -> bool:
    """Map each id to itself if we may, or else our `own`. Returns whether there is more than one."""
    ranges = [line.split() for line in Path("/proc/self", name).read_text().splitlines()]
    with suppress(PermissionError):
        (process / name).write_text("".join(f"{first} {first} {count}\n" for first, _, count in ranges))
        return sum(int(count) for *_, count in ranges) > 1
    (process / "setgroups").write_text("deny")
    (process / name).write_text(f"{own} {own} 1")
    return False
