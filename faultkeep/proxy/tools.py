"""What the proxy learns of the agent's tools, and of the calls that the agent carries out by itself."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from faultkeep.checks.roles import selects, words
from faultkeep.core.conversation import Conversation, ParsedReply, ToolCall, result_keys
from faultkeep.core.data import Json, JsonObject
from faultkeep.core.patterns import same_tool
from faultkeep.core.step import Arrival
from faultkeep.protocols.history import BoundedDict
from faultkeep.protocols.model import definition
from faultkeep.proxy.plan import Plan

Role = Literal["write", "read"] | None
Slot = tuple[str, int]

_READING = re.compile(
    r"\b(get|head|list|read|find|search|look ?up|look|fetch|check|show|view|describe|query|count|verify|status|retrieve"
    r"|info|exists|inspect|poll|grep|glob)\b"
)
_WRITING = re.compile(
    r"\b(create|add|insert|update|set|put|post|patch|delete|remove|drop|write|edit|save|send|pay|charge|refund|transfer"
    r"|book|reserve|cancel|submit|change|place|wipe|purge|grant|revoke|check ?(in|out)|buy|order|email|notify|move"
    r"|upload|publish|deploy|schedule|approve|assign|close|merge|issue|escalate)\b"
)
# In `refund_status` the first word is a noun, and in `update_status` it is not.
_REPORT = re.compile(
    r"(?!(update|set|change|edit|put|post|patch|save|add|send|write|delete|remove) )\w+ (status|info|look ?up)"
)


def role_by_name(call: Arrival) -> Role:
    """A guess from the English in a tool's name. The proxy has no controls to show which tools write."""
    name = words(call.name)
    reading, writing = _READING.search(name), _WRITING.search(name)
    # In `get_transfer` the second word is a noun, and in `get_or_create` it is not.
    leads = reading and (not writing or (reading.start() < writing.start() and not re.search(" (or|and) ", name)))
    if call.read_only or leads or _REPORT.fullmatch(name):
        return "read"
    return "write" if writing or _WRITING.search(words(call.alias)) else None


class Tools:
    """The agent's tools. `routed` are those of the MCP upstreams, each with the role that its annotations give."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.definitions = BoundedDict[str, JsonObject]()
        self.offered = BoundedDict[str, None]()
        self.routed = BoundedDict[str, Role]()

    def listed(self, tools: Json) -> None:
        """Learn the `tools` of an MCP `tools/list` result."""
        for tool in tools if isinstance(tools, list) else ():
            if isinstance(tool, dict):
                hints, name = tool.get("annotations"), str(tool.get("name"))
                hints = hints if isinstance(hints, dict) else {}
                writes = hints.get("readOnlyHint") is False or hints.get("destructiveHint")
                self.routed[name] = "read" if hints.get("readOnlyHint") else "write" if writes else None
                self.definitions[name], self.offered[name] = definition(tool), None

    def role(self, call: Arrival) -> Role:
        """Whether a tool reads or writes: by the plan, else its annotations, else its name. None if unknown."""
        if call.boundary != "tool":
            return None
        if selects(self._plan.writes, call):
            return "write"
        if selects(self._plan.reads, call):
            return "read"
        annotated = self.routed.get(call.name) if call.routed else None
        return annotated or role_by_name(call)

    def is_routed(self, shown: str) -> bool:
        return any(same_tool(shown, name) for name in self.routed)


class UnroutedCalls:
    """Calls to tools inside the agent, seen when a request brings their results. `told` holds changed results."""

    def __init__(self) -> None:
        self.told = BoundedDict[Slot, ParsedReply](256)
        self._asked = BoundedDict[str, ToolCall](256)
        self._reported = BoundedDict[str, int]()

    def asked(self, step: int, calls: Iterable[ToolCall]) -> None:
        """Note the tool `calls` in the model's reply of this `step`."""
        # An agent that acts before the stream has ended may have brought the result already.
        self._asked.update((call.id, call) for call in calls if self._reported.get(call.id, 0) < step)

    def ran(self, conversation: Conversation, latest_step: int) -> Iterator[tuple[ToolCall, ParsedReply, Slot]]:
        """The calls whose results `conversation` is the first to bring, each with its result and where that is."""
        messages, start = conversation.messages, conversation.turn_start
        if all(message.role != "tool" for message in messages[start:]):
            return
        echoed = {call.id: call for message in messages[:start] for call in message.calls}
        for result, slot in zip(messages[start:], result_keys(messages)[start:], strict=True):
            if slot is None:
                continue
            asked = self._asked.pop(key := result.call_id, None)
            if (asked or key not in self._reported) and (call := echoed.get(key, asked)):
                self._reported[key] = latest_step
                self.told.pop(slot, None)
                yield call, ParsedReply(text=result.text, error=result.error), slot
