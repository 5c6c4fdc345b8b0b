"""Forwarding a request to an upstream. httpx is imported at first use, since many commands send nothing."""

import asyncio
import ipaddress
from collections.abc import Mapping
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from yarl import URL

from faultkeep.core.exchange import Reply, Request

if TYPE_CHECKING:
    from faultkeep.gateway.connections import Connections


def is_local(host: str) -> bool:
    """Whether `host` is a name or an address of this machine's loopback interface."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost" or host.lower().endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def local_port(url: str) -> int:
    """The port of `url` if it is on this machine's loopback interface, or else 0."""
    try:
        target = URL(url, encoded=True)
        return (target.port or 0) if is_local(target.host or "") else 0
    except ValueError:
        return 0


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
    """The HTTP client for all upstreams, with the proxies and certificates of the SDKs. Use it with `async with`."""

    async def __aenter__(self) -> Self:
        self._connections: Connections | None = None
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._connections:
            await self._connections.close()

    async def send(
        self, what: str, url: str, request: Request, headers: Mapping[str, str], *, raw: bool = False
    ) -> Reply:
        """Send `request` to `url`, with `headers` on top of its own. A redirect is relayed, never followed.

        The reply's events are those of its stream, or else its whole body. When `raw`, they are chunks as they come.
        They are decompressed. Raises Unavailable.
        """
        if self._connections is None:
            from faultkeep.gateway.connections import Connections

            self._connections = Connections(proxy_for)
        return await self._connections.send(what, url, request, headers, raw=raw)


async def decompressed(request: Request) -> Request:
    """`request` with its body inflated, if it is compressed and can be."""
    if "content-encoding" not in request.headers:
        return request
    from faultkeep.gateway import connections

    return await asyncio.to_thread(connections.decompressed, request)


def proxy_for(url: str) -> str | None:
    """The URL of the proxy that the environment names for `url`; None to connect directly, as always on loopback."""
    if is_local(urlsplit(url).hostname or ""):
        return None
    from faultkeep.gateway.connections import environment_proxy

    return environment_proxy(url)
