"""Claude Code."""

from collections.abc import Sequence

from faultkeep.agents.coding.client import ClientOutput, ClientSetup, CodingClient, Invocation
from faultkeep.core.data import JsonObject


class ClaudeCode(CodingClient):
    program = "claude"
    package = "@anthropic-ai/claude-code"
    providers = ("anthropic",)
    credentials = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
    has_default_model = True

    def invocation(self, setup: ClientSetup) -> Invocation:
        servers = {name: {"type": "http", "url": url} for name, url in setup.servers.items()}
        tools = setup.granted({"read": ["Read", "Glob", "Grep"], "edit": ["Edit", "Write"], "shell": ["Bash"]})
        # Reading needs no permission inside the folder, and a bare rule would reach outside it.
        allowed = setup.granted({"read": [], "edit": ["Edit(./**)"], "shell": ["Bash"]})
        # A repository's own settings outrank the environment, and could send it past the gateway.
        settings = {"env": {"ANTHROPIC_BASE_URL": setup.url}}
        arguments = [
            "--print",
            "--output-format=stream-json",
            "--verbose",
            f"--settings={setup.write('settings.json', settings)}",
            f"--mcp-config={setup.write('mcp.json', {'mcpServers': servers})}",
            "--strict-mcp-config",
            "--permission-mode=dontAsk",
            f"--tools={','.join(tools)}",
            f"--allowedTools={','.join([*allowed, *(f'mcp__{name}' for name in servers)])}",
            *([f"--model={setup.model}"] if setup.model else []),
            *(["--continue"] if setup.continues else []),
        ]
        env = {
            "ANTHROPIC_BASE_URL": setup.url,
            "CLAUDE_CODE_TMPDIR": str(setup.home / "tmp"),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        if setup.otlp:
            env |= {"CLAUDE_CODE_ENABLE_TELEMETRY": "1", "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1"}
        return Invocation(arguments, env)

    def read(self, events: Sequence[JsonObject]) -> ClientOutput:
        result = next((event for event in reversed(events) if event.get("type") == "result"), {})
        text = str(result.get("result") or "")
        # Its `subtype` says success even after an error of the provider's.
        return ClientOutput(error=text or str(result.get("subtype"))) if result.get("is_error") else ClientOutput(text)
