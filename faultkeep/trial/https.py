"""An agent's HTTPS: intercepted for SDKs with no base-URL setting, and served for those that refuse plain HTTP."""

import configparser
import os
import secrets
import shutil
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path

import certifi
from yarl import URL

from faultkeep.core.errors import Unavailable
from faultkeep.experiment.hosts import Owner, no_owner, owners
from faultkeep.gateway.exchange import Exchange
from faultkeep.gateway.server import Gateway
from faultkeep.gateway.tunnel import Tunnel, address_of, addresses_of
from faultkeep.isolation.environment import MERGED_BUNDLE
from faultkeep.trial.environment import TrialEnvironment

_GATEWAY_HOST = "127.0.0.1"
_NODE_CERTIFICATES = "NODE_EXTRA_CA_CERTS"


def intercept(
    stack: AsyncExitStack,
    gateway: Gateway,
    trial_env: TrialEnvironment,
    receive: Callable[[Exchange], object],
    doubts: list[str],
) -> dict[str, str]:
    """Open a tunnel at `gateway` for the experiment's `intercept` hosts. Returns the variables that use it.

    While `stack` lasts, `receive` gets their requests like any others. A request to another host adds to `doubts`.
    """
    if not (hosts := trial_env.experiment.intercept):
        return {}
    # cryptography is slow to import, and most experiments never need it.
    from faultkeep.gateway.authority import CertificateAuthority

    experiment, addresses = trial_env.experiment, dict[str, list[Owner]]()
    for host in hosts:
        if not (found := owners(host, experiment.all_models, experiment.servers, trial_env.environment.fill)):
            raise Unavailable(no_owner(host))
        for owner in found:
            for address in addresses_of(URL(owner.url)):
                addresses.setdefault(address, []).append(owner)

    def refused(address: str) -> None:
        doubt = f"the agent asked for {address}, which is not intercepted. Add it, or put it in the agent's no_proxy"
        if doubt not in doubts:
            doubts.append(doubt)

    authority, password = CertificateAuthority.open(trial_env.scratch / ".intercept", hosts), secrets.token_hex(16)
    # A sandboxed agent sees its own folder, and must not see the key.
    (public := Path(trial_env.environment.values["scratch"], ".trusted")).mkdir()
    certificate, bundle = (Path(shutil.copy(file, public)) for file in (authority.certificate, authority.bundle))
    authority = replace(authority, certificate=certificate, bundle=bundle)
    trial_env.environment.masks.add("gateway.tunnel", password)
    tunnel = Tunnel(
        addresses, authority.context, lambda one: receive(_route_to_owner(one, addresses[one.name])), refused
    )
    # The worker's own exceptions may well cover an intercepted host.
    direct = dict.fromkeys(("NO_PROXY", "no_proxy"), "" if _GATEWAY_HOST in hosts else _GATEWAY_HOST)
    return authority.variables(stack.enter_context(gateway.tunnel(tunnel, password))) | direct


def serve_https(gateway: Gateway, trial_env: TrialEnvironment, shared: Path, tunnel: dict[str, str]) -> dict[str, str]:
    """Have `gateway` serve HTTPS, if a provider's SDK needs that. Returns the `tunnel` variables, and those for trust.

    All trials at a gateway have one authority, which is kept in `shared`. The agent still trusts all that it did.
    """
    if not trial_env.https_variables():
        return tunnel
    from faultkeep.gateway.authority import CertificateAuthority

    authority, environment = CertificateAuthority.open(shared / ".https", [_GATEWAY_HOST]), trial_env.environment
    gateway.context = authority.context
    environment.masks.add("gateway.https", environment.values["gateway"].replace("http", "https", 1))
    settings, cwd = trial_env.agent_settings(), environment.folder / environment.fill(trial_env.experiment.agent.cwd)
    trusted = {_NODE_CERTIFICATES: settings.get(_NODE_CERTIFICATES, ""), "AWS_CA_BUNDLE": _aws_bundle(settings)}
    bundles = {name: Path(environment.values["scratch"], f".{name}{MERGED_BUNDLE}") for name in trusted}
    for name, bundle in bundles.items():
        parts = []
        for file in filter(None, (str(authority.certificate), tunnel.get(_NODE_CERTIFICATES), trusted[name])):
            # A file that cannot be read gave the agent nothing to trust.
            with suppress(OSError):
                parts.append((cwd / file).read_bytes())
        bundle.write_bytes(b"\n".join(parts))
    return tunnel | {name: str(bundle) for name, bundle in bundles.items()}


def _aws_bundle(settings: dict[str, str]) -> str:
    """The CA bundle that botocore would use, given an agent's variables."""
    config, profile = configparser.RawConfigParser(), settings.get("AWS_PROFILE", "default")
    with suppress(configparser.Error, UnicodeDecodeError):
        config.read(os.path.expanduser(settings.get("AWS_CONFIG_FILE", "~/.aws/config")))
    files = (
        settings.get("AWS_CA_BUNDLE"),
        *(config.get(section, "ca_bundle", fallback="") for section in (f"profile {profile}", profile)),
        settings.get("REQUESTS_CA_BUNDLE"),
    )
    return next(filter(None, files), certifi.where())


def _route_to_owner(exchange: Exchange, candidates: list[Owner]) -> Exchange:
    """Address `exchange` to the model or server with the longest matching path. With none, it will be refused."""
    asked = exchange.request.path
    bases = {owner: URL(owner.url).raw_path.rstrip("/") for owner in candidates}
    if fitting := [owner for owner, base in bases.items() if f"{asked.partition('?')[0]}/".startswith(f"{base}/")]:
        owner = max(fitting, key=lambda one: (address_of(URL(one.url)) == exchange.name, len(bases[one])))
        exchange.kind, exchange.name = owner.kind, owner.name
        exchange.request = replace(exchange.request, path=asked.removeprefix(bases[owner]))
    return exchange
