"""Faults in front of a live agent."""

import os
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from yarl import URL

from faultkeep.core.errors import BadInput, Unavailable
from faultkeep.evidence.home import Home
from faultkeep.gateway.authority import CertificateAuthority
from faultkeep.gateway.client import Pool, is_local, proxy_for
from faultkeep.gateway.server import Gateway
from faultkeep.gateway.tunnel import Tunnel
from faultkeep.proxy.clients import pointers
from faultkeep.proxy.plan import load_plan
from faultkeep.proxy.recorder import ProxyWatcher, Recorder
from faultkeep.proxy.relay import Relay, remote_refusal
from faultkeep.proxy.results import Journal, ProxyResult
from faultkeep.proxy.upstreams import Upstreams

__all__ = ["Proxy", "ProxyResult", "ProxyWatcher", "proxy"]


@dataclass
class Proxy:
    """A running proxy at `url`.

    `pointers` has each client's setting by upstream, and `variables` is for `HTTPS_PROXY`.
    """

    url: str
    pointers: dict[str, list[tuple[str, str]]]
    variables: dict[str, str]
    scenarios: list[str]
    not_applicable: dict[str, str]
    journal: Path
    _result: ProxyResult | None = None

    @property
    def result(self) -> ProxyResult:
        if self._result is None:
            raise BadInput("the proxy is still running. Its result is there after the 'async with' block.")
        return self._result


@asynccontextmanager
async def proxy(
    upstream: str | Sequence[str],
    *,
    listen: str = "127.0.0.1:0",
    packs: Sequence[str] = (),
    plan: Path | str | None = None,
    record: bool = False,
    allow_remote: bool = False,
    watcher: ProxyWatcher | None = None,
) -> AsyncIterator[Proxy]:
    """Serve a fault-injecting proxy for as long as the `async with` block lasts, then judge the session.

    `upstream` is a provider's or MCP server's URL, or several as `NAME=URL`. `listen` is `HOST:PORT`, where port 0
    takes a free one. The faults come from `packs` and the `plan` file. With `record`, the journal has prompts,
    arguments and replies too. `allow_remote` permits an MCP server on another machine. `watcher` receives each step and
    notice.

    Yields the running proxy, whose `result` is set after the block. Raises BadInput for a bad argument or plan.
    """
    host, port = _address(listen)
    on_loopback = is_local(host) and host not in {"0.0.0.0", "::"}
    # Requests from other machines are never signed with this one's credentials.
    upstreams = Upstreams([upstream] if isinstance(upstream, str) else upstream, os.environ if on_loopback else {})
    loaded, home = load_plan(Path(plan) if plan else None, packs), Home.find()
    allow_remote |= loaded.allow_remote
    for one in upstreams.all:
        if one.looks_like_mcp and not (one.local or allow_remote):
            raise BadInput(f"{remote_refusal(one)}.")
    _refuse_circles(upstreams, port)
    async with AsyncExitStack() as stack:
        pool = await stack.enter_async_context(Pool())
        try:
            gateway = await stack.enter_async_context(Gateway(port, host))
        except Unavailable as error:
            raise BadInput(f"cannot listen on {listen}: {error.__cause__}. Choose another with --listen.") from error
        home.create()
        authority = CertificateAuthority.open(home.path / "proxy", (one.url.raw_host or "" for one in upstreams.all))
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}.ndjson"
        stack.callback((journal := Journal(home.path / "proxy" / name, record=record)).close)
        recorder = Recorder(loaded, journal, watcher := watcher or ProxyWatcher())
        for one in upstreams.all:
            recorder.mask_url(str(one.url))
        if not on_loopback:
            watcher.notice(f"{host} is not loopback: whoever can reach it can reach the upstream, with no password")
        relay = Relay(upstreams, pool, recorder, allow_remote=allow_remote)
        url = stack.enter_context(gateway.root_route(relay.receive))

        def admits(address: str) -> bool:
            if address not in upstreams.addresses:
                recorder.refused(address)
            return address in upstreams.addresses

        stack.enter_context(gateway.tunnel(Tunnel(admits, lambda _: authority.context, relay.receive)))
        skipped = recorder.scheduler.not_applicable
        settings = {one.label: pointers(one, url) for one in upstreams.all}
        playing = [scenario.name for scenario in loaded.all_scenarios if scenario.name not in skipped]
        running = Proxy(url, settings, authority.variables(url), playing, skipped, journal.path)
        try:
            yield running
        finally:
            await relay.drain()
            running._result = recorder.close()


def _address(listen: str) -> tuple[str, int]:
    host, _, port = listen.rpartition(":")
    if not (port.isascii() and port.isdecimal() and int(port) < 2**16):
        raise BadInput(f"--listen must be HOST:PORT, as in 127.0.0.1:8377, but is '{listen}'.")
    return host.strip("[]") or "127.0.0.1", int(port)


def _refuse_circles(upstreams: Upstreams, port: int) -> None:
    for one in upstreams.all:
        through = proxy_for(str(one.url))
        first_hop = URL(through) if through else one.url
        if first_hop.port == port and is_local(first_hop.host or ""):
            fix = "Start it in a shell where HTTPS_PROXY does not name it" if through else "Give --listen another port"
            raise BadInput(f"the proxy would forward to itself. {fix}.")
