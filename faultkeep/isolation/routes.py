"""Where a trial's connections go: to the gateway, as `CONNECT host:port`, or nowhere. Both mechanisms use this."""

import asyncio
import base64
import ipaddress
import socket
from collections.abc import Coroutine
from contextlib import closing, suppress
from itertools import islice
from urllib.parse import unquote, urlsplit

from faultkeep.isolation.base import Handler, Isolation
from faultkeep.isolation.resolver import LOCALHOST, Resolver

_WEB = frozenset({80, 443})
_LISTENING = "0A"
# Above the ports that Linux hands out. It is the same in every trial, so that a URL with it can be replayed.
_FIRST_SERVED = 61432


class Routes:
    """Follows the `proxy`, `ports` and `refused` of an isolation, which may be set later."""

    def __init__(self, isolation: Isolation) -> None:
        self.resolver, self._isolation = Resolver(), isolation
        self.served: dict[int, Handler] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def serve(self, handler: Handler) -> int:
        """Give `handler` a port of its own, which the mechanism is to lead to it."""
        self.served[port := _FIRST_SERVED + len(self.served)] = handler
        return port

    def relayed(self, address: str) -> dict[int, str]:
        """The declared and web ports of the IP `address`, each with the `host:port` to ask the gateway for."""
        name = self.resolver.name(address)
        names = ["localhost", *LOCALHOST, name] if name in LOCALHOST else [name]
        web = _WEB if name != address else frozenset()
        return {port: host_port(one, port) for one in names for port in self._isolation.ports(one) | web}

    def target(self, address: str, port: int) -> str:
        """The `host:port` by which an attempt is known. A client that is given `localhost` tries both its addresses."""
        return host_port(LOCALHOST[0] if address in LOCALHOST else self.resolver.name(address), port)

    def refused(self, address: str, port: int, protocol: str) -> None:
        """Report an attempt, unless it was on a loopback port where this machine would have refused it too."""
        if not is_loopback(address) or port in listeners(protocol):
            self._isolation.refused(self.target(address, port))

    def tunnel(self, inside: socket.socket, target: str) -> None:
        """Carry the connection `inside` to the gateway, as one to `target`. It is closed if the gateway refuses."""
        if self._isolation.proxy:
            self.spawn(self._tunnel(inside, target))
        else:
            self._isolation.refused(target)
            inside.close()

    def spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        """Run `work` until it ends, or `close` is called."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _tunnel(self, inside: socket.socket, target: str) -> None:
        loop, proxy = asyncio.get_running_loop(), urlsplit(self._isolation.proxy)
        login = base64.b64encode(unquote(f"{proxy.username or ''}:{proxy.password or ''}").encode()).decode()
        head = f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\nProxy-Authorization: Basic {login}\r\n\r\n"
        with suppress(OSError), closing(inside), socket.socket() as outside:
            outside.setblocking(False)
            await loop.sock_connect(outside, (proxy.hostname, proxy.port))
            await loop.sock_sendall(outside, head.encode())
            reply = b""
            while b"\r\n\r\n" not in reply and (chunk := await loop.sock_recv(outside, 2**16)):
                reply += chunk
            if reply.split(b" ")[1:2] == [b"200"]:
                await splice(inside, outside, reply.partition(b"\r\n\r\n")[2])


async def splice(one: socket.socket, other: socket.socket, first: bytes = b"") -> None:
    """Copy bytes both ways until both sides have finished. `first` goes to `one` before all else."""
    loop = asyncio.get_running_loop()

    async def copy(source: socket.socket, target: socket.socket, pending: bytes) -> None:
        with suppress(OSError):
            while chunk := pending or await loop.sock_recv(source, 2**16):
                pending = b""
                await loop.sock_sendall(target, chunk)
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    for end in (one, other):
        end.setblocking(False)
        if end.family != socket.AF_UNIX:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    async with asyncio.TaskGroup() as directions:
        directions.create_task(copy(one, other, b""))
        directions.create_task(copy(other, one, first))


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def listeners(protocol: str, process: int | str = "self") -> dict[int, set[int]]:
    """The `tcp` or `udp` ports that are listened on in the network of `process`, each with its sockets' inodes."""
    found: dict[int, set[int]] = {}
    for table in (protocol, f"{protocol}6"):
        with suppress(FileNotFoundError), open(f"/proc/{process}/net/{table}") as lines:
            for row in map(str.split, islice(lines, 1, None)):
                # The kernel lists those that listen first, and the rest may be very many.
                if protocol == "tcp" and row[3] != _LISTENING:
                    break
                found.setdefault(int(row[1].partition(":")[2], 16), set()).add(int(row[9]))
    return found
