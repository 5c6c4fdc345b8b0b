"""CONNECT, by which a connection to another host reaches the gateway.

A tunnel ends here: its TLS is ours, and its HTTP requests are the gateway's like any others. Other bytes are relayed
only where the tunnel's owner dials for them. Nothing is ever dialled because a client named it.
"""

import asyncio
import base64
import re
import ssl
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import cast

from yarl import URL

from faultkeep.gateway.exchange import Exchange

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
# The kind of an exchange that came through a tunnel. Its name is `host:port`.
HOSTS = "hosts"
HTTPS = 443
_CONNECT = b"CONNECT "
_TLS_HANDSHAKE = b"\x16"
_LONGEST_HEAD = 2**16
_CREDENTIALS = re.compile(rb"^proxy-authorization:(.*)", re.I | re.M)
_REQUEST_LINE = re.compile(rb"[A-Z-]+ \S+ HTTP/1\.[01]\r?\n")
_START_OF_ONE = re.compile(rb"[A-Z-]{0,20}(?: \S*(?: [HTP/1.0]{0,8}\r?)?)?")
# After so many silent seconds, the server is asked whether it speaks first.
_CLIENT_FIRST = 0.2


async def _nowhere(address: str, secure: bool) -> Streams | None:
    return None


@dataclass(frozen=True, eq=False)
class Tunnel:
    """What the gateway does with one user's connections. Each function takes the `host:port` that was asked for.

    Attributes:
        admits: Whether to accept a connection.
        context: The TLS to serve.
        receive: Takes each HTTP request.
        relays: Is told of a connection that carries no HTTP, and says whether its bytes may be passed on.
        dial: Connects to the host itself, over TLS if asked. None if it is not to be. An OSError ends the connection.
    """

    admits: Callable[[str], bool]
    context: Callable[[str], ssl.SSLContext]
    receive: Callable[[Exchange], object]
    relays: Callable[[str], bool] = lambda _: False
    dial: Callable[[str, bool], Awaitable[Streams | None]] = _nowhere


def address_of(url: URL) -> str:
    return f"{url.raw_host}:{url.port}"


def addresses_of(url: URL) -> set[str]:
    """Where a client may look for `url`: at its own port, or at that of HTTPS."""
    return {address_of(url), f"{url.raw_host}:{HTTPS}"}


def refusal(address: str) -> str:
    return f"Faultkeep was not given the host {address}, and forwards to no other."


def password_in(authorization: str) -> str:
    """The password in the value of a `Proxy-Authorization` header; empty if there is none."""
    try:
        return base64.b64decode(authorization.split()[1]).decode().partition(":")[2]
    except (ValueError, IndexError):
        return ""


class ConnectionSniffer(asyncio.Protocol):
    """A new connection, until its first bytes show whether it is HTTP, is TLS, or asks for a tunnel.

    What a tunnel carries is then told apart in the same way. `tunnels` go by their passwords, and `on_tunnel` is told
    of one that carries HTTP. Outside a tunnel, TLS is served only with a `context`.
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
        self.tunnel: Tunnel | None = None
        self._password = self._address = ""
        self._secure = self._busy = False
        self._task: asyncio.Task[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._undecided.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._undecided.discard(self)
        if self._task and not self._busy:
            self._task.cancel()

    def data_received(self, data: bytes) -> None:
        self._read += data
        if self._busy:
            return
        if self.tunnel:
            self._sniff(self.tunnel)
        elif self._context and self._read.startswith(_TLS_HANDSHAKE):
            self._start(self._serve_tls(self._context))
        elif not _CONNECT.startswith(self._read[: len(_CONNECT)]):
            self._hand_over()
        elif b"\r\n\r\n" in self._read:
            self._open()
        elif len(self._read) > _LONGEST_HEAD:
            self.close()

    def close(self) -> None:
        self._undecided.discard(self)
        self._transport.abort()
        if self._task:
            self._task.cancel()

    def _open(self) -> None:
        head, _, self._read = self._read.partition(b"\r\n\r\n")
        password = password_in(found[1].decode("latin-1")) if (found := _CREDENTIALS.search(head)) else ""
        self._password, self._address = password if password in self._tunnels else "", _connect_address(head)
        if (tunnel := self._tunnels.get(self._password)) is None:
            challenge = "Proxy-Authenticate: Basic\r\n"
            self._refuse("407 Proxy Authentication Required", "No such gateway URL.", challenge)
        elif not (self._address and tunnel.admits(self._address)):
            self._refuse("403 Forbidden", refusal(self._address or "(unreadable)"))
        else:
            self._transport.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            self._listen(tunnel)

    def _listen(self, tunnel: Tunnel) -> None:
        """Wait for the first bytes in a tunnel, from either side."""
        self.tunnel, self._busy, self._task = tunnel, False, asyncio.create_task(self._await_greeting(tunnel))
        self._sniff(tunnel)

    def _sniff(self, tunnel: Tunnel) -> None:
        read = self._read
        if _REQUEST_LINE.match(read):
            self._on_tunnel(self._transport, self._password, self._address)
            self._hand_over()
        # A client that offers only HTTP/2, as gRPC's do, keeps its own TLS.
        elif read.startswith(_TLS_HANDSHAKE) and not self._secure and b"\0\x03\x02h2" not in read:
            self._start(self._serve_tls(tunnel.context(self._address)))
        elif len(read) > _LONGEST_HEAD or not _START_OF_ONE.fullmatch(read):
            self._start(self._relay(tunnel))

    def _start(self, work: Coroutine[None, None, None]) -> None:
        self._transport.pause_reading()
        if self._task:
            self._task.cancel()
        self._busy, self._task = True, asyncio.create_task(work)

    async def _serve_tls(self, context: ssl.SSLContext) -> None:
        hello, self._read, secured = self._read, b"", None

        def put_back() -> None:
            if isinstance(tls := self._transport.get_protocol(), asyncio.BufferedProtocol):
                memoryview(tls.get_buffer(len(hello)))[: len(hello)] = hello
                tls.buffer_updated(len(hello))

        # `start_tls` takes no bytes that were already read. This runs after it sets its protocol, and before it reads.
        asyncio.get_running_loop().call_soon(put_back)
        # A client that does not trust the authority ends the handshake, and says so itself.
        with suppress(OSError):
            secured = await asyncio.get_running_loop().start_tls(self._transport, self, context, server_side=True)
        self._task = None
        if secured is None or secured.is_closing():
            return self.close()
        self._transport, self._secure = secured, True
        return self._listen(self.tunnel) if self.tunnel else self._hand_over()

    async def _await_greeting(self, tunnel: Tunnel) -> None:
        """Relay a protocol in which the server speaks first. The client's first bytes cancel this."""
        await asyncio.sleep(_CLIENT_FIRST)
        try:
            if upstream := await tunnel.dial(self._address, self._secure):
                with closing(upstream[1]):
                    if greeting := await upstream[0].read(_LONGEST_HEAD):
                        self._busy = True
                        await self._relay(tunnel, upstream, greeting)
        except OSError:
            self._transport.abort()

    async def _relay(self, tunnel: Tunnel, upstream: Streams | None = None, greeting: bytes = b"") -> None:
        try:
            if tunnel.relays(self._address) and (
                upstream := upstream or await tunnel.dial(self._address, self._secure)
            ):
                reader, transport = asyncio.StreamReader(), self._transport
                transport.set_protocol(protocol := asyncio.StreamReaderProtocol(reader))
                protocol.connection_made(transport)
                transport.resume_reading()
                writer = asyncio.StreamWriter(transport, protocol, reader, asyncio.get_running_loop())
                with closing(upstream[1]), closing(writer):
                    await asyncio.gather(_copy(reader, upstream[1], self._read), _copy(upstream[0], writer, greeting))
        except OSError:
            self._transport.abort()
        finally:
            self._undecided.discard(self)
            self._transport.close()

    def _refuse(self, status: str, reason: str, headers: str = "") -> None:
        head = f"HTTP/1.1 {status}\r\n{headers}Content-Length: {len(reason.encode())}\r\nConnection: close\r\n\r\n"
        self._transport.write((head + reason).encode())
        self._transport.close()

    def _hand_over(self) -> None:
        self._undecided.discard(self)
        if self._task:
            self._task.cancel()
        self._transport.set_protocol(handler := self._http())
        handler.connection_made(self._transport)
        if self._read:
            handler.data_received(self._read)


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, first: bytes) -> None:
    with suppress(OSError):
        writer.write(first)
        while chunk := await reader.read(_LONGEST_HEAD):
            writer.write(chunk)
            await writer.drain()
        if writer.can_write_eof():
            return writer.write_eof()
    return writer.close()


def _connect_address(head: bytes) -> str:
    try:
        url = URL(f"https://{head.split()[1].decode()}")
        return address_of(url) if re.fullmatch(r"[\w.:-]{1,253}", url.raw_host or "") else ""
    except (ValueError, IndexError):
        return ""
