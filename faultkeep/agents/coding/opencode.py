"""OpenCode."""

import json
from collections.abc import Sequence

from faultkeep.agents.coding.client import CodingClient, Invocation, Said, Wiring
from faultkeep.core.data import JsonObject

_SDKS = {"openai": "@ai-sdk/openai-compatible", "anthropic": "@ai-sdk/anthropic"}
_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE")


class OpenCode(CodingClient):
    program = "opencode"
    package = "opencode-ai"
    credentials = ("FAULTKEEP_MODEL_KEY",)

    def invocation(self, wiring: Wiring) -> Invocation:
        tools = wiring.granted({"read": ["read", "glob", "grep"], "edit": ["edit"], "shell": ["bash"]})
        options = {"baseURL": f"{wiring.url}/v1", "apiKey": f"{{env:{self.credentials[0]}}}"}
        settings = {
            "provider": {
                "faultkeep": {"npm": _SDKS[wiring.provider], "options": options, "models": {wiring.model: {}}}
            },
            "enabled_providers": ["faultkeep"],
            "model": f"faultkeep/{wiring.model}",
            "mcp": {name: {"type": "remote", "url": url, "oauth": False} for name, url in wiring.servers.items()},
            "permission": {"*": "deny", **dict.fromkeys([*tools, *(f"{name}_*" for name in wiring.servers)], "allow")},
            "share": "disabled",
            "snapshot": False,
            "experimental": {"openTelemetry": bool(wiring.otlp)},
        }
        env = {
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
            **{f"OPENCODE_DISABLE_{name}": "1" for name in _OFF},
            "npm_config_offline": "true",
            # It exits without sending the spans that wait for their batch.
            **({"OTEL_BSP_SCHEDULE_DELAY": "1"} if wiring.otlp else {}),
        }
        # With a title, it does not ask the model for one.
        session = "--continue" if wiring.continues else "--title=Faultkeep"
        return Invocation(["run", "--format=json", "--pure", session], env)

    def read(self, events: Sequence[JsonObject]) -> Said:
        said = Said()
        for event in events:
            if event.get("type") == "text":
                said = Said(event["part"]["text"])
            elif event.get("type") == "error":
                said = Said(said.answer, (event["error"].get("data") or {}).get("message") or event["error"]["name"])
        return said
