"""Each protocol, to and from one neutral conversation."""

from faultkeep.protocols.chat import Chat
from faultkeep.protocols.messages import Messages
from faultkeep.protocols.model import ModelWire
from faultkeep.protocols.responses import Responses

MODEL_WIRES: tuple[ModelWire, ...] = (Chat(), Responses(), Messages())

# Provider endpoints that hold no turn of the conversation, and so hide no step.
_ASIDE = {
    "audio",
    "count_tokens",
    "embeddings",
    "event_logging",
    "files",
    "images",
    "input_tokens",
    "moderations",
    "rerank",
    "tokenize",
    "traces",
    "uploads",
    "vector_stores",
}


def model_wire(path: str) -> ModelWire | None:
    """The protocol that a POST to `path` speaks, if it is one that we read."""
    endpoint = path.partition("?")[0].rstrip("/")
    return next((wire for wire in MODEL_WIRES if endpoint.endswith(wire.endpoint)), None)


def is_aside(path: str) -> bool:
    return not _ASIDE.isdisjoint(path.partition("?")[0].split("/"))
