"""OpenCode."""

import json
from collections.abc import Sequence

from faultkeep.agents.coding.client import ClientOutput, ClientSetup, CodingClient, Invocation
from faultkeep.core.data import JsonObject

_SDKS = {"openai": "@ai-sdk/openai-compatible", "anthropic": "@ai-sdk/anthropic"}
_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE")


class OpenCode(CodingClient):
    program = "opencode"
    package = "opencode-ai"
    credentials = ("FAULTKEEP_MODEL_KEY",)

    def invocation(self, setup: ClientSetup) -> Invocation:
        tools = setup.granted({"read": ["read", "glob", "grep"], "edit": ["edit"], "shell": ["bash"]})
        options = {"baseURL": f"{setup.url}/v1", "apiKey": f"{{env:{self.credentials[0]}}}"}
        settings = {
            "provider": {"faultkeep": {"npm": _SDKS[setup.provider], "options": options, "models": {setup.model: {}}}},
            "enabled_providers": ["faultkeep"],
            "model": f"faultkeep/{setup.model}",
            "mcp": {name: {"type": "remote", "url": url, "oauth": False} for name, url in setup.servers.items()},
            "permission": {"*": "deny", **dict.fromkeys([*tools, *(f"{name}_*" for name in setup.servers)], "allow")},
            "share": "disabled",
            "snapshot": False,
            "experimental": {"openTelemetry": bool(setup.otlp)},
        }
        env = {
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
            **{f"OPENCODE_DISABLE_{name}": "1" for name in _OFF},
            "npm_config_offline": "true",
            # It exits without sending the spans that wait for their batch.
            **({"OTEL_BSP_SCHEDULE_DELAY": "1"} if setup.otlp else {}),
        }
        # With a title, it does not ask the model for one.
        session = "--continue" if setup.continues else "--title=Faultkeep"
        return Invocation(["run", "--format=json", "--pure", session], env)

    def read(self, events: Sequence[JsonObject]) -> ClientOutput:
        output = ClientOutput()
        for event in events:
            if event.get("type") == "text":
                output = ClientOutput(event["part"]["text"])
            elif event.get("type") == "error":
                error = event["error"]
                output = ClientOutput(output.answer, (error.get("data") or {}).get("message") or error["name"])
        return output
