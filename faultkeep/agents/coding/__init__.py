"""Coding clients as agents, one to a file."""

from faultkeep.agents.coding.claude_code import ClaudeCode
from faultkeep.agents.coding.client import CodingClient
from faultkeep.agents.coding.codex import Codex
from faultkeep.agents.coding.copilot import Copilot
from faultkeep.agents.coding.opencode import OpenCode

CLIENTS: dict[str, CodingClient] = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "copilot": Copilot(),
    "opencode": OpenCode(),
}
