"""A real provider."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from faultkeep.core.exchange import Reply, Request
from faultkeep.gateway.client import Pool


@dataclass(frozen=True)
class Upstream:
    url: str
    headers: Mapping[str, str]
    pool: Pool

    async def send(self, request: Request) -> Reply:
        return await self.pool.send("the model provider", self.target(request.path), request, self.headers)

    def target(self, path: str) -> str:
        """Where `path` leads. An upstream that names its own version, `/v1` or other, replaces the agent's."""
        base, _, own_query = self.url.partition("?")
        base = base.rstrip("/")
        path, _, query = path.partition("?")
        if path.startswith("/openai/"):
            # Azure's client spells out the whole path, deployment and all.
            base = re.sub(r"(?<!/)/openai(/.*)?$", "", base)
        elif re.search(r"/v\d\w*(/|$)", base.partition("://")[2]):
            path = re.sub(r"^/v1(?=/|$)", "", path)
        elif path in {"/chat/completions", "/responses", "/messages"}:
            path = "/v1" + path
        query = "&".join(filter(None, [own_query, query]))
        return base + path + (f"?{query}" if query else "")
