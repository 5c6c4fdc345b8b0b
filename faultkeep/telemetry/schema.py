"""The telemetry schema shared by Faultkeep and agents: attribute names, ids, and spans as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Literal

from faultkeep.core.data import JsonObject
from faultkeep.payloads.runs import Submission

AGENT, CHAT, TOOL = "invoke_agent", "chat", "execute_tool"
OPERATION, PROVIDER, AGENT_NAME = "gen_ai.operation.name", "gen_ai.provider.name", "gen_ai.agent.name"
MODEL, CONVERSATION = "gen_ai.request.model", "gen_ai.conversation.id"
INPUT_TOKENS, OUTPUT_TOKENS = "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"
TOOL_NAME, CALL_ID = "gen_ai.tool.name", "gen_ai.tool.call.id"
ERROR, STATUS = "error.type", "http.response.status_code"
# What follows the operation in a span's name.
SUBJECTS = {AGENT: AGENT_NAME, CHAT: MODEL, TOOL: TOOL_NAME}
NAMESPACE, SCOPE = "resilience.agent.", "faultkeep"

Kind = Literal["internal", "server", "client", "producer", "consumer"]


def namespaced(prefix: str = "", /, **values: object) -> JsonObject:
    """Attributes under `resilience.agent.`."""
    return {".".join(filter(None, [NAMESPACE[:-1], prefix, name])): value for name, value in values.items()}


def present(attributes: JsonObject) -> JsonObject:
    return {name: value for name, value in attributes.items() if value not in (None, "", (), [])}


def span_name(attributes: JsonObject) -> str:
    operation = attributes[OPERATION]
    return f"{operation} {attributes.get(SUBJECTS.get(operation, '')) or ''}".strip()


@dataclass(frozen=True)
class Event:
    name: str
    time: float
    attributes: JsonObject


@dataclass(frozen=True)
class Span:
    """Times are Unix times. With an `error.type` it has failed, and `message` may say how.

    `service` is the resource of an agent's own span. An attribute that is None or empty is not sent.
    """

    id: int
    parent: int
    name: str
    start: float
    end: float
    attributes: JsonObject
    events: Sequence[Event] = ()
    kind: Kind = "internal"
    message: str = ""
    service: JsonObject = field(default_factory=dict)


@dataclass(frozen=True)
class Log:
    """One of the agent's log records. `severity` is OpenTelemetry's number."""

    span: int
    name: str
    time: float
    attributes: JsonObject
    severity: int
    body: str
    service: JsonObject


@dataclass(frozen=True)
class Trace:
    """A run's trace. Its ids follow from the submission, so every worker arrives at the same ones."""

    run: str
    submitted: float
    client: str

    @classmethod
    def of(cls, submission: Submission) -> "Trace":
        agent = submission.experiment.get("agent") or {}
        kind = next((kind for kind in ("http", "python") if agent.get(kind)), "command")
        return cls(submission.run, submission.submitted, agent.get("coding_agent") or kind)

    @property
    def id(self) -> int:
        return self._digest(16, "trace")

    def span(self, *place: object) -> int:
        """The id of the run's span; with a label, a trial's; and so on down."""
        return self._digest(8, "span", *place)

    def tags(self, source: Literal["faultkeep", "agent"], label: str = "") -> JsonObject:
        """What every span carries."""
        return namespaced(client=self.client, source=source, run=self.run, trial=label and f"{self.run}/{label}")

    def _digest(self, size: int, *words: object) -> int:
        return int.from_bytes(sha256(repr((self.run, float(self.submitted), *words)).encode()).digest()[:size])
