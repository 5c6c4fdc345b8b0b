"""An isolated trial's way to its Postgres world, which leads to no other database on the server.

It has a port of its own, so a fixed URL in the agent's code finds nothing. It also reads the name of the database from
each session's first message, unless the session must be encrypted.
"""

import asyncio
import os
import socket
import struct
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass

from faultkeep.isolation.environment import Environment
from faultkeep.isolation.routes import host_port, splice
from faultkeep.worlds.postgres.server import PostgresServer, is_ours

_CANCEL, _ASKS_FOR_ENCRYPTION = 80877102, (80877103, 80877104)
_LONGEST_START = 10000
_REFUSAL = b"SFATAL\0VFATAL\0C28000\0MFaultkeep blocked this session: the database is not the trial's world\0\0"


def open_relay(server: PostgresServer, environment: Environment) -> None:
    """Lead the trial to `server` by a relay, for as long as its isolation lasts. Raises Unavailable."""
    isolation = environment.isolation
    with server.admin() as session:
        host, ip, port, password = session.info.host, session.info.hostaddr, session.info.port, session.info.password
        encrypted = session.pgconn.ssl_in_use and not server.may_be_plain()
    address = (ip, port) if ip else f"{host}/.s.PGSQL.{port}".replace("@", "\0", host.startswith("@"))
    # Any other name stays, since a certificate may be checked against it.
    host = host if ip else "127.0.0.1"
    own_port = isolation.serve(_Relay(address, host_port(host, port), encrypted, isolation.refused).serve)
    server.relayed = {"host": host, "port": str(own_port)}
    if password and not server.password:
        # It may have come from a password file, whose lines go by port.
        environment.masks.add_credentials("env", found := {"PGPASSWORD": password})
        isolation.variables |= found


@dataclass(frozen=True)
class _Relay:
    """To the server at `address`, a Unix socket or an IP address and port. `refused` is told its `label`."""

    address: str | tuple[str, int]
    label: str
    encrypted: bool
    refused: Callable[[str], object]

    async def serve(self, client: socket.socket) -> None:
        loop, local = asyncio.get_running_loop(), isinstance(self.address, str)
        family = socket.AF_UNIX if local else socket.AF_INET6 if ":" in self.address[0] else socket.AF_INET
        with suppress(OSError, struct.error), closing(client), socket.socket(family) as server:
            for end in (client, server):
                end.setblocking(False)
            start = b"" if self.encrypted else await _start(client)
            if start and _code(start) != _CANCEL and not is_ours(_database(start)):
                self.refused(self.label)
                await loop.sock_sendall(client, b"E" + struct.pack("!I", len(_REFUSAL) + 4) + _REFUSAL)
                return
            await loop.sock_connect(server, self.address)
            await splice(server, client, start)


async def _start(client: socket.socket) -> bytes:
    """The first message that does not ask for encryption, which is declined. Raises OSError."""
    loop = asyncio.get_running_loop()

    async def read(size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (chunk := await loop.sock_recv(client, size - len(data))):
                raise ConnectionError
            data += chunk
        return data

    while True:
        if not 8 <= (size := int.from_bytes(head := await read(4))) <= _LONGEST_START:
            raise ConnectionError
        if _code(message := head + await read(size - 4)) not in _ASKS_FOR_ENCRYPTION:
            return message
        await loop.sock_sendall(client, b"N")


def _code(message: bytes) -> int:
    return int.from_bytes(message[4:8])


def _database(start: bytes) -> str:
    words = start[8:].split(b"\0")
    return os.fsdecode(dict(zip(words[::2], words[1::2], strict=False)).get(b"database", b""))
