"""The lines that point each client at the proxy."""

import json
import shlex
from collections.abc import Mapping

from faultkeep.proxy.upstreams import Destination


def pointers(to: Destination, proxy: str) -> list[tuple[str, str]]:
    """For each client that can use `to`: its name, and a line for a POSIX shell. None changes a stored setting."""
    url = proxy + to.prefix
    if to.looks_like_mcp:
        return _to_tools("faultkeep" if to.name == "default" else to.name, f"{url}/mcp")
    if to.provider == "azure":
        return [("Azure OpenAI SDK", exported({"AZURE_OPENAI_ENDPOINT": url})), *_to_model("openai", url)]
    found = [line for one in ("openai", "anthropic") if to.provider in {one, "any"} for line in _to_model(one, url)]
    return [*found, ("if it is an MCP server", f"{url}/mcp")]


def exported(variables: Mapping[str, str]) -> str:
    return f"export {_set(variables)}"


def _set(variables: Mapping[str, str]) -> str:
    return " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())


def _to_model(provider: str, url: str) -> list[tuple[str, str]]:
    key, base = f"{provider.upper()}_API_KEY", f"{url}/v1" if provider == "openai" else url
    copilot = _set({"COPILOT_PROVIDER_TYPE": provider, "COPILOT_PROVIDER_BASE_URL": base})
    both = [
        (f"Copilot ({provider})", f'{copilot} COPILOT_PROVIDER_API_KEY="${key}" COPILOT_MODEL="$MODEL" copilot'),
        (f"OpenCode ({provider})", _opencode(provider={provider: {"options": {"baseURL": f"{url}/v1"}}})),
    ]
    if provider == "anthropic":
        variables = {"ANTHROPIC_BASE_URL": base}
        return [("Anthropic SDK", exported(variables)), ("Claude Code", f"{_set(variables)} claude"), *both]
    own = f'model_providers.faultkeep={{name="faultkeep",base_url="{base}",env_key="{key}",wire_api="responses"}}'
    codex = shlex.join(["codex", "-c", "model_provider=faultkeep", "-c", own])
    return [("OpenAI SDK", exported({"OPENAI_BASE_URL": base})), ("Codex", codex), *both]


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
