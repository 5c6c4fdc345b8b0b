"""A real provider."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Reply, Request
from faultkeep.gateway.client import Pool, is_local
from faultkeep.protocols import providers, upstream_url


@dataclass(frozen=True)
class Upstream:
    """`environ` holds the credentials with which a signed request is signed again."""

    url: str
    headers: Mapping[str, str]
    pool: Pool
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)

    async def send(self, request: Request) -> Reply:
        url = upstream_url(self.url, request.path)
        return await self.pool.send(
            "the model provider", url, await signed_for(url, request, self.environ), self.headers
        )


async def signed_for(url: str, request: Request, environ: Mapping[str, str]) -> Request:
    """`request` with its signature, if it has one, made again for `url`. Raises Unavailable."""
    if signer := next((one for one in providers().values() if one.signed(request)), None):
        try:
            return await asyncio.to_thread(signer.sign, request, url, environ)
        except Unavailable:
            # A local stand-in may check no signature, and that of an intercepted request may still hold.
            target = urlsplit(url)
            if not (is_local(target.hostname or "") or request.headers.get("host") == target.netloc):
                raise
    return request
