"""Which model each provider's SDKs are pointed at, so that no provider gets another's key."""

import os
from collections.abc import Mapping
from urllib.parse import urlsplit

from faultkeep.core.placeholders import names_in
from faultkeep.experiment.parts import Model
from faultkeep.experiment.spec import Experiment
from faultkeep.gateway.client import is_local

PROVIDERS = ("openai", "anthropic")
_VARIABLES = {
    "openai": {"OPENAI_BASE_URL": "/v1", "OPENAI_API_BASE": "/v1"},
    "anthropic": {"ANTHROPIC_BASE_URL": "", "ANTHROPIC_API_URL": ""},
    "azure": {"AZURE_OPENAI_ENDPOINT": ""},
}
_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "azure": "AZURE_OPENAI_API_KEY"}
_AZURE_HOSTS = (".azure.com", ".azure.us", ".azure.cn", ".azure-api.net")
# SDKs refuse to start with no key, even for a model that needs none.
_DUMMY_KEY = "no-key"


def provider_of(model: Model, url: str) -> str:
    """Whose keys the model at `url` may be sent. A script or a local server takes any."""
    if model.provider:
        return model.provider
    if model.upstream is None or is_local(urlsplit(url).hostname or ""):
        return "any"
    if "anthropic" in url.partition("?")[0].lower():
        return "anthropic"
    return "azure" if (urlsplit(url).hostname or "").endswith(_AZURE_HOSTS) else "openai"


def default_models(experiment: Experiment, providers: Mapping[str, str]) -> dict[str, str]:
    """For each provider, the model that its base-URL variables lead to, given each model's provider.

    A model that the agent is handed by placeholder comes last, as it has a way in already.
    """
    agent = experiment.agent
    command = agent.command or (agent.http and agent.http.start) or ()
    handed = {name for text in (*command, *agent.env.values()) for name in names_in(text)}
    chosen = {}
    for provider in PROVIDERS:
        fitting = [name for name, own in providers.items() if own in {provider, "any"}]
        fitting.sort(key=lambda name: (f"models.{name}" in handed, provider not in {providers[name], name.lower()}))
        if fitting:
            chosen[provider] = fitting[0]
    # Only where it is asked for, since some agents turn to Azure as soon as its variable is set.
    if azure := next((name for name, own in providers.items() if own == "azure"), None):
        chosen["azure"] = azure
        # Azure's v1 API is meant for the plain OpenAI client.
        if experiment.all_models[azure].provider is None:
            chosen.setdefault("openai", azure)
    return chosen


def sdk_variables(urls: Mapping[str, str], keyless: set[str], own_keys: Mapping[str, str]) -> dict[str, str]:
    """The variables that send each provider's SDKs to its URL, with a dummy key where none is needed.

    That would hide one of the `own_keys` which the agent loads for itself, so it is given that one.
    """
    variables = {name: urls[provider] + suffix for provider in urls for name, suffix in _VARIABLES[provider].items()}
    for provider in keyless:
        if not os.environ.get(name := _KEYS[provider]):
            variables[name] = own_keys.get(name, _DUMMY_KEY)
    return variables
