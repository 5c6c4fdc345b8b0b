"""Which model each provider's SDKs are pointed at, so that no provider gets another's key."""

import os
from collections.abc import Mapping
from urllib.parse import urlsplit

from faultkeep.core.placeholders import names_in
from faultkeep.experiment.parts import Model
from faultkeep.experiment.spec import Experiment
from faultkeep.gateway.client import is_local
from faultkeep.protocols import ANY, provider_at, providers


def provider_of(model: Model, url: str) -> str:
    """Whose keys the model at `url` may be sent. A script or a local server takes any."""
    if model.provider:
        return model.provider
    if model.upstream is None or is_local(urlsplit(url).hostname or ""):
        return ANY
    return provider_at(url).name


def default_models(experiment: Experiment, owners: Mapping[str, str]) -> dict[str, str]:
    """For each provider, the model that its base-URL variables lead to, given each model's provider.

    A model that the agent is handed by placeholder comes last, as it has a way in already.
    """
    agent = experiment.agent
    command = agent.command or (agent.http and agent.http.start) or ()
    handed = {name for text in (*command, *agent.env.values()) for name in names_in(text)}
    chosen = {}
    for provider in providers().values():
        own = provider.name
        fitting = [name for name, owner in owners.items() if owner == own or (owner == ANY and not provider.on_request)]
        fitting.sort(key=lambda name: (f"models.{name}" in handed, own not in {owners[name], name.lower()}))
        if fitting:
            chosen[own] = fitting[0]
    for own, name in list(chosen.items()):
        # To name a provider that is set only on request is to ask for its variables alone.
        alone = providers()[own].on_request and experiment.all_models[name].provider is not None
        if (other := providers()[own].also_serves) and not alone:
            chosen.setdefault(other, name)
    return chosen


def sdk_variables(urls: Mapping[str, str], keyless: set[str], own_keys: Mapping[str, str]) -> dict[str, str]:
    """The variables that send each provider's SDKs to its URL, with a dummy key for the `keyless` that have none.

    That would hide one of the `own_keys` which the agent loads for itself, so it is given that one.
    """
    variables = {name: value for own, url in urls.items() for name, value in providers()[own].variables(url).items()}
    for provider in (providers()[own] for own in keyless):
        keys, files = provider.keys, map(os.path.expanduser, provider.key_files)
        if not (any(map(os.environ.get, keys)) or any(map(own_keys.get, keys[1:])) or any(map(os.path.exists, files))):
            variables |= {name: own_keys.get(name, dummy) for name, dummy in provider.dummy_keys(os.environ).items()}
    return variables
