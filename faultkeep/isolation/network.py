"""The network inside a holder's namespace, and the ports that are relayed in and out of it."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import ExitStack, closing, suppress
from typing import Self

from faultkeep.core.errors import Unavailable
from faultkeep.isolation.holder_client import Holder
from faultkeep.isolation.processes import Process

_LOOPBACK = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}


class Network:
    """`allow` and `expose` are as in `Isolation`. Use it with `async with`."""

    def __init__(self, holder: Holder) -> None:
        self._holder, self._sockets = holder, ExitStack()
        self._tasks: set[asyncio.Task[None]] = set()
        self._allowed: set[int] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with self._sockets:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def allow(self, port: int) -> None:
        if port not in self._allowed:
            self._allowed.add(port)
            listener = self._bound(self._holder.socket(), port)
            listener.listen(1024)
            self._spawn(self._accept(listener, lambda: _connect(socket.socket, port)))

    def expose(self, port: int, process: Process) -> None:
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
            if listener.fileno() >= 0:
                asyncio.get_running_loop().remove_reader(listener)
                listener.close()

        task = self._spawn(relay())
        process.on_exit(end)

    def _bound(self, listener: socket.socket, port: int) -> socket.socket:
        self._sockets.enter_context(listener).setblocking(False)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind(("127.0.0.1", port))
        except OSError as error:
            raise Unavailable(f"the port {port} cannot be relayed: {error.strerror}") from error
        return listener

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def _accept(self, listener: socket.socket, connect: Callable[[], Awaitable[socket.socket | None]]) -> None:
        while True:
            near, _ = await asyncio.get_running_loop().sock_accept(listener)
            self._spawn(_relay(near, connect))


async def _connect(make: Callable[[int], socket.socket], port: int) -> socket.socket | None:
    for family, address in _LOOPBACK.items():
        with suppress(OSError, Unavailable), ExitStack() as failing:
            (far := failing.enter_context(make(family))).setblocking(False)
            await asyncio.get_running_loop().sock_connect(far, (address, port))
            failing.pop_all()
            return far
    return None


async def _relay(near: socket.socket, connect: Callable[[], Awaitable[socket.socket | None]]) -> None:
    with suppress(OSError), closing(near):
        if far := await connect():
            with closing(far):
                for end in (near, far):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                async with asyncio.TaskGroup() as directions:
                    directions.create_task(_copy_bytes(near, far))
                    directions.create_task(_copy_bytes(far, near))


async def _copy_bytes(source: socket.socket, target: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while chunk := await loop.sock_recv(source, 2**16):
            await loop.sock_sendall(target, chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
