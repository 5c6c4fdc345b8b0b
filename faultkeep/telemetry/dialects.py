"""Each coding client's span and attribute names, and the attributes that are safe metadata."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256

from faultkeep.telemetry import schema
from faultkeep.telemetry.schema import AGENT, CHAT, TOOL, Span


@dataclass(frozen=True)
class Dialect:
    """`named` gives the operation of spans by their name, and `marked` by an attribute and its value.

    `aliases` are its own names for the schema's attributes. `noisy_events` are log events that come with every token.
    """

    service: str
    named: Mapping[str, str] = field(default_factory=dict)
    marked: Mapping[tuple[str, str], str] = field(default_factory=dict)
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    noisy_events: tuple[str, ...] = ()

    def operation(self, span: Span) -> str:
        """Empty for a span of the client's inner workings."""
        marks = (operation for (name, value), operation in self.marked.items() if span.attributes.get(name) == value)
        return self.named.get(span.name) or next(marks, "")


DIALECTS = {
    "claude-code": Dialect(
        "claude-code",
        named={"claude_code.interaction": AGENT, "claude_code.llm_request": CHAT, "claude_code.tool": TOOL},
        aliases={
            schema.CONVERSATION: ("session.id",),
            schema.MODEL: ("model",),
            schema.INPUT_TOKENS: ("input_tokens",),
            schema.OUTPUT_TOKENS: ("output_tokens",),
            schema.TOOL_NAME: ("tool_name",),
            schema.CALL_ID: ("tool_use_id",),
        },
    ),
    "codex": Dialect(
        "codex_exec",
        named={"session_task.turn": AGENT, "try_run_sampling_request": CHAT},
        marked={("codex.tool.phase", "dispatch"): TOOL},
        aliases={
            schema.CONVERSATION: ("conversation.id",),
            schema.MODEL: ("model",),
            schema.TOOL_NAME: ("tool_name",),
            schema.CALL_ID: ("call_id",),
        },
        noisy_events=("codex.sse_event",),
    ),
    "copilot": Dialect(
        "github-copilot", marked={(schema.OPERATION, operation): operation for operation in (AGENT, CHAT, TOOL)}
    ),
    "opencode": Dialect(
        "opencode",
        named={"SessionPrompt.prompt": AGENT, "ai.streamText.doStream": CHAT, "ai.toolCall": TOOL},
        aliases={
            schema.CONVERSATION: ("session.id",),
            schema.TOOL_NAME: ("ai.toolCall.name",),
            schema.CALL_ID: ("ai.toolCall.id",),
        },
    ),
}
# All that a client's span says, whichever client it is.
SHARED = {
    AGENT: (schema.CONVERSATION,),
    CHAT: (schema.CONVERSATION, schema.PROVIDER, schema.MODEL, schema.INPUT_TOKENS, schema.OUTPUT_TOKENS),
    TOOL: (schema.CONVERSATION, schema.TOOL_NAME, schema.CALL_ID),
}
# The attributes of logs, events and other agents' spans that are known to hold no prompt, argument or result.
METADATA = (
    *dict.fromkeys(name for names in SHARED.values() for name in names),
    schema.OPERATION,
    schema.AGENT_NAME,
    schema.ERROR,
    schema.STATUS,
    "gen_ai.response.id",
    "gen_ai.response.model",
    "gen_ai.response.finish_reasons",
    "gen_ai.tool.type",
    "gen_ai.usage.cache_read.input_tokens",
    "http.request.method",
    "exception.type",
    "attempt",
    "duration_ms",
    "success",
)
SERVICE = ("service.name", "service.version")


def tool_aliases(server: str, tool: str) -> list[str]:
    """What the clients' telemetry calls an MCP tool. Copilot gives only digests."""
    digests = "/".join(sha256(name.encode(errors="replace")).hexdigest() for name in (server, tool))
    return [f"mcp__{server}__{tool}", f"mcp__{server}{tool}", f"{server}_{tool}", f"{server}-{tool}", digests]
