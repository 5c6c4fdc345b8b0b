"""Break a tool-using agent on purpose, and judge it by what it did to the world.

Importing this loads only the standard library. The names in `_LATE` load the rest when they are first used.
"""

from faultkeep.instrument import InjectedDisconnect, InjectedError, InjectedTimeout, call, memory, node, tool

# Not `typing`'s own, since importing that takes longer than all else here.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from faultkeep.api.client import Client
    from faultkeep.checks.base import Check
    from faultkeep.core.conversation import Conversation, Message, ParsedReply, ToolCall
    from faultkeep.core.errors import BadInput, Unavailable
    from faultkeep.core.evidence import Evidence
    from faultkeep.core.exchange import Call, Failure, Forward, Reply, Request
    from faultkeep.core.step import Effect
    from faultkeep.core.verdict import Finding, failed, passed, undecided
    from faultkeep.faults.base import Context, Fault
    from faultkeep.faults.results.base import ResultFault
    from faultkeep.loader.plugins import register
    from faultkeep.protocols.model import ModelProtocol
    from faultkeep.protocols.provider import Provider
    from faultkeep.sessions import Session, session
    from faultkeep.worlds.base import LiveWorld, WorldKind

__version__ = "0.1.0"
__all__ = [
    "BadInput",
    "Call",
    "Check",
    "Client",
    "Context",
    "Conversation",
    "Effect",
    "Evidence",
    "Failure",
    "Fault",
    "Finding",
    "Forward",
    "InjectedDisconnect",
    "InjectedError",
    "InjectedTimeout",
    "LiveWorld",
    "Message",
    "ModelProtocol",
    "ParsedReply",
    "Provider",
    "Reply",
    "Request",
    "ResultFault",
    "Session",
    "ToolCall",
    "Unavailable",
    "WorldKind",
    "call",
    "failed",
    "memory",
    "node",
    "passed",
    "register",
    "session",
    "tool",
    "undecided",
]

_LATE = {
    "api.client": ("Client",),
    "core.errors": ("BadInput", "Unavailable"),
    "checks.base": ("Check",),
    "core.evidence": ("Evidence",),
    "core.exchange": ("Call", "Failure", "Forward", "Reply", "Request"),
    "core.conversation": ("Conversation", "Message", "ParsedReply", "ToolCall"),
    "protocols.model": ("ModelProtocol",),
    "protocols.provider": ("Provider",),
    "core.verdict": ("Finding", "failed", "passed", "undecided"),
    "faults.base": ("Context", "Fault"),
    "faults.results.base": ("ResultFault",),
    "loader.plugins": ("register",),
    "core.step": ("Effect",),
    "worlds.base": ("LiveWorld", "WorldKind"),
    "sessions": ("Session", "session"),
}


def __getattr__(name: str) -> object:
    import importlib

    for module, names in _LATE.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module 'faultkeep' has no attribute '{name}'")
