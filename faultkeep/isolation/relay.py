"""Passing the connections of a socket in another network namespace on to a port of ours."""

import asyncio
import socket
from contextlib import closing, suppress


async def relay(listener: socket.socket, port: int) -> None:
    """Serve until cancelled. When one side of a connection hangs up, so does the other."""
    listener.setblocking(False)
    async with asyncio.TaskGroup() as connections:
        while True:
            inside, _ = await asyncio.get_running_loop().sock_accept(listener)
            connections.create_task(_join(inside, port))


async def _join(inside: socket.socket, port: int) -> None:
    with suppress(OSError), closing(inside), socket.socket() as outside:
        outside.setblocking(False)
        for end in (inside, outside):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await asyncio.get_running_loop().sock_connect(outside, ("127.0.0.1", port))
        async with asyncio.TaskGroup() as directions:
            directions.create_task(_pour(inside, outside))
            directions.create_task(_pour(outside, inside))


async def _pour(source: socket.socket, target: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while chunk := await loop.sock_recv(source, 2**16):
            await loop.sock_sendall(target, chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
