"""CONNECT, for clients that take only `HTTPS_PROXY`.

A tunnel ends here: its TLS is ours, and its requests are the gateway's like any others. Nothing is ever dialled
because a client named it.
"""

import asyncio
import base64
import re
import ssl
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

from yarl import URL

from faultkeep.gateway.exchange import Exchange

# The kind of an exchange that came through a tunnel. Its name is `host:port`.
HOSTS = "hosts"
HTTPS = 443
_CONNECT = b"CONNECT "
_TLS_HANDSHAKE = b"\x16"
_LONGEST_HEAD = 2**16
_CREDENTIALS = re.compile(rb"^proxy-authorization:\s*basic\s+(\S+)", re.I | re.M)


@dataclass(frozen=True, eq=False)
class Tunnel:
    """An HTTPS tunnel to `addresses`, each a `host:port`. `refused` is called with any other that is asked for."""

    addresses: Collection[str]
    context: ssl.SSLContext
    receive: Callable[[Exchange], object]
    refused: Callable[[str], object]

    def admits(self, address: str) -> bool:
        if address not in self.addresses:
            self.refused(address)
        return address in self.addresses


def address_of(url: URL) -> str:
    return f"{url.raw_host}:{url.port}"


def addresses_of(url: URL) -> set[str]:
    """Where a client may look for `url`: at its own port, or at that of HTTPS."""
    return {address_of(url), f"{url.raw_host}:{HTTPS}"}


def refusal(address: str) -> str:
    return f"Faultkeep was not given the host {address}, and forwards to no other."


class ConnectionSniffer(asyncio.Protocol):
    """A new connection, until its first bytes show whether it is HTTP, is TLS, or asks for a tunnel.

    `tunnels` go by their passwords. `on_tunnel` is told of a connection that has become one.
    TLS is served only with a `context`.
    """

    def __init__(
        self,
        http: Callable[[], asyncio.Protocol],
        tunnels: Mapping[str, Tunnel],
        on_tunnel: Callable[[asyncio.Transport, str, str], None],
        undecided: set["ConnectionSniffer"],
        context: ssl.SSLContext | None,
    ) -> None:
        self._http, self._tunnels, self._on_tunnel, self._undecided = http, tunnels, on_tunnel, undecided
        self._context, self._read = context, b""
        self._opening: asyncio.Task[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._undecided.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._undecided.discard(self)

    def data_received(self, data: bytes) -> None:
        self._read += data
        if self._opening:
            return
        if self._context and self._read.startswith(_TLS_HANDSHAKE):
            self._transport.pause_reading()
            self._opening = asyncio.create_task(self._serve_tls(self._context))
        elif not _CONNECT.startswith(self._read[: len(_CONNECT)]):
            self._hand_over(self._transport)
        elif b"\r\n\r\n" in self._read:
            self._transport.pause_reading()
            self._opening = asyncio.create_task(self._open())
        elif len(self._read) > _LONGEST_HEAD:
            self.close()

    def close(self) -> None:
        self._transport.abort()

    async def _open(self) -> None:
        head, self._read = self._read, b""
        password, address = _password(head), _connect_address(head)
        password = password if password in self._tunnels else ""
        if (tunnel := self._tunnels.get(password)) is None:
            challenge = "Proxy-Authenticate: Basic\r\n"
            return self._refuse("407 Proxy Authentication Required", "No such gateway URL.", challenge)
        if not tunnel.admits(address):
            return self._refuse("403 Forbidden", refusal(address))
        self._transport.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        if secured := await self._handshake(tunnel.context):
            self._on_tunnel(secured, password, address)
            self._hand_over(secured)
        return None

    async def _serve_tls(self, context: ssl.SSLContext) -> None:
        hello, self._read = self._read, b""

        def put_back() -> None:
            if isinstance(tls := self._transport.get_protocol(), asyncio.BufferedProtocol):
                memoryview(tls.get_buffer(len(hello)))[: len(hello)] = hello
                tls.buffer_updated(len(hello))

        # `start_tls` takes no bytes that were already read. This runs after it sets its protocol, and before it reads.
        asyncio.get_running_loop().call_soon(put_back)
        if secured := await self._handshake(context):
            self._hand_over(secured)

    async def _handshake(self, context: ssl.SSLContext) -> asyncio.Transport | None:
        secured = None
        # A client that does not trust the authority ends the handshake, and says so itself.
        with suppress(OSError):
            secured = await asyncio.get_running_loop().start_tls(self._transport, self, context, server_side=True)
        if secured is None or secured.is_closing():
            self._undecided.discard(self)
            self.close()
            return None
        return secured

    def _refuse(self, status: str, reason: str, headers: str = "") -> None:
        head = f"HTTP/1.1 {status}\r\n{headers}Content-Length: {len(reason.encode())}\r\nConnection: close\r\n\r\n"
        self._transport.write((head + reason).encode())
        self._transport.close()

    def _hand_over(self, transport: asyncio.Transport) -> None:
        self._undecided.discard(self)
        transport.set_protocol(handler := self._http())
        handler.connection_made(transport)
        if self._read:
            handler.data_received(self._read)


def _connect_address(head: bytes) -> str:
    try:
        return address_of(URL(f"https://{head.split()[1].decode()}"))
    except (ValueError, IndexError):
        return "(unreadable)"


def _password(head: bytes) -> str:
    try:
        return base64.b64decode(found[1]).decode().partition(":")[2] if (found := _CREDENTIALS.search(head)) else ""
    except ValueError:
        return ""
