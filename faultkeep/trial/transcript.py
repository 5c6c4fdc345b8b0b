"""The agent's conversations with its models, which show the tools that do not pass through the gateway.

A tool inside the agent shows when a request brings its result, and one that the provider runs shows in a reply. Each
becomes a step. A result whose call is nowhere to be seen is a gap in the trial's coverage.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from faultkeep.core.conversation import Conversation, HostedCall, Message, ParsedReply, ToolCall, result_keys
from faultkeep.core.data import JsonObject, shared_start
from faultkeep.core.patterns import carries, fits, same_tool
from faultkeep.core.step import Delta
from faultkeep.instrument.nodes import START
from faultkeep.protocols.history import HANDOFF, Edits
from faultkeep.protocols.model import ModelProtocol
from faultkeep.trial.calls import TrialCall

# Conversations that a new request is compared with. More than one is going on when there are sub-agents.
_THREADS = 8


AgentIdentity = tuple[tuple[str, ...], tuple[str, ...]]


class Handoffs:
    """Follows handoffs between agents. Each is known by its instructions and tools, as history may be filtered."""

    def __init__(self) -> None:
        self._edges: dict[AgentIdentity, str] = {}
        self._pending: dict[str, tuple[AgentIdentity, str]] = {}

    def note(self, conversation: Conversation, saw: ParsedReply) -> None:
        """Note the handoff in the reply that the agent `saw`. Of several, a framework takes only the first."""
        if call := next((call for call in saw.calls if call.name.startswith(HANDOFF)), None):
            self._pending[call.id] = (_identity(conversation), call.name.removeprefix(HANDOFF))

    def edges(self, conversation: Conversation) -> tuple[str, ...]:
        """The edge over which the agent that makes this request was handed its work."""
        identity = _identity(conversation)
        answered = {message.call_id for message in conversation.messages[conversation.turn_start :]}
        # With the same instructions and tools, it was an ordinary tool that has such a name, as transfer_to_savings.
        others = [call for call, (sender, _) in self._pending.items() if sender != identity]
        if others:
            sender, name = self._pending.pop(next((call for call in others if call in answered), others[0]))
            self._edges[identity] = f"{self._edges.get(sender, '').partition('->')[2] or START}->{name}"
        self._pending = {call: handoff for call, handoff in self._pending.items() if call not in answered}
        return (self._edges[identity],) if identity in self._edges else ()


def _identity(conversation: Conversation) -> AgentIdentity:
    return tuple(message.text for message in conversation.messages[:1] if message.role == "system"), conversation.tools


@dataclass(eq=False)
class _RequestedCall:
    """A tool call that a model made, and whose result has not come back. It is `stale` once its thread went on."""

    call: ToolCall
    thread: tuple[Message, ...]
    routed: bool = False
    stale: bool = False


@dataclass(frozen=True)
class UnroutedCall:
    """A call to a tool inside the agent. `slot` finds its result in requests, and is None if no fault can edit that."""

    call: ToolCall
    result: ParsedReply
    slot: tuple[str, int] | None


@dataclass
class Transcript:
    """The agent's conversations so far.

    `routed_tools` are the names known to be behind the gateway. `told` holds the results of unrouted tools that faults
    changed, which replace the real ones in every later request. `hosted` are the provider's own calls that are not
    steps yet. `background` holds the calls whose replies are still to be fetched, by the path to fetch them from.
    `unread` are the call ids of results whose calls were never seen.
    """

    routed_tools: set[str] = field(default_factory=set)
    told: dict[tuple[str, int], ParsedReply] = field(default_factory=dict)
    handoffs: Handoffs = field(default_factory=Handoffs)
    edits: Edits = field(default_factory=Edits)
    hosted: list[HostedCall] = field(default_factory=list)
    background: dict[str, TrialCall] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    _recorded_ids: set[str] = field(default_factory=set)
    _latest_stored: dict[str, str] = field(default_factory=dict)
    _functions: dict[str, str] = field(default_factory=dict)
    _asked: list[_RequestedCall] = field(default_factory=list)
    _answering: dict[TrialCall, list[_RequestedCall]] = field(default_factory=dict)
    _threads: list[tuple[int, Conversation]] = field(default_factory=list)
    _stored: dict[str, tuple[str, tuple[Message, ...]]] = field(default_factory=dict)

    def begin_reply(self, pending: TrialCall) -> None:
        """A model's reply is on its way. An agent may act on it before it ends, so it is read as it goes."""
        self._answering[pending] = []

    def end_reply(self, pending: TrialCall, saw: ParsedReply, real: ParsedReply | None) -> None:
        """Note the whole reply that the agent `saw`, and the `real` one. Keeps the conversation for later deltas."""
        self._read(pending, saw)
        del self._answering[pending]
        if (conversation := pending.conversation) is None:
            return
        self.handoffs.note(conversation, saw)
        self.edits.note_reply(conversation, real, saw)
        # A background reply that is fetched again shows the same calls.
        again = self._recorded_ids if pending.arrival.continues else ()
        self.hosted += [one for one in (real.hosted if real else ()) if one.call.id not in again]
        self._recorded_ids.update(one.call.id for one in self.hosted)
        base = pending.delta.base if pending.delta else 0
        others = [(n, c) for n, c in self._threads if n != base or len(c.messages) > (pending.delta or Delta()).kept]
        self._threads = [(pending.number, conversation), *others][:_THREADS]
        if not (saw.id and isinstance(wire := pending.call.wire, ModelProtocol) and wire.stateful):
            return
        if saw.ok and saw.interim:
            self.background.setdefault(wire.poll_path(saw), pending)
        else:
            if saw.ok:
                self.background.pop(wire.poll_path(saw), None)
            messages, previous = self._as_told(conversation.messages), self._previous(conversation)
            self._stored[saw.id] = (previous, (*messages, Message("assistant", saw.text, saw.calls)))
            if saw.ok and conversation.stored:
                self._latest_stored[conversation.stored] = saw.id
            # Requests that carry their whole history would fill memory quadratically.
            for stale in list(self._stored)[:-_THREADS] if not previous else ():
                del self._stored[stale]

    def delta(self, conversation: Conversation) -> Delta:
        """`conversation` as what it adds to one that an earlier, finished step holds."""
        base, kept, tools = 0, 0, None
        for number, earlier in self._threads:
            shared = shared_start(earlier.messages, conversation.messages)
            if shared > kept or not base:
                base, kept, tools = number, shared, earlier.tools
        changed = None if tools == conversation.tools else conversation.tools
        return Delta(base=base, kept=kept, messages=conversation.messages[kept:], tools=changed)

    def unrouted_calls(self, conversation: Conversation) -> list[UnroutedCall]:
        """The unrouted calls whose results this request is the first to bring."""
        self._catch_up()
        messages, start, found = conversation.messages, conversation.turn_start, []
        echoed: dict[str, ToolCall] = {}
        # What comes before the first call of this trial is history that the agent started with.
        begun = False
        for index, (message, slot) in enumerate(zip(messages, result_keys(messages), strict=True)):
            echoed |= {call.id: call for call in message.calls}
            if slot is None:
                continue
            recorded, shown = message.call_id in self._recorded_ids, echoed.get(message.call_id)
            begun = begun or recorded or any(asked.call.id == message.call_id for asked in self._asked)
            # An id may be used again in a later turn, and a positional one always is.
            if index < start and (recorded or not begun or slot[0] != message.call_id):
                continue
            asked = self._take(message.call_id, None if recorded else shown, conversation)
            self._recorded_ids.add(message.call_id)
            if asked is None:
                if not recorded:
                    self.unread.append(message.call_id)
                continue
            self.told.pop(slot, None)
            if not self._is_routed(asked):
                result = ParsedReply(text=message.text, error=message.error)
                editable = index >= start and message.call_id not in conversation.opaque
                found.append(UnroutedCall(shown or asked.call, result, slot if editable else None))
        for asked in self._asked:
            asked.stale |= asked.thread == _thread(conversation)
        return found

    def request_for(
        self, function: str, arguments: JsonObject, callers: Collection[str], tools: Collection[str]
    ) -> ToolCall | None:
        """The model's call that a wrapped `function` is carrying out, if any. `tools` are those that it was offered.

        A framework may give a function another name, so one that is not among the `tools` goes by its `arguments`.
        It is then only a helper if the tool's own function is among its `callers`, or is known to be another.
        """
        self._catch_up()

        def is_for_it(call: ToolCall) -> bool:
            if function in tools:
                return call.name == function
            free = call.name in arguments.values() or self._functions.get(call.name, function) == function
            return free and call.name not in callers and carries(arguments, call.name, call.values)

        def distance(asked: _RequestedCall) -> tuple[bool, ...]:
            return not same_tool(asked.call.name, function), not fits(asked.call.values, arguments), asked.routed

        fitting = [asked for asked in self._asked if not asked.stale and is_for_it(asked.call)]
        if not fitting:
            return None
        call = min(fitting, key=distance).call
        self._functions[call.name] = function
        return call

    def note_routed_call(self, name: str, arguments: object) -> bool:
        """Note a routed call. True if a tool inside the agent may be running beside it."""
        self._catch_up()
        self.routed_tools.add(name)
        waiting = [asked for asked in self._asked if not asked.stale]
        same = [asked for asked in waiting if same_tool(asked.call.name, name) and not asked.routed]
        if same:
            min(same, key=lambda asked: asked.call.values != arguments).routed = True
        return len(waiting) > 1 and bool(self.running())

    def running(self) -> list[ToolCall]:
        """The unrouted calls that the agent may be carrying out now."""
        return [asked.call for asked in self._asked if not asked.stale and not self._is_routed(asked)]

    def waiting(self) -> list[ToolCall]:
        """The calls that the model has made, and that are not known to have run. Between turns, they are paused."""
        return [asked.call for asked in self._asked if not (asked.stale or asked.routed)]

    def flaw(self, conversation: Conversation) -> str:
        """What makes `conversation` invalid as the agent has it. Empty if nothing does, or if part of it is unknown."""
        whole = self.full_conversation(conversation)
        return "" if whole.previous or (whole.stored and whole.stored not in self._latest_stored) else whole.flaw

    def as_told(self, conversation: Conversation) -> Conversation:
        """`conversation`, with the results that faults changed."""
        return replace(conversation, messages=self._as_told(conversation.messages))

    def full_conversation(self, conversation: Conversation) -> Conversation:
        """`conversation` as a provider has it: with changed results, after the stored replies that it continues."""
        messages, previous = self._as_told(conversation.messages), self._previous(conversation)
        stored = dict(self._stored) if previous else {}
        while previous in stored:
            previous, earlier = stored.pop(previous)
            messages = (*earlier, *messages)
        if len(messages) > len(conversation.messages):
            # Each request repeats the instructions, which would come between a call and its result.
            instructions = dict.fromkeys(message for message in messages if message.role == "system")
            messages = (*instructions, *(message for message in messages if message.role != "system"))
        return replace(conversation, messages=messages, previous=previous)

    def _previous(self, conversation: Conversation) -> str:
        return conversation.previous or self._latest_stored.get(conversation.stored, "")

    def _take(self, call_id: str, shown: ToolCall | None, conversation: Conversation) -> _RequestedCall | None:
        """Remove and return the call that has `call_id`. Failing that, go by the call that the request has `shown`."""
        same = [asked for asked in self._asked if asked.call.id == call_id]
        if not same and shown:
            # Some frameworks give calls ids of their own, and some write calls that no model made.
            waiting = (one for one in self._asked if one.call.name == shown.name and not one.stale)
            renamed = min(waiting, key=lambda one: one.call.values != shown.values, default=None)
            same = [renamed or _RequestedCall(shown, _thread(conversation))]
        asked = min(same, key=lambda asked: asked.stale, default=None)
        self._asked = [other for other in self._asked if other is not asked and not (other in same and other.stale)]
        return asked

    def _as_told(self, messages: tuple[Message, ...]) -> tuple[Message, ...]:
        if not self.told:
            return messages
        told = (self.told.get(key) if key else None for key in result_keys(messages))
        return tuple(replace(m, text=t.text, error=t.error) if t else m for m, t in zip(messages, told, strict=True))

    def _is_routed(self, asked: _RequestedCall) -> bool:
        # A framework may refuse a routed call's arguments by itself. No tool ran then, so there is no step.
        name = asked.call.name
        return asked.routed or (name.rpartition("__")[2] if name.startswith("mcp__") else name) in self.routed_tools

    def _catch_up(self) -> None:
        for pending in self._answering:
            if pending.caller:
                self._read(pending, pending.call.wire.outcome(pending.caller.status, b"".join(pending.caller.sent)))

    def _read(self, pending: TrialCall, saw: ParsedReply) -> None:
        known = self._answering[pending]
        for asked, call in zip(known, saw.calls, strict=False):
            asked.call = call
        new = [_RequestedCall(call, _thread(pending.conversation)) for call in saw.calls[len(known) :]]
        known += new
        self._asked += new


def _thread(conversation: Conversation | None) -> tuple[Message, ...]:
    """What tells one of the agent's conversations from another: all that came before the model's first word."""
    messages = conversation.messages if conversation else ()
    return messages[
        : next((i for i, message in enumerate(messages) if message.role in {"assistant", "tool"}), len(messages))
    ]
