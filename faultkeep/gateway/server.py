"""The listening side: a loopback port, and an unguessable path for each user of it."""

import asyncio
import logging
import resource
import secrets
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Self
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from aiohttp import web
from yarl import URL

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import LARGEST_BODY, Request, header_map
from faultkeep.gateway.client import decompressed, is_local
from faultkeep.gateway.exchange import Exchange
from faultkeep.gateway.tunnel import HOSTS, ConnectionSniffer, Tunnel, address_of, password_in, refusal

# A client that sends garbage or hangs up is the agent's business, not an error of ours.
_QUIET = logging.Logger(__name__, logging.CRITICAL)
# No token can be this, and no token starts with it.
_ROOT = "/"
# macOS starts a process with room for 256, which a few wide trials use up. This is the most that it always grants.
_OPEN_FILES = 10240


class Gateway:
    """An HTTP server on `host` and `port`, or on a free port if that is 0. Use it with `async with`.

    Once it is given a `context`, the same port and routes also serve HTTPS.
    """

    def __init__(self, port: int = 0, host: str = "127.0.0.1") -> None:
        self._port, self._host = port, host
        self.context: ssl.SSLContext | None = None

    async def __aenter__(self) -> Self:
        _raise_open_file_limit()
        self._routes: dict[str, tuple[Callable[[Exchange], object], set[Exchange]]] = {}
        self._tunnels: dict[str, Tunnel] = {}
        self._tunnelled = WeakKeyDictionary[asyncio.BaseTransport, tuple[str, str]]()
        self._undecided: set[ConnectionSniffer] = set()
        http = web.Server(
            self._handle,
            handler_cancellation=True,
            access_log=None,
            logger=_QUIET,
            max_field_size=2**16,
            auto_decompress=False,
        )
        self._runner = web.ServerRunner(http, shutdown_timeout=0.1)
        try:
            family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
            listener = socket.create_server((self._host, self._port), family=family)
        except (OSError, OverflowError) as error:
            raise Unavailable(f"the gateway cannot listen on port {self._port}: {error}") from error
        await self._runner.setup()
        address, port = listener.getsockname()[:2]
        self._on_loopback = address not in {"0.0.0.0", "::"} and is_local(address)
        self._url = URL.build(
            scheme="http", host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address), port=port
        )
        self._server = await asyncio.get_running_loop().create_server(
            lambda: ConnectionSniffer(http, self._tunnels, self._on_tunnel, self._undecided, self.context),
            sock=listener,
            backlog=1024,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        for connection in list(self._undecided):
            connection.close()
        await self._runner.cleanup()

    @contextmanager
    def route(self, receive: Callable[[Exchange], object], token: str = "") -> Iterator[str]:
        """A URL whose requests go to `receive`. Afterwards it leads nowhere, and its connections are dropped."""
        token, waiting = token or secrets.token_hex(16), set[Exchange]()
        self._routes[token] = (receive, waiting)
        try:
            yield f"{self._url}/{token}"
        finally:
            del self._routes[token]
            for exchange in list(waiting):
                exchange.drop()

    @contextmanager
    def root_route(self, receive: Callable[[Exchange], object]) -> Iterator[str]:
        """As `route`, for every path and with no token. Its exchanges have no kind and no name."""
        with self.route(receive, _ROOT):
            yield str(self._url)

    @contextmanager
    def tunnel(self, tunnel: Tunnel, password: str = "") -> Iterator[str]:
        """A URL for `HTTPS_PROXY`. With no `password` it is open to whoever can reach the port."""
        self._tunnels[password] = tunnel
        try:
            with self.route(tunnel.receive, f"{_ROOT}tunnel/{password}"):
                yield str(self._url.with_user("faultkeep").with_password(password) if password else self._url)
        finally:
            del self._tunnels[password]
            for connection in [one for one in self._undecided if one.tunnel is tunnel]:
                connection.close()

    def _on_tunnel(self, transport: asyncio.Transport, password: str, address: str) -> None:
        self._tunnelled[transport] = (password, address)

    def _resolve(self, connection: web.BaseRequest, path: str) -> tuple[str, str, str, str] | web.Response:
        """A request's route token, kind, name and own path; or its refusal."""
        password, address = self._tunnelled.get(connection.transport, ("", "")) if connection.transport else ("", "")
        # aiohttp has no public word on whether the request line held a whole URL, as one to `HTTP_PROXY` does.
        if not address and (target := connection._message.url).absolute:
            password, address = password_in(connection.headers.get("proxy-authorization", "")), address_of(target)
            tunnel = self._tunnels.get(password := password if password in self._tunnels else "")
            own = address == address_of(self._url)
            if not own and (connection.method == "CONNECT" or not (tunnel and tunnel.admits(address))):
                return _error(403, refusal(address))
        # A client that sends all through its proxy reaches the gateway's own URLs in that way too.
        if address and address != address_of(self._url):
            return f"{_ROOT}tunnel/{password}", HOSTS, address, path
        if _ROOT not in self._routes:
            _, token, kind, name, *rest = [*path.split("/"), *[""] * (3 - path.count("/"))]
            return token, kind, name, "".join(f"/{part}" for part in rest)
        # A web page can reach a loopback port under a name of its own, and there is no token to stop it.
        if self._on_loopback and not is_local(host := _host_in(connection.headers.get("host", "localhost"))):
            return _error(403, refusal(host))
        return _ROOT, "", "", path

    async def _handle(self, connection: web.BaseRequest) -> web.StreamResponse:
        asked = connection.raw_path if connection.raw_path.startswith("/") else connection.rel_url.raw_path_qs
        path, mark, query = asked.partition("?")
        if isinstance(route := self._resolve(connection, path), web.Response):
            return route
        token, kind, name, own_path = route
        if token not in self._routes or ".." in unquote(path).split("/"):
            return _error(404, "No such gateway URL.")
        if "upgrade" in connection.headers and connection.headers["upgrade"].lower() == "websocket":
            if kind == HOSTS:
                self._tunnels[token.removeprefix(f"{_ROOT}tunnel/")].relays(name)
            return web.Response(status=426)
        if connection.headers.get("expect", "").lower() == "100-continue" and connection.transport:
            connection.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = await connection.clone(client_max_size=LARGEST_BODY).read()
        headers = header_map(connection.headers.items())
        request = await decompressed(Request(connection.method, own_path + mark + query, headers, body))
        if token not in self._routes:
            return web.Response(status=404)
        exchange, (receive, waiting) = Exchange(kind, name, request, connection), self._routes[token]
        exchange.origin = _origin(connection, name) if kind == HOSTS else ""
        waiting.add(exchange)
        try:
            receive(exchange)
            return await exchange.finished()
        except asyncio.CancelledError:
            exchange.leave()
            raise
        finally:
            waiting.discard(exchange)


def _origin(connection: web.BaseRequest, address: str) -> str:
    host, _, port = address.rpartition(":")
    secure = connection.get_extra_info("ssl_object") or connection._message.url.scheme == "https"
    return str(URL.build(scheme="https" if secure else "http", host=host, port=int(port)))


def _raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message}}, status=status)


def _host_in(header: str) -> str:
    return header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]
