"""A real provider."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Reply, Request
from faultkeep.gateway.client import Pool, is_local
from faultkeep.protocols import (
    DEFAULT_PROVIDER,
    passthrough_protocol,
    protocol_for,
    provider_at,
    providers,
    upstream_url,
)

# For each base URL with no version that has answered: `/v1` if it needs that, else nothing.
_VERSIONS: dict[str, str] = {}


@dataclass(frozen=True)
class Upstream:
    """`environ` holds the credentials with which a signed request is signed again."""

    url: str
    headers: Mapping[str, str]
    pool: Pool
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)

    async def send(self, request: Request, what: str = "the model provider", *, raw: bool = False) -> Reply:
        """Forward `request`, as `Pool.send` does. Raises Unavailable.

        A base URL with no version may or may not need the `/v1` that OpenAI's SDKs put in theirs. One with a path is
        tried as it is, as those SDKs would take it, and a bare host with `/v1`. If that is not found, the other is.
        """

        async def attempt(url: str) -> Reply:
            replaced = "authorization" in map(str.lower, self.headers)
            sent = request if replaced else await signed_for(url, request, self.environ)
            return await self.pool.send(what, url, sent, self.headers, raw=raw)

        url, base = upstream_url(self.url, request.path), self.url.partition("?")[0].rstrip("/")
        wire = protocol_for(request) or passthrough_protocol(request)
        openai = (wire is None or DEFAULT_PROVIDER in wire.providers) and "anthropic-version" not in request.headers
        if not (openai and url.startswith(f"{base}/v1/")) or provider_at(base).owns(base):
            return await attempt(url)
        rest = url.removeprefix(f"{base}/v1")
        # A request that may write, in a protocol that is not known, goes to one place only.
        if base in _VERSIONS or not (wire or request.method == "GET"):
            return await attempt(base + _VERSIONS.get(base, "/v1") + rest)
        replies = []
        for version in ("", "/v1") if urlsplit(base).path else ("/v1", ""):
            reply = await attempt(base + version + rest)
            # Some hosts answer any unknown path with a web page.
            page = reply.status == 200 and reply.headers.get("content-type", "").startswith("text/html")
            if reply.status not in {404, 405} and not page:
                if (reply.status or 0) < 300:
                    _VERSIONS[base] = version
                return reply
            replies.append(reply)
        # The API's own error, such as that of an unknown model, says more than its web server's.
        return next((one for one in replies if "json" in one.headers.get("content-type", "")), replies[0])


async def signed_for(url: str, request: Request, environ: Mapping[str, str]) -> Request:
    """`request` with its signature, if it has one, made again for `url`. Raises Unavailable."""
    if signer := next((one for one in providers().values() if one.signed(request)), None):
        try:
            return await asyncio.to_thread(signer.sign, replace(request, compressed=None), url, environ)
        except Unavailable:
            # A local stand-in may check no signature, and that of an intercepted request may still hold.
            target = urlsplit(url)
            if not (is_local(target.hostname or "") or request.headers.get("host") == target.netloc):
                raise
    return request
