"""GitHub Copilot CLI, with a provider of the user's own."""

from collections.abc import Sequence

from faultkeep.agents.coding.client import ClientOutput, ClientSetup, CodingClient, Invocation
from faultkeep.core.data import JsonObject


class Copilot(CodingClient):
    program = "copilot"
    package = "@github/copilot"
    credentials = ("COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN")

    def invocation(self, setup: ClientSetup) -> Invocation:
        servers = {name: {"type": "http", "url": url, "tools": ["*"]} for name, url in setup.servers.items()}
        tools = setup.granted(
            {
                "read": ["view", "glob", "grep", "rg"],
                "edit": ["create", "edit", "apply_patch"],
                "shell": ["bash", "read_bash", "write_bash", "stop_bash", "list_bash"],
            }
        )
        arguments = [
            "--output-format=json",
            f"--additional-mcp-config=@{setup.write('mcp.json', {'mcpServers': servers})}",
            "--disable-builtin-mcps",
            # An empty list would mean every tool.
            f"--available-tools={','.join([*tools, *servers]) or 'none'}",
            "--allow-all-tools",
            "--no-ask-user",
            "--disable-client-telemetry",
            *(["--continue"] if setup.continues else []),
        ]
        env = {
            "COPILOT_PROVIDER_TYPE": setup.provider,
            "COPILOT_PROVIDER_BASE_URL": setup.url + ("/v1" if setup.provider == "openai" else ""),
            "COPILOT_MODEL": setup.model,
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }
        return Invocation(arguments, env)

    def read(self, events: Sequence[JsonObject]) -> ClientOutput:
        output = ClientOutput()
        for event in events:
            if event.get("type") == "assistant.message":
                output = ClientOutput(event["data"].get("content") or "")
            elif event.get("type") == "session.error":
                output = ClientOutput(output.answer, event["data"]["message"])
        return output
