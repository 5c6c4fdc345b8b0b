"""A REST service."""

from dataclasses import replace

from faultkeep.core.exchange import Reply, Request
from faultkeep.gateway.servers.http import HttpServer


class RestServer(HttpServer):
    async def send(self, request: Request) -> Reply:
        base, _, own_query = self.url.partition("?")
        path, _, query = request.path.partition("?")
        query = "&".join(filter(None, [own_query, query]))
        reply = await self.request(base.rstrip("/") + path + (f"?{query}" if query else ""), request)
        if "location" not in reply.headers:
            return reply
        return replace(
            reply, headers={**reply.headers, "location": self._behind_the_gateway(reply.headers["location"])}
        )

    def _behind_the_gateway(self, location: str) -> str:
        """An agent that followed the service's own address would reach it with no gateway in between."""
        base = self.url.partition("?")[0].rstrip("/")
        scheme, _, rest = base.partition("://")
        host, slash, prefix = rest.rpartition("@")[2].partition("/")
        path = location.removeprefix(f"{scheme}://{host}")
        inside = path.startswith(f"{slash}{prefix}/") and not path.startswith("//")
        return self.gateway + path.removeprefix(slash + prefix) if inside else location
