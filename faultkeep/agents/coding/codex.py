"""Codex CLI."""

import json
from collections.abc import Sequence

from faultkeep.agents.coding.client import ClientOutput, ClientSetup, CodingClient, Invocation
from faultkeep.core.data import JsonObject
from faultkeep.protocols.model import error_text


class Codex(CodingClient):
    program = "codex"
    package = "@openai/codex"
    providers = ("openai",)
    credentials = ("FAULTKEEP_MODEL_KEY",)
    has_default_model = True

    def invocation(self, setup: ClientSetup) -> Invocation:
        own_sandbox = "read-only" if {*setup.tools} <= {"read"} else "workspace-write"
        settings: JsonObject = {
            "model_provider": "faultkeep",
            "model_providers.faultkeep.name": "Faultkeep",
            "model_providers.faultkeep.base_url": f"{setup.url}/v1",
            "model_providers.faultkeep.env_key": self.credentials[0],
            "model_providers.faultkeep.wire_api": "responses",
            "approval_policy": "never",
            # It reads through its shell, so a sandbox is what keeps it from writing. Its own may not start in ours.
            "features.shell_tool": bool({"read", "shell"} & {*setup.tools}),
            "sandbox_mode": "danger-full-access" if setup.sandboxed else own_sandbox,
            # A login shell would replace the PATH that it was given.
            "allow_login_shell": False,
            "features.shell_snapshot": False,
            "web_search": "disabled",
            "features.plugins": False,
            "features.daemon_auto_start": False,
            "check_for_update_on_startup": False,
            "analytics.enabled": False,
            "feedback.enabled": False,
            **({"model": setup.model} if setup.model else {}),
        }
        for name, url in setup.servers.items():
            server = {"url": url, "required": True, "default_tools_approval_mode": "approve"}
            settings |= {f"mcp_servers.{name}.{key}": value for key, value in server.items()}
        for exporter, signal in {"exporter": "logs", "trace_exporter": "traces"}.items() if setup.otlp else ():
            settings[f"otel.{exporter}.otlp-http.endpoint"] = f"{setup.otlp}/v1/{signal}"
            settings[f"otel.{exporter}.otlp-http.protocol"] = "binary"
        (folder := setup.home / ".codex").mkdir(exist_ok=True)
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
        (folder / "config.toml").write_text("".join(lines), "utf-8")
        last = ["resume", "--last", "-"] if setup.continues else ["-"]
        return Invocation(["exec", "--json", "--skip-git-repo-check"], {"CODEX_HOME": str(folder)}, last)

    def read(self, events: Sequence[JsonObject]) -> ClientOutput:
        answer = error = ""
        for event in events:
            item = event.get("item") or {}
            if event.get("type") == "item.completed" and item.get("type") == "agent_message":
                answer = item["text"]
            elif event.get("type") == "turn.failed":
                error = error_text(event)
        return ClientOutput(answer, error)
