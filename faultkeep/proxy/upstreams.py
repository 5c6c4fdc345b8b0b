"""The proxy's upstreams, and routing each request to one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from yarl import URL

from faultkeep.core.errors import BadInput
from faultkeep.core.exchange import Reply, Request
from faultkeep.experiment.parts import Model
from faultkeep.gateway.client import Pool, is_local
from faultkeep.gateway.exchange import Exchange
from faultkeep.gateway.models.providers import provider_of
from faultkeep.gateway.models.upstream import Upstream, signed_for
from faultkeep.gateway.servers.frontend import MessageExchange
from faultkeep.gateway.servers.http import McpTransport
from faultkeep.gateway.tunnel import HOSTS, address_of, addresses_of
from faultkeep.protocols import ANY, providers, upstream_url
from faultkeep.protocols.rest import Rebase

_NAMED = re.compile(r"(?:(\w[\w-]*)=)?(.*)", re.ASCII | re.S)


@dataclass(frozen=True)
class Destination:
    """A provider or an MCP server. `prefix` is its path at the proxy: empty, unless there are several."""

    name: str
    url: URL
    prefix: str = ""

    @cached_property
    def path(self) -> str:
        return self.url.raw_path.rstrip("/")

    @property
    def label(self) -> str:
        """Its name for display, without the parts of the URL that may hold a key."""
        return f"{self.name} at {self.url.origin()}" if self.prefix else str(self.url.origin())

    @cached_property
    def local(self) -> bool:
        return is_local(self.url.host or "")

    @cached_property
    def provider(self) -> str:
        return self.name if self.name in (*providers(), ANY) else provider_of(Model(upstream="http://_"), str(self.url))

    @cached_property
    def looks_like_mcp(self) -> bool:
        """A guess from the URL, for the lines to print. Each request's protocol is read from the request."""
        return bool(re.search(r"mcp(?![a-z])", f"{self.name} {self.url.host}{self.path}".lower()))

    def covers(self, path: str) -> bool:
        return f"{path.partition('?')[0]}/".startswith(f"{self.path}/")


@dataclass(frozen=True)
class Route:
    """`verbatim` means that the path is the upstream's own, from its root. `environ` is as in `Upstreams`.

    A message that was split from a batch or an HTTP+SSE session has a `transport`.
    """

    to: Destination
    request: Request
    verbatim: bool
    environ: Mapping[str, str] = field(repr=False)
    transport: McpTransport | None = None

    async def send(self, pool: Pool, request: Request, *, raw: bool = False) -> Reply:
        """Forward `request`, in chunks as they come if `raw`. Redirects and links lead back to the proxy."""
        url, base = self._target(request.path), str(self.to.url)
        if self.transport:
            url = url or upstream_url(base, request.path)
            return await self.transport.send(lambda to, one: pool.send("the upstream", to, one, {}), url, request)
        if url:
            reply = await pool.send("the upstream", url, await signed_for(url, request, self.environ), {}, raw=raw)
        else:
            reply = await Upstream(base, {}, pool, self.environ).send(request, "the upstream", raw=raw)
        if self.verbatim or not {"location", "link"} & {*reply.headers}:
            return reply
        # A client that followed it would go round the proxy.
        return replace(reply, headers=Rebase(str(self.to.url.origin()), self.to.prefix).headers(reply.headers))

    def _target(self, asked: str) -> str | None:
        """The URL for a path that is the upstream's own. None for one that follows the upstream as a base URL."""
        to, (path, _, query) = self.to, asked.partition("?")
        if not self.verbatim and to.path and path in {"/", "/mcp"} and path != to.path:
            path = to.url.raw_path
        elif not (self.verbatim or (to.path and to.covers(path)) or path.startswith("/.well-known/")):
            return None
        query = "&".join(filter(None, [to.url.raw_query_string if to.covers(path) else "", query]))
        return f"{to.url.scheme}://{to.url.raw_authority}{path}" + (f"?{query}" if query else "")


class Upstreams:
    def __init__(self, written: Sequence[str], environ: Mapping[str, str]) -> None:
        """Each is a URL, or `NAME=URL`. `environ` has the credentials to sign requests again. Raises BadInput."""
        found = [_destination(text, several=len(written) > 1) for text in written]
        if not found or len({one.name for one in found}) < len(found):
            raise BadInput("give one upstream, or several with different names, as in --upstream shop=URL.")
        self.all, self._environ, self._transport = found, environ, McpTransport()
        self.addresses = {address for one in found for address in addresses_of(one.url)}

    def route(self, exchange: Exchange) -> Route | None:
        """Where a request goes; None if its path leads to no upstream."""
        request, transport = exchange.request, self._transport if isinstance(exchange, MessageExchange) else None
        if exchange.kind == HOSTS:
            there = [one for one in self.all if exchange.name in addresses_of(one.url)]
            best = max(
                there, key=lambda one: (address_of(one.url) == exchange.name, one.covers(request.path), len(one.path))
            )
            return Route(best, request, verbatim=True, environ=self._environ, transport=transport)
        for one in self.all:
            rest = request.path.removeprefix(one.prefix)
            if request.path.startswith(one.prefix) and rest[:1] in "/?":
                inner = replace(request, path=rest if rest[:1] == "/" else f"/{rest}")
                return Route(one, inner, verbatim=False, environ=self._environ, transport=transport)
        return None


def _destination(text: str, *, several: bool) -> Destination:
    parts = _NAMED.fullmatch(text.strip())
    try:
        url = URL(parts[2] if parts else "")
        usable = url.scheme in {"http", "https"} and url.host and url.port and " " not in url.host
    except ValueError:
        usable = False
    if not parts or not usable:
        raise BadInput("--upstream must be a URL such as https://api.openai.com or http://127.0.0.1:8000/mcp.")
    name = parts[1] or (re.sub(r"\W", "-", url.raw_host or "") if several else "default")
    return Destination(name, url.with_fragment(None), f"/{name}" if several else "")
