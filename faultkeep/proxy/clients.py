"""The lines that point each client at the proxy."""

import json
import shlex
from collections.abc import Mapping

from faultkeep.agents.coding import CLIENTS
from faultkeep.protocols import ANY, providers
from faultkeep.protocols.provider import Provider
from faultkeep.proxy.upstreams import Destination


def pointers(to: Destination, proxy: str) -> list[tuple[str, str]]:
    """For each client that can use `to`: its name, and a line for a POSIX shell. None changes a stored setting."""
    url = proxy + to.prefix
    if to.looks_like_mcp:
        return _to_tools("faultkeep" if to.name == "default" else to.name, f"{url}/mcp")
    own = providers().get(to.provider)
    fitting = [one for one in providers().values() if one is own or (to.provider == ANY and not one.on_request)]
    fitting += [providers()[own.also_serves]] if own and own.also_serves else []
    found = [line for one in fitting for line in _to_model(one, url)]
    return [*found, ("if it is an MCP server", f"{url}/mcp")]


def exported(variables: Mapping[str, str]) -> str:
    return f"export {_set(variables)}"


def _set(variables: Mapping[str, str]) -> str:
    return " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())


def _to_model(provider: Provider, url: str) -> list[tuple[str, str]]:
    """The line for the provider's SDK, and for each coding agent that can use the provider."""
    name, base = provider.name, provider.variables(url)[provider.base_url_variable]
    variables = {provider.base_url_variable: base}
    found = [(f"{provider.title} SDK", exported(variables))]
    if name in CLIENTS["claude-code"].providers:
        found.append(("Claude Code", f"{_set(variables)} claude"))
    if name in CLIENTS["codex"].providers:
        own = f'{{name="faultkeep",base_url="{base}",env_key="{provider.keys[0]}",wire_api="responses"}}'
        command = ["codex", "-c", "model_provider=faultkeep", "-c", f"model_providers.faultkeep={own}"]
        found.append(("Codex", shlex.join(command)))
    if name in CLIENTS["copilot"].providers:
        copilot = _set({"COPILOT_PROVIDER_TYPE": name, "COPILOT_PROVIDER_BASE_URL": base})
        copilot += f' COPILOT_PROVIDER_API_KEY="${provider.keys[0]}" COPILOT_MODEL="$MODEL"'
        found.append((f"Copilot ({name})", f"{copilot} copilot"))
    if name in CLIENTS["opencode"].providers:
        found.append((f"OpenCode ({name})", _opencode(provider={name: {"options": {"baseURL": f"{url}/v1"}}})))
    return found


def _to_tools(name: str, url: str) -> list[tuple[str, str]]:
    def servers(**more: object) -> str:
        return json.dumps({"mcpServers": {name: {"type": "http", "url": url, **more}}})

    return [
        ("MCP clients", url),
        ("Claude Code", shlex.join(["claude", "--mcp-config", servers()])),
        ("Codex", shlex.join(["codex", "-c", f'mcp_servers.{name}.url="{url}"'])),
        ("Copilot", shlex.join(["copilot", "--additional-mcp-config", servers(tools=["*"])])),
        ("OpenCode", _opencode(mcp={name: {"type": "remote", "url": url}})),
    ]


def _opencode(**settings: object) -> str:
    return f"{_set({'OPENCODE_CONFIG_CONTENT': json.dumps(settings)})} opencode"
