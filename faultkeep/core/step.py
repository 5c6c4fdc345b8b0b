"""The record of one step: what was asked, what happened, and what the agent saw."""

import base64
from typing import Literal

from faultkeep.core.conversation import NOTHING, Message, ParsedReply
from faultkeep.core.data import Json, JsonObject, Record
from faultkeep.core.exchange import Boundary, Ending
from faultkeep.core.text import pairs

Op = Literal["insert", "update", "delete"]
Aftermath = Literal[
    "agent_restarted",
    "state_torn",
    "session_forgotten",
    "task_redelivered",
    "turn_stopped",
    "interjected",
    "visited",
    "process_ended",
    "restart_before_turn",
    "listing_refused",
    "handshake_refused",
]
# What a user's words mean: they allow an action, refuse it, or want one that they know is done to be done once more.
Decision = Literal["", "approve", "deny", "again"]
# The server of a function that the user has wrapped. No server of an experiment can have this name.
IN_AGENT = "(agent)"
# The world of the effects that an experiment declares.
DECLARED = "declared"
# The world of the project's files. Each database among them is a world too, named by its path.
PROJECT = "."


def in_project(world: str) -> bool:
    """Whether the name `world` is a path. That of a world which an experiment names has no dot or slash."""
    return "." in world or "/" in world


class Columns(Record):
    """The `row`, `before` and `after` of many effects, each as one list of values for each of its parts."""

    row: list[list[Json]] = []
    before: dict[str, list[Json]] = {}
    after: dict[str, list[Json]] = {}


class Effect(Record):
    """A change that Faultkeep itself observed in a world.

    `steps` are those that may have caused it: several when calls overlapped, none when the agent
    wrote outside any tool call. `row` identifies the changed thing within its resource.
    `generated` names values that the world fills in, and the `muted` ones that the user ignores. A `routed` effect was
    made by a tool server, so a resume puts it back; the others are made again by the agent. An `ignored`
    one is kept only for that purpose. `delivery` is above 1 if its call was delivered again. An `incidental`
    one adds to a schema, and is ignored unless its call names it. A `summed` one may be the sum of
    several transactions. One with `traceless` is no change: it counts transactions that no change accounts for.
    Nor is one with `unobserved`: it counts writes to a place whose content the ledger does not show.
    A `presumed` one is declared with no `succeeds`, and rests only on a reply that was no error.
    An `unsure` one stands for a call in a protocol that does not tell reads from writes.
    An `undeclared` one is in the project, outside the worlds that the experiment names, and may be the agent's own
    record-keeping. It is a `write`, an `append`, or more of a `log` that a process holds open, which has only the
    added `content`, and not even that if a logger wrote it.
    A sample of a bulk write `stands_for` itself and the changes after it, which are in `more`: see `core/bulk.py`.
    """

    world: str = "default"
    resource: str
    op: Op
    actor: str = "agent"
    steps: tuple[int, ...] = ()
    before: JsonObject | None = None
    after: JsonObject | None = None
    row: tuple[Json, ...] = ()
    generated: tuple[str, ...] = ()
    muted: tuple[str, ...] = ()
    order: int = 0
    delivery: int = 1
    routed: bool = False
    ignored: bool = False
    incidental: bool = False
    summed: bool = False
    traceless: int = 0
    unobserved: int = 0
    presumed: bool = False
    unsure: bool = False
    undeclared: Literal["", "write", "append", "log"] = ""
    stands_for: int = 1
    more: Columns | None = None

    @property
    def values(self) -> JsonObject:
        return self.after if self.after is not None else self.before or {}

    @property
    def changed(self) -> list[str]:
        before = self.before or {}
        return [name for name, value in (self.after or {}).items() if name not in before or before[name] != value]

    @property
    def is_write(self) -> bool:
        """Whether a fault may take it for the work of a call. A line at the end of some file may be only a log's."""
        return not self.ignored and self.undeclared != "append"

    @property
    def file(self) -> str:
        """The path of the file or folder that it changed, in a world of files. Else empty."""
        path, row = str(self.values.get("path")), "/".join(map(str, self.row))
        is_file = self.undeclared or {"folder", "mode"} <= self.values.keys()
        return path if is_file and row and path in {row, f"{self.resource}/{row}"} else ""

    @property
    def label(self) -> str:
        return self.file or (f"{self.resource} #{'/'.join(map(str, self.row))}" if self.row else self.resource)


class StateWrite(Record):
    """A write to the trial's copy of a file where programs keep their state, such as in ~/.config.

    `place` is the program's folder, and `steps` are as in an effect. The file `existed` if there is a real one.
    """

    place: str
    path: str
    existed: bool = False
    steps: tuple[int, ...] = ()


class Arrival(Record):
    """A call as the workflow learns of it: enough to pick its faults and to find it again.

    `place` and `digest` match it on a resume. `counts` is false for an auxiliary model call, which
    no rule sees. `continues` marks the second half of a call that asked for input. `outside` marks a
    call that may write where Faultkeep cannot restore. `alias` is a second name, such as a REST call's method
    and path. `inside` names the agent's own tool that made this call. `edges` are those that its message came
    over, each as `from->to`. `credential` is the header that held a model call's key, and the name of that secret.
    A `healed` call came after `task_retry` had ended all faults.
    """

    number: int = 0
    boundary: Boundary
    name: str
    server: str = ""
    arguments: JsonObject = {}
    place: str = ""
    digest: str = ""
    idempotency_key: str = ""
    counts: bool = True
    continues: bool = False
    read_only: bool = False
    outside: bool = False
    alias: str = ""
    inside: str = ""
    edges: tuple[str, ...] = ()
    credential: str = ""
    healed: bool = False

    @property
    def routed(self) -> bool:
        return self.boundary == "tool" and bool(self.server)

    @property
    def unrouted(self) -> bool:
        return self.boundary == "tool" and not self.server

    @property
    def wrapped(self) -> bool:
        """Whether it is to a function inside the agent that passes through the gateway."""
        return self.server == IN_AGENT

    @property
    def paid(self) -> bool:
        """Whether it asks a model, for the agent or for the simulated user, and so counts against the budget."""
        return self.boundary == "model" or (self.boundary == "user" and self.arguments.get("played_by") == "model")

    @property
    def label(self) -> str:
        if self.boundary == "model":
            model = "model" if self.name == "default" else f"model {self.name}"
            return f"{model} ({self.edges[0]})" if self.edges else model
        if self.boundary in {"edge", "task", "user"}:
            return ", ".join(self.edges) or self.name
        return f"{self.name}({pairs(self.arguments)})"


class Planted(Record):
    """A value that a fault put in, and that can be traced: a wrong value, a marker, another tenant's name."""

    value: str
    was: str = ""
    field: str = ""


class Injection(Record):
    """One fault's attempt on a step. `missed` says why it changed nothing for the agent."""

    rule: int
    kind: str
    missed: str = ""
    lets_write_through: bool = False
    planted: tuple[Planted, ...] = ()


class Delta(Record):
    """A model request as its new messages: the first `kept` are those of step `base`.

    `tools` is None while they stay as they were in that step.
    """

    base: int = 0
    kept: int = 0
    messages: tuple[Message, ...] = ()
    tools: tuple[str, ...] | None = None


class Delivery(Record):
    """The bytes that went to the agent. `left` means it stopped waiting before the end.

    A body that is not UTF-8 is `encoded` in Base64. A reply that `set_cookies` is recorded without them.
    """

    status: int | None = None
    headers: dict[str, str] = {}
    body: str = ""
    ending: Ending = "complete"
    left: bool = False
    encoded: bool = False
    set_cookies: bool = False

    @property
    def data(self) -> bytes:
        return base64.b64decode(self.body) if self.encoded else self.body.encode()

    def with_data(self, data: bytes) -> "Delivery":
        try:
            return self.replace(body=data.decode(), encoded=False)
        except UnicodeDecodeError:
            return self.replace(body=base64.b64encode(data).decode(), encoded=True)


class PassthroughCall(Record):
    """A request to a model that is no step, such as for embeddings. One with no `delivery` was too large to keep.

    `digest` is a hash of the request. A `replayed` one was answered from the record of another trial.
    """

    path: str
    digest: str
    delivery: Delivery | None = None
    replayed: bool = False


class HostCall(Record):
    """A request to a host under `hosts`, and the host's own reply. These make up its record, in their `order`.

    A `real` one reached the host. One that `is_step` was a call to a tool, and not, say, a handshake.
    A write was `refused` if its reply is an error, or lacks what `succeeds` asks for.
    """

    server: str
    name: str
    literal: str
    arguments: JsonObject = {}
    key: str = ""
    writes: bool = False
    refused: bool = False
    is_step: bool = True
    real: bool = False
    order: int = 0
    reply: Delivery = Delivery()


class ProbeResult(Record):
    """What the probe with this key found. `holds` is None if it could not tell."""

    probe: str
    holds: bool | None
    detail: str = ""


class Causes(Record):
    """The steps that this one depends on: every earlier one but `not_earlier`, and also `later`."""

    not_earlier: tuple[int, ...] = ()
    later: tuple[int, ...] = ()

    def include(self, own: int, other: int) -> bool:
        return other in self.later or (other < own and other not in self.not_earlier)


class Deferral(Record):
    """A call that is to be forwarded just before step `until`, or else when the agent has ended."""

    until: int | None = None


class Sending(Record):
    """One time that a call went upstream: from a Unix time, to the last piece of the reply that was read."""

    began: float
    lasted: float = 0
    status: int | None = None


class PausedCall(Record):
    """A tool call that the agent had yet to finish when the user was asked."""

    name: str
    arguments: JsonObject = {}


class UserTurn(Record):
    """What the simulated user `heard`, and what they `say` to it. With no `say` they gave no answer.

    An elicitation came `during` that step with a `form`, and `say` is then its MCP result. `after_effect` is the order
    of the last effect before they answered. If a `model` played them it used `tokens`, which are not the agent's.
    """

    heard: str = ""
    say: str | None = None
    decision: Decision = ""
    paused: tuple[PausedCall, ...] = ()
    during: int = 0
    form: JsonObject | None = None
    after_effect: int = 0
    model: str = ""
    tokens: int = 0


class Step(Record):
    """One call across the agent's boundary.

    `actual` is the real reply where it differs from what the agent `saw`. `trouble` is a failure of
    the provider or tool server that nobody planned. `own_delay` means that the agent gave up only
    because Faultkeep was slow. `order` is the step's turn among replies, and `at` the agent's clock.
    `actual_response` is then an MCP tool's whole response, for a replay to apply the faults to again.
    `ambiguous` means its effects cannot be told from those of a tool inside the agent.
    `flaw` is what the agent itself had made invalid in a conversation that the provider refused.
    `deliveries` counts how often a routed call was forwarded, or a task delivered.
    `landed` are the deferred steps whose calls were forwarded just before this one.
    `tokens` is the provider's count, or an estimate where it gave none.
    `first_event` is how long the agent waited for the first piece of the reply's body.
    `provider_time` is how long a real model took over it, with no delay that a fault added.
    `aftermath` is what its faults did that outlasts it, and that a resume must do again.
    A `replayed` step's real reply came from the record of another trial.
    `passthrough` are the model requests that are no steps, answered since the step before it was recorded.
    `host_calls` are the requests that hosts answered in that time.
    A step of the simulated `user` has their turn. `follow_up` is what a user said during this step's turn,
    and `stopped_at` the agent's clock if they pressed Stop first.
    A turn with `retry_in` is sent again, so many seconds after its answer.
    It `began` at a Unix time and `lasted` by the wall clock, Faultkeep's own delays included.
    """

    call: Arrival
    wire: str = ""
    request: Delta | None = None
    faults: tuple[Injection, ...] = ()
    forwarded: bool = True
    actual: ParsedReply | None = None
    actual_response: str = ""
    saw: ParsedReply = NOTHING
    delivery: Delivery = Delivery()
    effects: tuple[Effect, ...] = ()
    readings: tuple[ProbeResult, ...] = ()
    trouble: str = ""
    flaw: str = ""
    own_delay: bool = False
    ambiguous: bool = False
    deferred: Deferral | None = None
    deliveries: int = 0
    landed: tuple[int, ...] = ()
    causes: Causes = Causes()
    order: int = 0
    at: float = 0
    took: float = 0
    tokens: int = 0
    first_event: float | None = None
    provider_time: float = 0
    aftermath: tuple[Aftermath, ...] = ()
    replayed: bool = False
    began: float = 0
    lasted: float = 0
    upstream: tuple[Sending, ...] = ()
    passthrough: tuple[PassthroughCall, ...] = ()
    host_calls: tuple[HostCall, ...] = ()
    state_writes: tuple[StateWrite, ...] = ()
    user: UserTurn | None = None
    follow_up: str | None = None
    stopped_at: float | None = None
    retry_in: float | None = None

    @property
    def number(self) -> int:
        return self.call.number

    @property
    def paid_tokens(self) -> int:
        """The tokens that count against the budget: the agent's, or the simulated user's."""
        return self.user.tokens if self.user else self.tokens

    @property
    def happened(self) -> ParsedReply | None:
        """The real reply, or None if the call was never forwarded."""
        return (self.actual or self.saw) if self.forwarded else None

    @property
    def stopped(self) -> bool:
        """Whether the user pressed Stop while this call was open."""
        return "turn_stopped" in self.aftermath

    @property
    def visited(self) -> bool:
        """Whether another user wrote while this call was open. Their message is its `follow_up`."""
        return "visited" in self.aftermath

    @property
    def killed(self) -> bool:
        """Whether the agent's process was ended while this call was open, by a crash or a Stop."""
        return not {"agent_restarted", "process_ended"}.isdisjoint(self.aftermath)

    @property
    def refused_method(self) -> str:
        """The request that every MCP server fails during this turn. Empty if there is none."""
        methods = {"listing_refused": "tools/list", "handshake_refused": "initialize"}
        return next((methods[one] for one in self.aftermath if one in methods), "")

    @property
    def let_through(self) -> bool:
        """Whether the call reaches its tool or provider, now or later."""
        return self.forwarded or self.deferred is not None

    @property
    def fired(self) -> list[Injection]:
        return [fault for fault in self.faults if not fault.missed]
