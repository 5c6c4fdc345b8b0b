"""Where each connection of a trial goes, once it has reached the gateway.

In order: to a host that is declared under `hosts`; nowhere, if it is known telemetry; to the model or server whose URL
it is; to a well-known provider, if it is in a model's protocol; and else nowhere, which is reported.
"""

import asyncio
import re
import secrets
import ssl
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from yarl import URL

from faultkeep.core.data import parsed_object
from faultkeep.core.errors import Unavailable
from faultkeep.core.evidence import BlockedHost, Gap
from faultkeep.core.exchange import Failure, Reply, Request
from faultkeep.core.step import HostCall
from faultkeep.experiment.hosts import WEB, Owner, address_label, key_for, no_owner, owners, ports_of
from faultkeep.experiment.spec import Experiment
from faultkeep.gateway.client import Pool, is_local
from faultkeep.gateway.exchange import Exchange
from faultkeep.gateway.models.scripted import Script
from faultkeep.gateway.models.upstream import Upstream
from faultkeep.gateway.server import Gateway
from faultkeep.gateway.tunnel import HTTPS, Streams, Tunnel, address_of, addresses_of
from faultkeep.isolation.environment import Environment
from faultkeep.protocols import ANY, passthrough_protocol, protocol_for, provider_at
from faultkeep.protocols.api import KEY_HEADER, ApiCall
from faultkeep.protocols.model import MISSHAPEN
from faultkeep.protocols.rest import READS
from faultkeep.trial.hosts import known, trust
from faultkeep.trial.hosts.servers import ORIGIN, HostServer, Recorded, StandIn
from faultkeep.trial.replay.playback import Player

_GATEWAY_HOST = "127.0.0.1"
_SECRET_SEGMENT = 16
# Seconds for a client on a blocked port to speak first, before it is refused.
_SILENCE = 2.0


@dataclass(frozen=True)
class HostAccess:
    """How an epoch may use its hosts. With no `record`, it is the one that records. It is the `first` of its trial."""

    record: Sequence[HostCall] | None = None
    first: bool = True


class Hosts:
    """The hosts of one epoch. `receive` takes every request to one, and is to pass it to `route`.

    `servers` answer for the declared ones, and `variables` are for the agent. `keys` has the recorded idempotency key
    for each one that a resumed agent sent in its place.
    """

    def __init__(
        self,
        experiment: Experiment,
        gateway: Gateway,
        receive: Callable[[Exchange], object],
        access: HostAccess,
        player: Player | None,
    ) -> None:
        self._experiment, self._gateway, self._receive = experiment, gateway, receive
        self._access, self._player = access, player
        self._replay = bool(player and player.playback.mode == "replay")
        self._owners: dict[str, list[Owner]] = {}
        self._outside: set[str] = set()
        self._models: dict[str, Script | Upstream] = {}
        self._providers: dict[str, str] = {}
        self._blocked: dict[str, BlockedHost] = {}
        self._lookups: set[str] = set()
        # The addresses that were connected to, each with whether TLS began; and those that got a request or bytes.
        self._opened: dict[str, bool] = {}
        self._asked: set[str] = set()
        self._gaps: dict[str, Gap] = {}
        self.servers: dict[str, HostServer] = {}
        self.variables: dict[str, str] = {}
        self.keys: dict[str, str] = {}
        self.doubts: list[str] = []

    def open(self, stack: AsyncExitStack, environment: Environment, pool: Pool, folder: Path) -> None:
        """Open the tunnel, for as long as `stack` lasts. The files that its programs must read go in `folder`."""
        experiment, isolation = self._experiment, environment.isolation
        self._environment, self._pool, isolated = environment, pool, isolation.name != "off"
        if not (isolated or experiment.hosts or experiment.intercept):
            return
        # cryptography is slow to import.
        from faultkeep.gateway.authority import issuer

        authority, password = issuer(), secrets.token_hex(16)

        def context(address: str) -> ssl.SSLContext:
            self._opened[address] = True
            return authority.context(address.rpartition(":")[0])

        environment.masks.add("gateway.tunnel", password)
        tunnel = Tunnel(self._admits, context, self._receive, self._relays, self._dial)
        self._learn_owners(environment)
        isolation.ports, isolation.refused = self._ports, self._block
        isolation.declared = self._declared
        isolation.proxy = proxy = stack.enter_context(self._gateway.tunnel(tunnel, password))
        self.variables = trust.file_variables(authority.certificate, folder, outrank=isolated or bool(experiment.hosts))
        if not isolated:
            names = ["https_proxy", *(["http_proxy"] if experiment.hosts else [])]
            # The worker's own exceptions may well cover a declared host.
            local = _GATEWAY_HOST in experiment.intercept or ports_of(_GATEWAY_HOST, experiment.hosts)
            own = {**dict.fromkeys(names, proxy), "no_proxy": "" if local else _GATEWAY_HOST}
            self.variables |= {**own, **{name.upper(): own[name] for name in own}, "NODE_USE_ENV_PROXY": "1"}
        isolation.variables |= trust.startup_variables(authority.certificate)
        isolation.variables |= self.variables if isolated or experiment.hosts else {}

    async def start(self, stack: AsyncExitStack, environment: Environment) -> None:
        """Start what answers for each declared host. Raises Unavailable."""
        player, record, masks = self._player, self._access.record, environment.masks
        for key, host in self._experiment.served_hosts.items():
            basics = (key, self._experiment, environment, self._pool)
            if host.command:
                server: HostServer = StandIn(*basics)
            elif player and self._replay:
                trial, controls = player.recording.trial, player.recording.controls
                # Of a recorded host, the control that reached it knows most.
                recorder = next((one for one in controls if host.mode == "record" and one.reached(key)), trial)
                server = Recorded(*basics, recorder.host_calls, player.hide, player.reveal)
            elif host.mode == "record" and record is not None:
                server = Recorded(*basics, record, masks.hide, masks.reveal)
            else:
                server = HostServer(*basics)
            stack.push_async_callback(server.stop)
            await server.start()
            self.servers[key] = server

    def learn_models(
        self, environment: Environment, models: dict[str, Script | Upstream], providers: dict[str, str]
    ) -> None:
        """Take the epoch's `models`, once `setup` has run. A well-known provider that is called joins them."""
        self._models, self._providers = models, providers
        self._learn_owners(environment)
        if unowned := [host for host in self._experiment.intercept if f"{host}:{HTTPS}" not in self._owners]:
            raise Unavailable(no_owner(unowned[0]))

    def _learn_owners(self, environment: Environment) -> None:
        def fill(url: str) -> str:
            # Some placeholders have no value before `setup`.
            with suppress(Unavailable):
                return environment.fill(url)
            return ""

        experiment, self._owners = self._experiment, {}
        for owner in owners(experiment.all_models, experiment.servers, fill, experiment.intercept):
            server = experiment.servers[owner.name] if owner.kind == "servers" else None
            for address in addresses_of(URL(owner.url)) if owner.url else ():
                self._owners.setdefault(address, []).append(owner)
            # A server of the trial's own needs its port for itself.
            if owner.url and not (server and (server.command or server.in_a_world)):
                self._outside.add(address_of(URL(owner.url)))

    def route(self, exchange: Exchange) -> bool:
        """Address a tunnelled request to its model or server. Returns False if it is blocked."""
        address, request = exchange.name, exchange.request
        label, origin = address_label(address), exchange.origin
        self._asked.add(address)
        self._mask(origin + request.path)
        if (key := key_for(address, self._experiment.hosts)) in self.servers:
            keys = {name: self.keys.get(one, one) for name, one in request.headers.items() if KEY_HEADER.search(name)}
            exchange.request = replace(request, headers={**request.headers, **keys, ORIGIN: origin})
            exchange.kind, exchange.name = "servers", str(key)
            return True
        if not (key or known.is_telemetry(label, request.path) or known.is_lookup(label, request.path)):
            if _to_owner(exchange, self._owners.get(address, [])):
                return True
            if known.is_provider(label) and (protocol_for(request) or passthrough_protocol(request)):
                self._to_provider(exchange, label)
                return True
        self._block(address, request, origin)
        return False

    async def refuse(self, exchange: Exchange) -> None:
        """Answer a blocked request, with a status that no client retries."""
        text = f"Faultkeep blocked this request. Declare {address_label(exchange.name)} under 'hosts'."
        await exchange.send(ApiCall.of(exchange.request).wire.failure(exchange.request, Failure(text, 403)))

    async def refuse_remote_servers(self, exchange: Exchange) -> bool:
        """Answer a model request that lets the provider call an MCP server which is not `live`, and return True.

        The provider is outside the trial's network, so its calls could not be stopped later.
        """
        request, hosts = exchange.request, self._experiment.hosts
        real = exchange.kind == "models" and not isinstance(self._models.get(exchange.name), Script)
        if not (real and self._environment.isolation.name != "off" and (wire := protocol_for(request))):
            return False
        labels = []
        with suppress(*MISSHAPEN):
            for address in map(_remote_address, wire.remote_servers(parsed_object(request.body))):
                host = hosts.get(key_for(address, hosts) or "")
                if not (host and host.mode == "live" and not host.url):
                    labels.append(address_label(address))
        for label in labels:
            self._blocked[label] = BlockedHost(host=label, request="an MCP server that the provider calls", remote=True)
        if labels:
            text = f"Faultkeep blocked this request. Declare {', '.join(labels)} under 'hosts', with mode: live."
            await exchange.send(wire.failure(request, Failure(text, 403)))
        return bool(labels)

    async def serve_early(self, exchange: Exchange) -> None:
        """Answer a request of `setup`, or of a server as it starts. It is no step."""
        request, address = exchange.request, exchange.name
        if not self.route(exchange):
            return await self.refuse(exchange)
        if exchange.name in self.servers:
            return await self.serve_aside(exchange)
        if await self.refuse_remote_servers(exchange):
            return None
        host, reply = address.rpartition(":")[0], Reply.disconnect()
        offline = self._player and self._player.playback.offline
        allowed = (not offline) if exchange.kind == "models" else (is_local(host) or self._experiment.allow_remote)
        if allowed:
            with suppress(Unavailable):
                reply = await self._pool.send(host, exchange.origin + request.path, request, {})
        await exchange.send(reply, keep=False)
        return None

    async def serve_aside(self, exchange: Exchange) -> None:
        """Answer a routed request to a declared host that is not the agent's, and so is no step."""
        request, server = exchange.request, self.servers[exchange.name]
        try:
            if server.settings.mode == "record" and not server.describe(request).reads:
                raise Unavailable(f"only the agent may write to {server.key}, which is recorded")
            reply = await server.send(request)
        except Unavailable as error:
            self.doubts.append(str(error))
            reply = ApiCall.of(request).wire.failure(request, Failure(f"Faultkeep: {error}.", 403))
        await exchange.send(reply, keep=False)

    def take(self, *, last: bool = False) -> tuple[HostCall, ...]:
        """The requests to keep for other trials and for replays, since the last `take`. A stand-in's are not."""
        kept = (server for server in self.servers.values() if not server.settings.command)
        return tuple(call for server in kept for call in server.take(last=last))

    def blocked(self, *, needed: bool) -> tuple[BlockedHost, ...]:
        """The hosts that were blocked. If the agent seems to have `needed` one, look-ups are no longer quiet."""
        for address in (address for address in self._opened.keys() - self._asked if not self._is_served(address)):
            self._block(address)
        loud = self._lookups if needed else ()
        return tuple(one.replace(quiet=False) if one.host in loud else one for one in self._blocked.values())

    @property
    def gaps(self) -> list[Gap]:
        """The hosts whose traffic could not be read."""
        for address in self._opened.keys() - self._asked:
            if self._opened[address] and self._is_served(address):
                why = "but sent no request. Its client may not trust SSL_CERT_FILE or NODE_EXTRA_CA_CERTS"
                self._note(address, f"the agent connected to {address_label(address)}, {why}")
        return list(self._gaps.values())

    def _mask(self, url: str) -> None:
        """A URL that is a secret as a whole, as a webhook's is, is stored without its host. So its end is masked."""
        masks = self._environment.masks
        masks.add_url("url", url)
        for start, end in masks.spans(url):
            if "/" in (secret := url[start:end]) and len(last := secret.rpartition("/")[2]) >= _SECRET_SEGMENT:
                masks.add("url", last)

    def _note(self, address: str, reason: str) -> None:
        self._gaps.setdefault(address, Gap(kind="unread", name=address_label(address), reason=reason))

    def _is_served(self, address: str) -> bool:
        key = key_for(address, self._experiment.hosts)
        return key in self.servers if key else address in self._owners or known.is_provider(address_label(address))

    def _declared(self) -> list[str]:
        return [*self._experiment.served_hosts, *self._outside]

    def _ports(self, host: str) -> set[int]:
        """The ports at which `host` is declared."""
        return ports_of(host, self._declared())

    def _admits(self, address: str) -> bool:
        # Even a host that is blocked is let in, since only its requests show what it is.
        self._opened.setdefault(address, False)
        return True

    def _relays(self, address: str) -> bool:
        self._asked.add(address)
        label, server = address_label(address), self.servers.get(key_for(address, self._experiment.hosts) or "")
        if server is None:
            self._block(address)
        elif server.settings.mode == "record":
            self.doubts.append(f"{label} speaks no HTTP, so it cannot be recorded. Give it a command, or mode: live")
        elif server.settings.mode == "live" and (self._replay or not self._access.first):
            self.doubts.append(f"{label} speaks no HTTP, and a resume or a replay could repeat what was written there")
        else:
            self._note(address, f"{label} speaks no HTTP, so no fault reached it, and its writes are unseen")
            return True
        return False

    async def _dial(self, address: str, secure: bool) -> Streams | None:
        server = self.servers.get(key_for(address, self._experiment.hosts) or "")
        if server is None or server.settings.mode == "record":
            if address in self._owners or int(address.rpartition(":")[2]) in WEB:
                return None
            # The client may be waiting for a greeting, which will not come.
            await asyncio.sleep(_SILENCE)
            self._relays(address)
            raise ConnectionRefusedError
        try:
            return await server.dial(address, secure)
        except OSError as error:
            self.doubts.append(f"{address_label(address)} could not be reached: {error}")
            raise

    def _block(self, address: str, request: Request | None = None, origin: str = "") -> None:
        label, path = address_label(address), request.path.partition("?")[0] if request else ""
        key = key_for(address, self._experiment.hosts)
        quiet = (key is not None and key not in self._experiment.served_hosts) or known.is_telemetry(label, path)
        if not quiet and known.is_lookup(label, path) and (request is None or request.method in {*READS, "PUT"}):
            quiet = True
            self._lookups.add(label)
        asks_model = request and protocol_for(request) and "model" in ApiCall.of(request).arguments
        upstream = origin + re.sub(r"(/v1)?(/chat)?/\w+$", "", path) if asks_model else ""
        new = BlockedHost(host=label, request=ApiCall.of(request).name if request else "", quiet=quiet)
        if label not in self._blocked or (self._blocked[label].quiet and not quiet):
            self._blocked[label] = new.replace(upstream=upstream)

    def _to_provider(self, exchange: Exchange, host: str) -> None:
        """Address a request to the script or local model that takes any provider's calls, or else to `host` itself."""
        name = next((name for name, provider in self._providers.items() if provider == ANY), host)
        if name != host:
            exchange.request = replace(exchange.request, path=re.sub(r"^(/\w+)+?(?=/v1/)", "", exchange.request.path))
        elif host not in self._models:
            offline = self._player and self._player.playback.offline
            self._models[host] = Script((), "", "") if offline else Upstream(exchange.origin, {}, self._pool)
            self._providers[host] = provider_at(exchange.origin).name
        exchange.kind, exchange.name = "models", name


def _remote_address(server: str) -> str:
    """The `host:port` of a URL. Anything else, such as a connector's id, stands for a host."""
    with suppress(ValueError):
        if (url := URL(server)).raw_host and url.port:
            return address_of(url)
    return f"{re.sub(r'[^a-z0-9_.-]', '_', server.lower())[:63]}:{HTTPS}"


def _to_owner(exchange: Exchange, candidates: list[Owner]) -> bool:
    """Address `exchange` to the model or server with the longest matching path. Returns False if none matches."""
    asked = exchange.request.path
    bases = {owner: URL(owner.url).raw_path.rstrip("/") for owner in candidates}
    if fitting := [owner for owner, base in bases.items() if f"{asked.partition('?')[0]}/".startswith(f"{base}/")]:
        owner = max(fitting, key=lambda one: (address_of(URL(one.url)) == exchange.name, len(bases[one])))
        exchange.kind, exchange.name = owner.kind, owner.name
        exchange.request = replace(exchange.request, path=asked.removeprefix(bases[owner]))
    return bool(fitting)
