"""All that uses httpx. `httpx2` is the line of it that the providers' SDKs are built on."""

import asyncio
import base64
import ssl
import string
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import quote, urlsplit

import httpcore2
import httpx2

# httpx applies these rules only inside its client, which would also keep cookies and rewrite URLs.
from httpx2._utils import URLPattern, get_environment_proxies
from yarl import URL

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import LARGEST_BODY, BrokenReply, Compressed, Reply, Request, header_lines, header_map
from faultkeep.protocols import stream_framing

_CODINGS = {"br", "deflate", "gzip", "identity", "zstd"}
# Headers about one hop.
_PER_HOP = {
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
}
# Below the 5 s after which common servers drop an idle connection, so that none is reused as it closes.
_KEEP_ALIVE = 4
_CONNECT_TIMEOUT = 10


class Connections:
    """The connections of one `Pool`.

    httpx looks at every connection of a transport for each request. So each connection here has a transport of its
    own, and the idle ones are kept by origin, each with the timer that will close it.
    """

    def __init__(self, proxy_for: Callable[[str], str | None]) -> None:
        self._proxy_for = proxy_for
        self._open: set[httpx2.AsyncHTTPTransport] = set()
        self._idle: dict[httpx2.URL, dict[httpx2.AsyncHTTPTransport, asyncio.TimerHandle]] = {}
        self._closing: set[asyncio.Task[None]] = set()

    async def close(self) -> None:
        for idle in self._idle.values():
            for timer in idle.values():
                timer.cancel()
        for transport in list(self._open):
            self._close(transport)
        await asyncio.gather(*self._closing)

    async def send(self, what: str, url: str, request: Request, headers: Mapping[str, str], *, raw: bool) -> Reply:
        try:
            outgoing = _outgoing(url, request, headers)
            transport = self._acquire(outgoing.url)
            try:
                response = await transport.handle_async_request(outgoing)
            except BaseException:
                self._close(transport)
                raise
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
            address = urlsplit(url).netloc.rpartition("@")[2]
            raise Unavailable(f"{what} at {address} could not be reached: {_cause(error)}") from error
        received = header_map(
            (name.decode(), value.decode(errors="surrogateescape")) for name, value in response.headers.raw
        )
        head = {name: value for name, value in received.items() if name not in _PER_HOP}
        # A part of a compressed body cannot be inflated by itself.
        inflate = _is_compressed(head) and response.status_code != 206 and request.method != "HEAD"
        if inflate:
            del head["content-encoding"]
        if request.method == "HEAD" and "content-length" in received:
            head["content-length"] = received["content-length"]
        chunks = self._chunks(response, outgoing.url, transport, inflate=inflate, bounded=inflate and not raw)
        # Once started, a generator is closed even if nobody reads it.
        await anext(chunks)
        framing = stream_framing(request, head.get("content-type", ""))
        events = chunks if raw else framing.framed(chunks) if framing else _whole(chunks)
        return Reply(response.status_code, head, events, framed=framing is not None)

    async def _chunks(
        self,
        response: httpx2.Response,
        origin: httpx2.URL,
        transport: httpx2.AsyncHTTPTransport,
        *,
        inflate: bool,
        bounded: bool,
    ) -> AsyncGenerator[bytes]:
        """An empty chunk, then those of the body. The connection is used again only if all were read."""
        size = 0
        try:
            yield b""
            async with aclosing(response.aiter_bytes() if inflate else response.aiter_raw()) as chunks:
                async for chunk in chunks:
                    if bounded and (size := size + len(chunk)) > LARGEST_BODY:
                        raise BrokenReply(f"the reply inflates to more than {LARGEST_BODY:,} bytes")
                    yield chunk
        except BaseException as error:
            self._close(transport)
            if isinstance(error, httpx2.HTTPError | OSError):
                raise BrokenReply(_cause(error)) from error
            raise
        timer = asyncio.get_running_loop().call_later(_KEEP_ALIVE, self._expire, origin, transport)
        self._idle.setdefault(origin, {})[transport] = timer

    def _acquire(self, origin: httpx2.URL) -> httpx2.AsyncHTTPTransport:
        if idle := self._idle.get(origin):
            transport, timer = idle.popitem()
            timer.cancel()
            return transport
        verify = self._trust_store if origin.scheme == "https" else self._no_trust
        transport = httpx2.AsyncHTTPTransport(verify, proxy=self._proxy_for(str(origin)))
        # httpcore takes a backend, but httpx has no argument for it.
        transport._pool._network_backend = _AsyncioBackend()
        self._open.add(transport)
        return transport

    def _expire(self, origin: httpx2.URL, transport: httpx2.AsyncHTTPTransport) -> None:
        del self._idle[origin][transport]
        if not self._idle[origin]:
            del self._idle[origin]
        self._close(transport)

    def _close(self, transport: httpx2.AsyncHTTPTransport) -> None:
        if transport in self._open:
            self._open.remove(transport)
            self._closing.add(task := asyncio.create_task(transport.aclose()))
            task.add_done_callback(self._closing.discard)

    @cached_property
    def _trust_store(self) -> ssl.SSLContext:
        return httpx2.create_ssl_context()

    @cached_property
    def _no_trust(self) -> ssl.SSLContext:
        """For plain HTTP, which need not wait for the certificates to load."""
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _outgoing(url: str, request: Request, headers: Mapping[str, str]) -> httpx2.Request:
    """`request` for httpx, which is given the origin as its URL so that it leaves the path and query as they are."""
    parts = urlsplit(url)
    origin = _origin(parts.scheme, parts.netloc.rpartition("@")[2])
    body, sent = request.body, {"host": origin.netloc.decode()}
    sent |= {name: value for name, value in request.headers.items() if name not in _PER_HOP}
    if request.compressed and request.compressed.plain == body:
        body, sent["content-encoding"] = request.compressed.data, request.compressed.coding
    if body or request.method in {"POST", "PUT", "PATCH"}:
        sent["content-length"] = str(len(body))
    if offered := sent.get("accept-encoding"):
        readable = [one for one in offered.split(",") if one.partition(";")[0].strip().lower() in _CODINGS]
        sent["accept-encoding"] = ",".join(readable) or "identity"
    own = {name.lower(): value for name, value in headers.items()}
    if parts.username or parts.password:
        user = URL(url, encoded=True)
        own["authorization"] = "Basic " + base64.b64encode(f"{user.user or ''}:{user.password or ''}".encode()).decode()
    lines = [*(line for line in header_lines(sent) if line[0] not in own), *own.items()]
    target = (parts.path or "/") + (f"?{parts.query}" if "?" in url.partition("#")[0] else "")
    return httpx2.Request(
        request.method,
        origin,
        headers=[(name.encode(), value.strip().encode(errors="surrogateescape")) for name, value in lines],
        stream=httpx2.ByteStream(body),
        extensions={
            "target": quote(target, string.punctuation, errors="surrogateescape").encode(),
        },
    )


@lru_cache(256)
def _origin(scheme: str, address: str) -> httpx2.URL:
    return httpx2.URL(f"{scheme}://{address}")


async def _whole(chunks: AsyncGenerator[bytes]) -> AsyncGenerator[bytes]:
    yield b"".join([chunk async for chunk in chunks])


def _cause(error: BaseException) -> str:
    if isinstance(error, httpx2.LocalProtocolError):
        # Its own message quotes the header, which may be a key.
        return "a header has a character that HTTP does not allow"
    return str(error) or type(error).__name__


def _is_compressed(headers: Mapping[str, str]) -> bool:
    """Whether a body with these `headers` has a content coding, and none that httpx cannot undo."""
    return all(one.strip().lower() in _CODINGS for one in headers.get("content-encoding", "").split(","))


def decompressed(request: Request) -> Request:
    """`request` with its body inflated. One that is damaged, too large or in an unknown coding stays as it is."""
    if not _is_compressed(request.headers):
        return request
    headers, body = dict(request.headers), bytearray()
    coding = headers.pop("content-encoding")
    try:
        # httpx decodes only responses.
        message = httpx2.Response(200, headers={"content-encoding": coding}, stream=httpx2.ByteStream(request.body))
        for chunk in message.iter_bytes():
            body += chunk
            if len(body) > LARGEST_BODY:
                return request
    except httpx2.DecodingError:
        return request
    plain = bytes(body)
    return Request(request.method, request.path, headers, plain, Compressed(coding, request.body, plain))


def environment_proxy(url: str) -> str | None:
    """The URL of the proxy that httpx would take to `url`; None to connect directly."""
    rules = {URLPattern(pattern): proxy for pattern, proxy in get_environment_proxies().items()}
    return next((rules[pattern] for pattern in sorted(rules) if pattern.matches(httpx2.URL(url))), None)


class _AsyncioBackend(httpcore2.AsyncNetworkBackend):
    """Connects with asyncio's own streams, which take much less processor time than anyio's."""

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> "_AsyncioStream":
        async with asyncio.timeout(_CONNECT_TIMEOUT):
            return _AsyncioStream(*await asyncio.open_connection(host, port, happy_eyeballs_delay=0.25))


class _AsyncioStream(httpcore2.AsyncNetworkStream):
    """Writes wait for the next read, so that a request's head and body leave in one system call."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer, self._unsent = reader, writer, list[bytes]()

    async def read(self, max_bytes: int, *_: Any, **__: Any) -> bytes:
        if self._unsent:
            self._writer.write(b"".join(self._unsent))
            self._unsent.clear()
        return await self._reader.read(max_bytes)

    async def write(self, buffer: bytes, *_: Any, **__: Any) -> None:
        self._unsent.append(buffer)

    async def aclose(self) -> None:
        self._writer.transport.abort()

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, *_: Any, **__: Any
    ) -> "_AsyncioStream":
        await self._writer.start_tls(
            ssl_context, server_hostname=server_hostname, ssl_handshake_timeout=_CONNECT_TIMEOUT
        )
        return self

    def get_extra_info(self, info: str) -> Any:
        if info == "is_readable":
            # An idle connection that the server has closed.
            return self._reader.at_eof() or self._writer.is_closing()
        return self._writer.get_extra_info(info)
