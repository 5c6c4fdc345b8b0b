"""Forwarding a request to an upstream, through one pool of connections."""

import asyncio
import ipaddress
import urllib.request
from collections.abc import AsyncIterator, Mapping
from functools import cache
from typing import Self

import aiohttp
from yarl import URL

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply, Reply, Request
from faultkeep.protocols import stream_framing
from faultkeep.protocols.framing import Framing

# Headers about one hop, or about an encoding that does not survive it.
_PER_HOP = {
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
}
# Below the 5 s after which common servers drop an idle connection, so that none is reused as it closes.
_KEEP_ALIVE = 4


def is_local(host: str) -> bool:
    """Whether `host` is a name or an address of this machine's loopback interface."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost" or host.lower().endswith(".localhost")
    return address.is_loopback or address.is_unspecified


async def listening(url: str) -> bool:
    """Whether the host and port of `url` accept a connection."""
    target = URL(url, encoded=True)
    try:
        _, writer = await asyncio.open_connection(target.host, target.port)
    except OSError:
        return False
    writer.close()
    return True


class Pool:
    """The HTTP client for all upstreams. Use it with `async with`."""

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=10),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("user-agent", "content-type", "accept"),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def send(
        self, what: str, url: str, request: Request, headers: Mapping[str, str], *, raw: bool = False
    ) -> Reply:
        """Send `request` to `url`, with `headers` on top of its own. A redirect is relayed, never followed.

        The reply's events are those of its stream, or else its whole body. When `raw`, they are chunks as they come.
        """
        target = URL(url, encoded=True)
        sent = {name: value for name, value in request.headers.items() if name not in _PER_HOP}
        sent |= {name.lower(): value for name, value in headers.items()}
        if target.user or target.password:
            sent.pop("authorization", None)
        try:
            response = await self._session.request(
                request.method,
                target,
                data=request.body or None,
                headers={**sent, "accept-encoding": "identity"},
                allow_redirects=False,
                proxy=proxy_for(target.scheme, target.host or ""),
            )
        except (aiohttp.ClientError, OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise Unavailable(f"{what} at {target.host}:{target.port} could not be reached: {cause}") from error
        head = {name.lower(): value for name, value in response.headers.items() if name.lower() not in _PER_HOP}
        framing = stream_framing(request, head.get("content-type", ""))
        return Reply(response.status, head, _events(response, framing, raw=raw), framed=framing is not None)


async def _events(response: aiohttp.ClientResponse, framing: Framing | None, *, raw: bool) -> AsyncIterator[bytes]:
    try:
        if raw or framing:
            chunks = response.content.iter_any()
            async for event in framing.framed(chunks) if framing and not raw else chunks:
                yield event
        else:
            yield await response.read()
    except (aiohttp.ClientError, OSError) as error:
        raise BrokenReply(str(error)) from error
    finally:
        response.release()


@cache
def proxy_for(scheme: str, host: str) -> str | None:
    """The URL of the proxy that the environment names for `host`; None to connect directly."""
    return None if is_local(host) or urllib.request.proxy_bypass(host) else urllib.request.getproxies().get(scheme)
