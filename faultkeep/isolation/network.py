"""The network inside a holder's namespace, which has no way out but the sockets that we hold in it.

Every address is routed to the namespace's own loopback, and every name is resolved by us. We listen at the web ports
of names that were looked up, at declared ports, and at the loopback ports that are taken outside. So each port that
would have been free for the agent's own servers still is. The kernel refuses every other attempt, and we see it do so.
"""

import asyncio
import os
import re
import socket
import threading
from collections.abc import Awaitable, Callable, Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from faultkeep.core.errors import Unavailable
from faultkeep.isolation import packets
from faultkeep.isolation.base import Handler, Isolation
from faultkeep.isolation.holder_client import Holder
from faultkeep.isolation.processes import Process
from faultkeep.isolation.resolver import LOCALHOST
from faultkeep.isolation.routes import Routes, listeners, splice

_RESOLVER_FILES = ("resolv.conf", "hosts", "nsswitch.conf")
_LOOPBACK = dict(zip((socket.AF_INET, socket.AF_INET6), LOCALHOST, strict=True))
_IP_PKTINFO, _IP_FREEBIND = 8, 15
# Of the ports that are taken outside, we listen at this many. An attempt at another is seen, though not its request.
_MOST_TAKEN = 64


class Network:
    """`allow`, `serve` and `expose` are as in `Isolation`. Use it with `async with`."""

    def __init__(self, holder: Holder, isolation: Isolation | None = None) -> None:
        self._holder, self._sockets, self._routes = holder, ExitStack(), Routes(isolation or Isolation())
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self._allowed: set[int] = set()
        self._exposed: set[int] = set()
        self._taken: list[int] = []
        self._relays: dict[tuple[str, int], socket.socket] = {}
        self._watchers: list[Callable[[], None]] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with self._sockets:
            await self._routes.close()

    def intercept(self, folder: Path) -> None:
        """Take over names and addresses. `folder` is seen inside, and gets the resolver's settings. Raises OSError."""
        with self._holder.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as netlink:
            packets.route_everything_locally(netlink)
        for name, text in zip(_RESOLVER_FILES, _resolver_settings(), strict=True):
            (folder / f".{name}").write_text(text)
        use_own_resolver(self._holder, folder)
        dns = self._inside(socket.AF_INET, socket.SOCK_DGRAM)
        # At every address, since some clients bring a name server of their own.
        dns.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)
        dns.bind(("0.0.0.0", 53))
        self._on_readable(dns, partial(self._resolve, dns))
        for family, protocol in packets.WATCHED:
            # A machine may have no IPv6. What cannot be seen is refused all the same.
            with suppress(OSError, Unavailable):
                packets.keep_only_refusals(raw := self._inside(family, socket.SOCK_RAW, protocol))
                self._watchers.append(self._on_readable(raw, partial(self._note_refusal, raw)))
        self._taken = sorted(listeners("tcp"))[:_MOST_TAKEN]

    def prepare(self, declared: Iterable[str]) -> None:
        """Listen on loopback and at the `declared` hosts that need no look-up. Any thread may call this."""
        addresses: set[str] = {*LOCALHOST}
        for host in declared:
            with suppress(ValueError):
                addresses.add(str(ip_address(urlsplit(f"//{host}").hostname or "")))

        self._on_loop(partial(self._listen, addresses))

    def serve(self, handler: Handler) -> int:
        def listen() -> None:
            self._release(port)
            dual = socket.has_dualstack_ipv6()
            listener = self._inside(socket.AF_INET6 if dual else socket.AF_INET, socket.SOCK_STREAM)
            listener.bind(("", port))
            listener.listen(1024)
            self._on_readable(listener, lambda: self._routes.spawn(handler(listener.accept()[0])))

        port = self._routes.serve(handler)
        self._on_loop(listen)
        return port

    def _on_loop(self, work: Callable[[], None]) -> None:
        async def run() -> None:
            work()

        if threading.get_ident() == self._thread:
            work()
        else:
            asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    def _listen(self, addresses: Iterable[str]) -> None:
        """Listen at those ports of these IP `addresses` that lead to the gateway."""
        for address in addresses:
            targets = {port: self._routes.target(address, port) for port in self._taken if address == LOCALHOST[0]}
            for port, target in (targets | self._routes.relayed(address)).items():
                if address in LOCALHOST and port in self._allowed | self._exposed:
                    continue
                # If the port is in use, a server inside is the one that was meant.
                with suppress(OSError, Unavailable):
                    self._relay(address, port, target)

    def flush(self) -> None:
        """Report the refusals that have not been read yet."""
        for watcher in self._watchers:
            watcher()

    def allow(self, port: int) -> None:
        if port not in self._allowed:
            self._allowed.add(port)
            self._release(port)
            listener = self._bound(self._holder.socket(), port)
            listener.listen(1024)
            self._routes.spawn(self._accept(listener, lambda: _connect(socket.socket, port)))

    def expose(self, port: int, process: Process) -> None:
        self._exposed.add(port)
        self._release(port)
        listener = self._bound(socket.socket(), port)

        async def relay() -> None:
            # Until it listens, we refuse connections as it would.
            while (probe := await _connect(self._holder.socket, port)) is None:
                await asyncio.sleep(0.01)
            probe.close()
            listener.listen(1024)
            await self._accept(listener, lambda: _connect(self._holder.socket, port))

        def end() -> None:
            task.cancel()
            self._close(listener)

        task = self._routes.spawn(relay())
        process.on_exit(end)

    def _inside(self, family: int, kind: int, protocol: int = 0) -> socket.socket:
        self._sockets.callback(self._close, made := self._holder.socket(family, kind, protocol))
        made.setblocking(False)
        return made

    def _close(self, one: socket.socket) -> None:
        if one.fileno() >= 0:
            self._loop.remove_reader(one)
            one.close()

    def _on_readable(self, source: socket.socket, read: Callable[[], object]) -> Callable[[], None]:
        def drain() -> None:
            with suppress(OSError):
                # Bounded, so that an agent which floods us cannot hold the event loop.
                for _ in range(256):
                    read()

        self._loop.add_reader(source, drain)
        return drain

    def _relay(self, address: str, port: int, target: str) -> None:
        def accept() -> None:
            # By now the port may have been declared, under another of the address's names.
            self._routes.tunnel(listener.accept()[0], self._routes.relayed(address).get(port, target))

        if (address, port) not in self._relays:
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            listener = self._relays[address, port] = self._inside(family, socket.SOCK_STREAM)
            listener.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((address, port))
            listener.listen(1024)
            self._on_readable(listener, accept)

    def _release(self, port: int) -> None:
        for address in LOCALHOST:
            if listener := self._relays.pop((address, port), None):
                self._close(listener)

    def _resolve(self, dns: socket.socket) -> None:
        query, arrival, _, client = dns.recvmsg(512, 64)
        reply, address = self._routes.resolver.answer(query)
        self._listen(filter(None, [address]))
        if reply:
            dns.sendmsg([reply], arrival, 0, client)

    def _note_refusal(self, raw: socket.socket) -> None:
        address, port, protocol = packets.read_refusal(raw)
        # For `localhost` a client may try ::1 first, and we ourselves try a server until it listens.
        served = port in self._allowed | self._exposed or (LOCALHOST[0], port) in self._relays
        if not (address in LOCALHOST and protocol == "tcp" and served):
            self._routes.refused(address, port, protocol)

    def _bound(self, listener: socket.socket, port: int) -> socket.socket:
        self._sockets.enter_context(listener).setblocking(False)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind(("127.0.0.1", port))
        except OSError as error:
            raise Unavailable(f"the port {port} cannot be relayed: {error.strerror}") from error
        return listener

    async def _accept(self, listener: socket.socket, connect: Callable[[], Awaitable[socket.socket | None]]) -> None:
        while True:
            near, _ = await self._loop.sock_accept(listener)
            self._routes.spawn(_forward(near, connect))


def use_own_resolver(holder: Holder, folder: Path) -> None:
    """Show the settings that `Network.intercept` wrote to `folder` in the /etc of `holder`."""
    for name in _RESOLVER_FILES:
        # The mount follows a link, such as systemd-resolved's. With no file at all, 127.0.0.1 is asked anyway.
        if os.path.exists(real := Path("/etc", name)):
            holder.mount(folder / f".{name}", real)


def _resolver_settings() -> tuple[str, ...]:
    """The texts of `_RESOLVER_FILES` by which every name but the machine's own comes to our resolver as written."""
    switch = ""
    with suppress(OSError, UnicodeDecodeError):
        switch = re.sub(r"(?m)^\s*hosts\s*:.*", "", Path("/etc/nsswitch.conf").read_text())
    return (
        "nameserver 127.0.0.1\nsearch .\noptions ndots:0\n",
        f"127.0.0.1 localhost {socket.gethostname()}\n::1 localhost ip6-localhost\n",
        f"{switch}\nhosts: files dns\n",
    )


async def _connect(make: Callable[[int], socket.socket], port: int) -> socket.socket | None:
    for family, address in _LOOPBACK.items():
        with suppress(OSError, Unavailable), ExitStack() as failing:
            (far := failing.enter_context(make(family))).setblocking(False)
            await asyncio.get_running_loop().sock_connect(far, (address, port))
            failing.pop_all()
            return far
    return None


async def _forward(near: socket.socket, connect: Callable[[], Awaitable[socket.socket | None]]) -> None:
    with suppress(OSError), closing(near):
        if far := await connect():
            with closing(far):
                await splice(near, far)
