"""GitHub Copilot CLI, with a provider of the user's own."""

from collections.abc import Sequence

from faultkeep.agents.coding.client import CodingClient, Invocation, Said, Wiring
from faultkeep.core.data import JsonObject


class Copilot(CodingClient):
    program = "copilot"
    package = "@github/copilot"
    credentials = ("COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN")

    def invocation(self, wiring: Wiring) -> Invocation:
        servers = {name: {"type": "http", "url": url, "tools": ["*"]} for name, url in wiring.servers.items()}
        tools = wiring.granted(
            {
                "read": ["view", "glob", "grep", "rg"],
                "edit": ["create", "edit", "apply_patch"],
                "shell": ["bash", "read_bash", "write_bash", "stop_bash", "list_bash"],
            }
        )
        arguments = [
            "--output-format=json",
            f"--additional-mcp-config=@{wiring.write('mcp.json', {'mcpServers': servers})}",
            "--disable-builtin-mcps",
            # An empty list would mean every tool.
            f"--available-tools={','.join([*tools, *servers]) or 'none'}",
            "--allow-all-tools",
            "--no-ask-user",
            "--disable-client-telemetry",
            *(["--continue"] if wiring.continues else []),
        ]
        env = {
            "COPILOT_PROVIDER_TYPE": wiring.provider,
            "COPILOT_PROVIDER_BASE_URL": wiring.url + ("/v1" if wiring.provider == "openai" else ""),
            "COPILOT_MODEL": wiring.model,
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }
        return Invocation(arguments, env)

    def read(self, events: Sequence[JsonObject]) -> Said:
        said = Said()
        for event in events:
            if event.get("type") == "assistant.message":
                said = Said(event["data"].get("content") or "")
            elif event.get("type") == "session.error":
                said = Said(said.answer, event["data"]["message"])
        return said
