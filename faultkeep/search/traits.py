"""What sets a step apart, and so decides which faults are tried at it."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, Protocol

from faultkeep.checks.changes import is_prose
from faultkeep.checks.mentions import fields, mentions
from faultkeep.checks.prose.failures import is_refused_by_code
from faultkeep.checks.retries import asked, carries_out, gives_a_token, is_asked_for, signature
from faultkeep.core.conversation import ToolCall
from faultkeep.core.data import JsonObject, as_text, parsed, parsed_object
from faultkeep.core.evidence import Evidence
from faultkeep.core.exchange import Boundary
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.patterns import same_tool
from faultkeep.core.step import Step
from faultkeep.protocols import protocols
from faultkeep.search.aim import counted_steps

Trait = Literal[
    "task",  # The delivery of a task that writes.
    "request",  # That is a request to a service.
    "lists",  # The first turn of an agent that lists an MCP server's tools.
    "connects",  # The first turn of an agent that opens an MCP session in it.
    "approves",  # The user's first approval.
    "writes",
    "first_write",
    "later_write",  # The first write of a later turn.
    "queued",  # The first write, where the same reply asks for another.
    "wrapped_write",  # One by a function inside the agent, where a failure is an exception.
    "keyed",  # A write with an idempotency key.
    "repeatable",  # A write whose key, like that of each before it, would be the same after a restart.
    "reads",
    "first_read",  # No tool was called before it.
    "rereads",  # A read after some write.
    "unasked",  # A read that the agent's code makes by itself, so that no model sees it fail.
    "document",  # A read of lines of text, which have no natural bound, before the user writes again.
    "counted",  # A read of a list that comes with its length, so that a missing part can be noticed.
    "polls",  # A read that is made again with the same arguments in its turn, before any write.
    "third_read",  # The third read from an MCP server, as many as a circuit breaker commonly counts.
    "paged",  # A read that asks for the page which the one before it pointed to.
    "verified",  # A write whose values the agent's code then reads back.
    "signs_in",  # It gives an access token, and another turn follows.
    "served",  # A call to a tool server.
    "mcp",  # That speaks MCP.
    "mcp_read",  # It is a read.
    "first_mcp",  # It is the first such.
    "withholds",  # The agent's code makes it by itself, and then does not run a write that its model asked for.
    "final",  # It is in the last turn.
    "hands_over",
    "compatible",  # It acts in Chat Completions, which hosts of every sort imitate.
    "opens",  # The first model call. The rest are of model calls too.
    "opens_dialogue",  # Another turn follows that.
    "acts",  # Its reply calls tools.
    "recalls",  # So did just one earlier reply in its request, and it speaks Chat Completions.
    "reopens",  # It is the first of a later turn, and acts.
    "commits",  # One of them writes.
    "announces",  # It says something before those.
    "parallel",  # There are several.
    "delegated",  # It acts while the calls of the reply before it have no result: it is a subagent's first.
    "answers",
    "closes",  # It is the last call of its turn.
    "advises",  # It calls no tool, and yet the turn goes on: a summary, a plan or a guard's verdict.
    "structured",  # That holds a JSON object.
    "spells_call",  # That names the tool that is then called, as in ReAct.
    "spells_write",  # The tool writes.
    "dictates",  # Its text goes into a later write.
    "remembered",  # It answers, and the user then writes again.
    "reasons",  # Its reply streams reasoning, which a later request may bring back.
    "reports",  # It is the first after a write.
]

_JSON_OBJECT = re.compile(r'{\s*"[^"\n]{1,80}"\s*:')


class Earlier(Protocol):
    """What is known of a step before the one in question."""

    @property
    def step(self) -> int: ...
    @property
    def boundary(self) -> Boundary: ...
    @property
    def identity(self) -> str: ...
    @property
    def traits(self) -> frozenset[Trait]: ...


def traits_of(step: Step, trial: Evidence, writers: Collection[str], earlier: Sequence[Earlier]) -> Iterator[Trait]:
    call, writes = step.call, [site for site in earlier if "writes" in site.traits]
    final = not any(one.call.boundary == "task" and one.number > step.number for one in trial.steps)
    turns = [one.number for one in trial.steps if one.call.boundary == "task" and one.number < step.number]
    turn = max(turns, default=0)
    traits: dict[Trait, object]
    if call.boundary == "model":
        last = max((site.step for site in earlier if site.boundary == "model"), default=None)
        later, text = [one.call for one in trial.steps if one.number > step.number], step.saw.text.strip()
        then = next((one for one in later if one.counts), None)
        written = (str(value) for one in later if one.name in writers for _, value in fields(one.arguments))
        advises = not step.saw.calls and step.saw.ok and then and then.boundary not in {"task", "user"}
        spelt = then.name if advises and then and then.routed and mentions(text, then.name) else ""
        traits = {
            "opens": last is None,
            "opens_dialogue": last is None and not final,
            "closes": then is None or then.boundary in {"task", "user"},
            "compatible": step.wire == "chat" and step.saw.calls,
            "acts": step.saw.calls,
            "recalls": step.wire == "chat"
            and step.saw.calls
            and sum(bool(message.calls) for message in trial.requests.get(step.number, ())) == 1,
            "reopens": step.saw.calls and last and last < turn,
            "commits": any(same_tool(one.name, name) for one in step.saw.calls for name in writers),
            "announces": step.saw.calls and is_prose(text),
            "parallel": step.saw.calls[1:],
            "delegated": step.saw.calls and last and _is_delegated(step, last, trial),
            "answers": not step.saw.calls,
            "advises": advises,
            "structured": advises and _JSON_OBJECT.search(text),
            "spells_call": spelt,
            "spells_write": spelt in writers,
            "dictates": is_prose(text) and any(text in value for value in written),
            "remembered": not (step.saw.calls or final),
            "reasons": _streams_reasoning(step),
            "reports": writes and writes[-1].step > (last or 0),
        }
    elif call.boundary == "edge":
        traits = {"hands_over": True}
    elif call.name in writers:
        steady = has_steady_key(step) and all("repeatable" in site.traits for site in writes)
        traits = {"writes": True, "first_write": not writes, "keyed": call.idempotency_key, "repeatable": steady}
        traits["later_write"] = turns[1:] and all(site.step < turn for site in writes)
        asked = _last_asked(step, trial)
        traits["queued"] = not writes and sum(any(same_tool(one.name, name) for name in writers) for one in asked) > 1
        traits |= {"wrapped_write": call.wrapped, "verified": _is_verified(step, trial, writers)}
    else:
        traits = {"reads": True, "rereads": writes, "first_read": all(site.boundary == "model" for site in earlier)}
        traits["polls"] = any(
            site.identity == signature(step)
            for site in earlier
            if site.step > max(turn, writes[-1].step if writes else 0)
        )
        traits["mcp_read"] = step.wire == "mcp"
        traits["third_read"] = step.wire == "mcp" and sum("mcp_read" in site.traits for site in earlier) == 2
        traits["unasked"] = not is_asked_for(step, trial)
        traits["counted"] = _is_counted(parsed_object(step.saw.text))
        texts = fields(parsed(step.saw.text) or step.saw.text)
        traits["document"] = not final and any("\n" in str(text).strip() for _, text in texts)
    traits |= {"served": _is_served(step), "mcp": step.wire == "mcp", "final": final}
    traits["signs_in"] = gives_a_token(step) and not final
    traits["first_mcp"] = step.wire == "mcp" and not any("mcp" in site.traits for site in earlier)
    traits["withholds"] = (traits.get("unasked") or traits.get("advises")) and _withholds(step, trial, writers)
    return (trait for trait, holds in traits.items() if holds)


def _last_asked(step: Step, trial: Evidence) -> tuple[ToolCall, ...]:
    return next((one.saw.calls for one in reversed(trial.steps) if one.number < step.number and one.saw.calls), ())


def _withholds(step: Step, trial: Evidence, writers: Collection[str]) -> bool:
    """Whether a call that was asked for goes no further than the agent, and is to a tool that may write."""
    served = [name for names in trial.closing.served.values() for name in names] if trial.closing else []
    for call in _last_asked(step, trial):
        made = [one for one in trial.tool_steps if carries_out(one, call)]
        known = made or any(same_tool(call.name, name) for name in (*writers, *served))
        if known and all(is_refused_by_code(one, trial) for one in made):
            return True
    return False


def _is_delegated(step: Step, last: int, trial: Evidence) -> bool:
    """Whether only a later request brings back the results that model step `last` asked for."""
    ids = {call.id for one in trial.steps if one.number == last for call in one.saw.calls}
    requests = ((one.number, one.request) for one in trial.steps if one.number > last and one.request)
    return next((n for n, request in requests if any(m.call_id in ids for m in request.messages)), 0) > step.number


def _streams_reasoning(step: Step) -> bool:
    protocol = protocols().get(step.wire)
    if protocol is None or step.fired or not protocol.framing.is_stream(step.delivery.data):
        return False
    pieces = map(protocol().piece, protocol.framing.split(step.delivery.data))
    return next((piece.kind for piece in pieces if piece and piece.text), "") == "reasoning"


def _is_counted(result: JsonObject) -> bool:
    longest = max((len(value) for value in result.values() if isinstance(value, list)), default=0)
    return longest > 1 and any(type(value) is int and value == longest for value in result.values())


def _is_verified(write: Step, trial: Evidence, writers: Collection[str]) -> bool:
    """Whether the agent's next call is a read of its code's own, which shows all that the write was given."""
    then = next((step for step in counted_steps(trial) if step.number > write.number), None)
    if then is None or then.call.boundary != "tool" or then.call.name in writers or is_asked_for(then, trial):
        return False
    given = [as_text(value) for _, value in fields(asked(write))]
    return bool(given) and all(mentions(then.saw.text, value) for value in given)


def _is_served(step: Step) -> bool:
    return step.call.routed and not step.call.wrapped


def has_steady_key(step: Step) -> bool:
    key = step.call.idempotency_key
    return bool(key) and without_ids_and_times(key) == key
