"""The monitor of processes that share our files and network, on Linux.

The kernel holds each call that writes to a path or names a socket, and a thread of ours answers it. That does three
things which Landlock cannot. It covers a file's mode, owner and times, UDP and Unix sockets. It sees what is denied.
And where a connection should reach the gateway, or a look-up our resolver, it swaps the caller's socket for one that
is connected to us.

Arguments are read from the caller's memory, which a hostile program could change afterwards. So this stops only a
careless agent, and Landlock stands behind it.
"""

import asyncio
import errno
import ipaddress
import os
import select
import socket
import struct
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from faultkeep.isolation import landlock, seccomp
from faultkeep.isolation.monitor_entry import SOCKET
from faultkeep.isolation.routes import Routes, is_loopback, listeners
from faultkeep.isolation.seccomp import SystemCall, Write

_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm", "nvidia*", "dri", "kfd", "dxg")
# The C library asks these for names and sends them its log, and does without when they refuse.
_SYSTEM_SOCKETS = ("/run/nscd/", "/var/run/nscd/", "/run/systemd/", "/dev/log", "/var/lib/sss/", "/run/avahi-daemon/")
_DNS = 53


class Monitor:
    """Its processes may write in `writable`. Of loopback's ports, they reach `allowed` and their own.

    `denied` collects the paths that they could not write or connect to, and `unresolved` the names that they could
    not look up.
    """

    def __init__(self, writable: Sequence[Path], allowed: Collection[int], routes: Routes) -> None:
        self.denied: dict[str, None] = {}
        self.unresolved: dict[str, None] = {}
        self._last_query: dict[str, bytes] = {}
        self._writable = (*writable, *(path for name in _DEVICES for path in Path("/dev").glob(name)))
        self._allowed, self._routes, self._loop = allowed, routes, asyncio.get_running_loop()
        self._own_inodes: set[int] = set()
        self._own_names: set[bytes] = set()
        # Where each diverted UDP socket was meant to send, by its own port.
        self._meant: dict[int, tuple[str, int]] = {}
        self._readers: dict[int, Callable[[], object]] = {}
        self._poll = select.poll()

    @contextmanager
    def running(self, folder: Path) -> Iterator[None]:
        """Serve the processes that `monitor_entry.py` brings to `folder`."""
        with ExitStack() as stack:
            # A rule needs its path to exist. We still hold the caller to the path itself.
            existing = [next(filter(os.path.exists, (path, *path.parents))) for path in self._writable]
            rules = stack.enter_context(landlock.ruleset(existing))
            server = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
            stack.callback(os.close, place := os.open(folder, os.O_PATH))
            server.bind(f"/proc/self/fd/{place}/{SOCKET}")
            server.listen(128)
            self._datagrams = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            self._datagrams.bind(("127.0.0.1", 0))
            self._datagrams.setblocking(False)
            stopped, stop = map(stack.enter_context, socket.socketpair())
            self._watch(os.dup(server.fileno()), partial(self._admit, server, rules))
            self._watch(os.dup(self._datagrams.fileno()), self._receive_datagram)
            self._poll.register(stopped, select.POLLIN)
            (thread := threading.Thread(target=self._serve, args=[stopped.fileno()], daemon=True)).start()
            stack.callback(thread.join)
            stack.callback(stop.send, b".")
            yield

    def sibling(self, writable: Sequence[Path]) -> "Monitor":
        """A monitor for more processes of the same trial, which may write in other places."""
        other = Monitor(writable, self._allowed, self._routes)
        other.denied, other._own_inodes, other._own_names = self.denied, self._own_inodes, self._own_names
        other.unresolved = self.unresolved
        return other

    def _watch(self, descriptor: int, read: Callable[[], object]) -> None:
        """Take over `descriptor`, and call `read` whenever it is readable."""
        self._readers[descriptor] = read
        self._poll.register(descriptor, select.POLLIN)

    def _forget(self, descriptor: int) -> None:
        self._poll.unregister(descriptor)
        del self._readers[descriptor]
        os.close(descriptor)

    def _serve(self, stopped: int) -> None:
        try:
            while stopped not in (ready := dict(self._poll.poll())):
                for descriptor, events in ready.items():
                    with suppress(OSError):
                        self._readers[descriptor]() if events & select.POLLIN else self._forget(descriptor)
        finally:
            # With nobody to answer them, the calls fail.
            for descriptor in list(self._readers):
                self._forget(descriptor)

    def _admit(self, server: socket.socket, rules: int) -> None:
        def receive() -> None:
            try:
                for listener in socket.recv_fds(channel, 1, 1)[1]:
                    os.set_inheritable(listener, False)
                    self._watch(listener, partial(self._answer, listener))
            finally:
                channel.close()
                self._forget(watched)

        channel = server.accept()[0]
        self._watch(watched := os.dup(channel.fileno()), receive)
        socket.send_fds(channel, [seccomp.program()], [rules])

    def _answer(self, listener: int) -> None:
        call = SystemCall.receive(listener)
        try:
            error = self._decide(call)
        except OSError as failure:
            # The call would have met the same: a folder that is not there, a descriptor that is not open.
            error = failure.errno or errno.EACCES
        except (ValueError, struct.error):
            error = errno.EINVAL
        call.answer(error)

    def _decide(self, call: SystemCall) -> int | None:
        """The errno to fail `call` with, 0 to report success without running it, or None to let it run."""
        for write in call.writes():
            if error := self._write(call, write):
                return error
        if call.name in {"bind", "listen", "connect", "sendto"}:
            self._own_inodes.add(os.stat(call.opened(0)).st_ino)
        for address in call.addresses():
            decide = self._unix if struct.unpack_from("H", address)[0] == socket.AF_UNIX else self._network
            if (error := decide(call, address)) is not None:
                return error
        return None

    def _may_write(self, path: str) -> bool:
        return any(f"{path}/".startswith(os.path.join(folder, "")) for folder in self._writable)

    def _write(self, call: SystemCall, write: Write) -> int | None:
        path, exists = _resolve(write.path, follow=write.follows)
        if self._may_write(path) or not path.startswith("/") or (exists and not os.path.lexists(path)):
            # The last two are no files of any folder: pipes, and files that were deleted or never had a name.
            return None
        if exists and write.use == "make":
            return errno.EEXIST
        if not (exists or write.creates):
            return errno.ENOENT
        # Python does without its bytecode, and what this user could not have written was not kept from it by us.
        needs = path if exists and write.use in {"open", "change"} else os.path.dirname(path)
        possible = os.access(needs, os.W_OK) or (write.use == "change" and os.lstat(path).st_uid == os.getuid())
        if possible and "__pycache__" not in path.split("/") and not path.startswith(f"/proc/{call.pid}/"):
            self.denied[path] = None
        return errno.EACCES

    def _unix(self, call: SystemCall, address: bytes) -> int | None:
        if not address[2:3].strip(b"\0"):
            # An abstract name, which is in no folder.
            if call.name == "bind":
                self._own_names.add(address)
            return None if address in self._own_names else errno.ECONNREFUSED
        place = call.locate(os.fsdecode(address[2:].partition(b"\0")[0]))
        if call.name == "bind":
            return self._write(call, Write("make", place, False, True))
        path, exists = _resolve(place, follow=True)
        if self._may_write(path):
            return None
        if exists and not path.startswith(_SYSTEM_SOCKETS):
            self.denied[path] = None
        return errno.ECONNREFUSED if exists else errno.ENOENT

    def _network(self, call: SystemCall, address: bytes) -> int | None:
        family, port = struct.unpack_from("H", address)[0], int.from_bytes(address[2:4])
        if call.name == "bind" or family == socket.AF_NETLINK or (family, call.name) == (socket.AF_UNSPEC, "connect"):
            return None
        if family not in {socket.AF_INET, socket.AF_INET6}:
            return errno.EAFNOSUPPORT
        host = _host(address[4:8] if family == socket.AF_INET else address[8:24])
        protocol = "tcp" if b"TCP" in os.getxattr(call.opened(0), "system.sockprotoname") else "udp"
        local = is_loopback(host)
        if local and protocol == "tcp" and port in self._allowed:
            return None
        if call.name == "connect" and protocol == "tcp" and (handler := self._routes.served.get(port)):
            return self._relay(call, family, lambda ours: self._routes.spawn(handler(ours)))
        listening = listeners(protocol).get(port) if local else None
        if listening and listening <= self._own_inodes:
            return None
        if protocol == "udp" and local and not listening and port != _DNS:
            return None
        if call.name == "connect" and protocol == "udp":
            # Connecting sends nothing, and is how programs learn their own address. So only a datagram is reported.
            return self._divert(call, family, host, port)
        target = self._routes.relayed(host).get(port) or (listening and self._routes.target(host, port))
        if call.name == "connect" and target:
            return self._relay(call, family, partial(self._routes.tunnel, target=target))
        if (call.name, port) == ("sendto", _DNS):
            self._note_unresolved(self._routes.resolver.answer(call.read(call.arguments[1], 512))[1])
        else:
            self._loop.call_soon_threadsafe(self._routes.refused, host, port, protocol)
        return errno.ECONNREFUSED

    def _relay(self, call: SystemCall, family: int, take: Callable[[socket.socket], object]) -> int:
        with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(family) as theirs:
            theirs.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _connect(theirs, server)
            # Another user of the machine may have come first.
            while (accepted := server.accept())[1][1] != theirs.getsockname()[1]:
                accepted[0].close()
            self._loop.call_soon_threadsafe(take, accepted[0])
            call.replace_socket(theirs.fileno())
        return 0

    def _divert(self, call: SystemCall, family: int, host: str, port: int) -> int:
        with socket.socket(family, socket.SOCK_DGRAM) as theirs:
            _connect(theirs, self._datagrams)
            self._meant[theirs.getsockname()[1]] = (host, port)
            call.replace_socket(theirs.fileno())
        return 0

    def _receive_datagram(self) -> None:
        data, sender = self._datagrams.recvfrom(512)
        if (meant := self._meant.get(sender[1])) and meant[1] != _DNS:
            self._loop.call_soon_threadsafe(self._routes.refused, *meant, "udp")
        elif meant:
            reply, address = self._routes.resolver.answer(data)
            self._datagrams.sendto(reply, sender)
            # A client that checks where a reply came from drops ours, and asks again under the same id.
            if self._last_query.get(address) == data[:2]:
                self._note_unresolved(address)
            self._last_query[address] = data[:2]

    def _note_unresolved(self, address: str) -> None:
        if address:
            self.unresolved[self._routes.resolver.name(address)] = None


def _connect(client: socket.socket, ours: socket.socket) -> None:
    host, port = ours.getsockname()
    client.connect((host if client.family == socket.AF_INET else f"::ffff:{host}", port))


def _host(packed: bytes) -> str:
    """The address that a connection to `packed` would really go to."""
    address = ipaddress.ip_address(packed)
    address = getattr(address, "ipv4_mapped", None) or address
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(str(address), str(address))


def _resolve(path: str, *, follow: bool) -> tuple[str, bool]:
    """The real path, and whether it exists. Raises OSError if its folder does not."""
    with suppress(FileNotFoundError):
        return _real(path, 0 if follow else os.O_NOFOLLOW), True
    folder, name = os.path.split(path.rstrip("/"))
    if follow and os.path.islink(path):
        return _resolve(os.path.join(folder, os.readlink(path)), follow=True)
    return os.path.join(_real(folder, 0), name), False


def _real(path: str, flags: int) -> str:
    descriptor = os.open(path, os.O_PATH | flags)
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)
