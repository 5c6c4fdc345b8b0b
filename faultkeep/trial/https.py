"""Serving the gateway over HTTPS, for SDKs that refuse plain HTTP."""

import configparser
import os
from contextlib import suppress
from pathlib import Path

import certifi

from faultkeep.gateway.server import Gateway
from faultkeep.isolation.environment import MERGED_BUNDLE
from faultkeep.trial.environment import TrialEnvironment
from faultkeep.trial.hosts.trust import NODE_CERTIFICATES

_GATEWAY_HOST = "127.0.0.1"


def serve_https(gateway: Gateway, trial_env: TrialEnvironment, shared: Path, tunnel: dict[str, str]) -> dict[str, str]:
    """Have `gateway` serve HTTPS, if a provider's SDK needs that. Returns the `tunnel` variables, and those for trust.

    All trials at a gateway have one authority, which is kept in `shared`. The agent still trusts all that it did.
    """
    if not trial_env.https_variables():
        return tunnel
    # cryptography is slow to import.
    from faultkeep.gateway.authority import CertificateAuthority

    authority, environment = CertificateAuthority.open(shared / ".https", [_GATEWAY_HOST]), trial_env.environment
    gateway.context = authority.context
    environment.masks.add("gateway.https", environment.values["gateway"].replace("http", "https", 1))
    settings, cwd = trial_env.agent_settings(), environment.folder / environment.fill(trial_env.experiment.agent.cwd)
    trusted = {NODE_CERTIFICATES: settings.get(NODE_CERTIFICATES, ""), "AWS_CA_BUNDLE": _aws_bundle(settings)}
    bundles = {name: Path(environment.values["scratch"], f".{name}{MERGED_BUNDLE}") for name in trusted}
    for name, bundle in bundles.items():
        parts = []
        for file in filter(None, (str(authority.certificate), tunnel.get(NODE_CERTIFICATES), trusted[name])):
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
