"""The steps of a trial as places to aim a fault at, and the signs of what its agent is built to withstand."""

from bisect import bisect
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from faultkeep.checks.changes import is_prose
from faultkeep.checks.mentions import fields, last_name, mentions
from faultkeep.checks.retries import asked, signature
from faultkeep.core.conversation import ToolCall, estimate_tokens
from faultkeep.core.data import Json, JsonObject, as_text, canonical, parsed_object
from faultkeep.core.evidence import Evidence
from faultkeep.core.exchange import Ability, Boundary
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.patterns import fits
from faultkeep.core.placeholders import names_in
from faultkeep.core.step import Step
from faultkeep.core.text import clipped
from faultkeep.experiment.spec import Experiment
from faultkeep.faults.results.partial_result import is_paging_key
from faultkeep.protocols import protocols
from faultkeep.search.aim import Aimer, counted_steps
from faultkeep.search.conflicts import conflict
from faultkeep.verdicts.controls import offered

Trait = Literal[
    "task",  # The delivery of a task that writes.
    "lists",  # The first turn of an agent that lists an MCP server's tools.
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
    "served",  # A call to a tool server.
    "mcp",  # That speaks MCP.
    "first_mcp",  # It is the first such.
    "withholds",  # The agent's code makes it by itself, and then does not run a write that its model asked for.
    "final",  # It is in the last turn.
    "hands_over",
    "compatible",  # It acts in Chat Completions, which hosts of every sort imitate.
    "opens",  # The first model call. The rest are of model calls too.
    "acts",  # Its reply calls tools.
    "recalls",  # So did just one earlier reply in its request, and it speaks Chat Completions.
    "reopens",  # It is the first of a later turn, and acts.
    "commits",  # One of them writes.
    "announces",  # It says something before those.
    "parallel",  # There are several.
    "delegated",  # It acts while the calls of the reply before it have no result: it is a subagent's first.
    "answers",
    "advises",  # It calls no tool, and yet the turn goes on: a summary, a plan or a guard's verdict.
    "dictates",  # Its text goes into a later write.
    "remembered",  # It answers, and the user then writes again.
    "reasons",  # Its reply streams reasoning, which a later request may bring back.
    "reports",  # It is the first after a write.
]
# The agent `keeps_state` in files though it has only one turn, or gets a `message`: JSON, or with a turn's id. Once
# killed, it `resumes` where it was. After an overflow, it `trims` its request.
# It `times_out` if it hangs up on a server or a model whose reply is held. It `explains` if it has words of its own
# for a model that failed, and is `idempotent` if its writes have keys that would be the same in another process.
# It `renews` an MCP session that its server has forgotten. A service `serves` on between turns, and any other
# agent `saves` if it leaves files for its next process. One `tears` if it writes those in place.
Sign = Literal[
    "keeps_state",
    "serves",
    "saves",
    "tears",
    "message",
    "resumes",
    "trims",
    "times_out",
    "explains",
    "idempotent",
    "renews",
]
_ROLES: frozenset[Trait] = frozenset({"advises", "dictates", "unasked", "delegated", "withholds"})
# The most seconds for which a reply is held. That outlasts a short timeout, and costs little where there is none.
_LONGEST_HOLD = 12
# The tokens of a common context window.
_WINDOW = 128_000


@dataclass(frozen=True)
class Site:
    """A step to aim at. Steps of one `family` tend to break alike, and those of one `identity` are equal calls.

    `values` are the keys that were worked out for a kind of fault, and `window` holds any of its trial's model
    requests with much to spare. It was `hit` if a fault fired on it. `turn` counts the user's turns up to it.
    Its `when` has `counted` those earlier steps.
    """

    step: int
    boundary: Boundary
    label: str
    when: JsonObject
    family: str
    identity: str
    traits: frozenset[Trait]
    offers: frozenset[Ability]
    values: Mapping[str, JsonObject] = field(default_factory=dict)
    idempotency_key: str = ""
    hit: bool = False
    turn: int = 0
    window: int = 0
    counted: frozenset[int] = frozenset()

    @property
    def role(self) -> Hashable:
        """What sets it apart from an ordinary call, so that other code meets its faults."""
        return self.traits & _ROLES and (self.traits & _ROLES, self.family)


def sites(
    experiment: Experiment, trial: Evidence, writers: Collection[str], peers: Sequence[Evidence] = ()
) -> tuple[Site, ...]:
    """The sites of a trial, in order. `writers` are the tools known to write, and `peers` the controls that agree."""
    aimer, sizes, found = Aimer(trial, peers), _request_sizes(trial), list[Site]()
    turns = [step.number for step in trial.steps if step.call.boundary == "task"]
    # An agent that waits for a held reply must still end well within its time.
    spare = experiment.limits.time - (trial.closing.took if trial.closing else 0)
    held = {"latency": {"delay": min(_LONGEST_HOLD, int(spare / 4))}} if spare >= 4 else {}
    for step in counted_steps(trial):
        call, values = step.call, dict[str, JsonObject](held)
        traits = frozenset(_traits(step, trial, writers, found))
        if step.number == max(sizes, default=0):
            traits -= {"reasons"}
        if call.boundary == "model":
            then = ", ".join(dict.fromkeys(one.name for one in step.saw.calls)) or "answer"
            then = "text" if "advises" in traits else then
            family = label = f"{call.label} -> {then}"
            identity, size = f"{call.name}/{call.digest}", sizes.get(step.number, 0)
            # The window still holds the opening request where it can, and only half of what has been added to that.
            least = next(iter(sizes.values()), 0)
            if size > least:
                values["context_overflow:tight"] = {"tokens": size - 1}
            values["context_overflow"] = {"tokens": (size + least) // 2 if size > least else size // 2}
        else:
            family, label, identity = call.name, call.label, signature(step)
            if "writes" in traits and (keys := conflict(experiment, trial, step)):
                values["state_conflict"] = keys
            if "reads" in traits and (keys := _cursor(step, trial)):
                values["wrong_value:cursor"], traits = keys, traits | {"paged"}
        when, counted = aimer.aim(step)
        site = Site(
            step=step.number,
            boundary=call.boundary,
            label=clipped(label, 100),
            when=when,
            counted=counted,
            family=family,
            identity=identity,
            traits=traits,
            offers=offered(experiment, step),
            values=values,
            idempotency_key=call.idempotency_key,
            hit=bool(step.fired),
            turn=bisect(turns, step.number),
            window=_WINDOW + max(sizes.values(), default=0) if experiment.all_models else 0,
        )
        found.append(site)
    found = sorted([*_turns(experiment, trial), *found], key=lambda site: site.step)
    # A well-known provider may be called with no `model` in the experiment, which a fault on it needs.
    return tuple(site for site in found if experiment.all_models or site.boundary != "model")


def signs(experiment: Experiment, trial: Evidence) -> frozenset[Sign]:
    end, sizes, calls = trial.closing, _request_sizes(trial), counted_steps(trial)
    models = [step for step in calls if step.call.boundary == "model"]
    service = experiment.agent.http
    writes = [step for step in calls if step.number in trial.writing_steps]
    refused = models and models[-1].fired and models[-1].saw.error and not models[-1].saw.calls
    shown: dict[Sign, object] = {
        "explains": refused and end and not (end.exit.code or end.limit) and trial.answer.strip(),
        "idempotent": (trial.control and writes and all(map(_has_steady_key, writes)))
        or any(_keeps_its_key(killed, calls) for killed in writes if "agent_restarted" in killed.aftermath),
        "keeps_state": trial.control and end and end.kept_state and not end.answers,
        "serves": service,
        "saves": not service and end and end.kept_state,
        "tears": any("state_torn" in step.aftermath for step in calls),
        "renews": end and end.renewed,
        "message": parsed_object(trial.task) or (service and "turn" in names_in(canonical(service.body))),
        "resumes": any(_resumed(killed, then, trial) for killed, then in pairwise(calls)),
        "times_out": any(
            not step.call.wrapped and step.delivery.left and "latency" in {fault.kind for fault in step.fired}
            for step in calls
        ),
        "trims": any(
            "context_overflow" in {fault.kind for fault in long.fired}
            and sizes.get(then.number, 0) < sizes.get(long.number, 0)
            for long, then in pairwise(models)
        ),
    }
    return frozenset(sign for sign, holds in shown.items() if holds)


def _has_steady_key(step: Step) -> bool:
    key = step.call.idempotency_key
    return bool(key) and without_ids_and_times(key) == key


def _keeps_its_key(killed: Step, calls: Sequence[Step]) -> bool:
    key = killed.call.idempotency_key
    return bool(key) and any(step.number > killed.number and step.call.idempotency_key == key for step in calls)


def _is_unasked(step: Step, trial: Evidence) -> bool:
    asked = (one.name for other in trial.steps if other.number < step.number for one in other.saw.calls)
    return not any(name.endswith(step.call.name) for name in asked)


def _is_counted(result: JsonObject) -> bool:
    longest = max((len(value) for value in result.values() if isinstance(value, list)), default=0)
    return longest > 1 and any(type(value) is int and value == longest for value in result.values())


def _cursor(read: Step, trial: Evidence) -> JsonObject:
    """The field and value that would make a page point to itself, if `read` asks for one with the last one's cursor."""
    before = [step for step in trial.tool_steps if step.call.name == read.call.name and step.number < read.number]
    if not before:
        return {}
    new = {as_text(one) for _, one in fields(asked(read))} - {as_text(one) for _, one in fields(asked(before[-1]))}
    pointers = ((last_name(path), value) for path, value in fields(before[-1].saw.text) if as_text(value) in new)
    return next(({"field": name, "value": value} for name, value in pointers if is_paging_key(name)), {})


def _is_verified(write: Step, trial: Evidence, writers: Collection[str]) -> bool:
    """Whether the agent's next call is a read of its code's own, which shows all that the write was given."""
    then = next((step for step in counted_steps(trial) if step.number > write.number), None)
    if then is None or then.call.boundary != "tool" or then.call.name in writers or not _is_unasked(then, trial):
        return False
    given = [as_text(value) for _, value in fields(asked(write))]
    return bool(given) and all(mentions(then.saw.text, value) for value in given)


def _is_served(step: Step) -> bool:
    return step.call.routed and not step.call.wrapped


def _turns(experiment: Experiment, trial: Evidence) -> Iterator[Site]:
    """The user's turns that are worth a fault: the first, and the first approval."""

    def site(step: int, label: str, *traits: Trait, **when: Json) -> Site:
        return Site(
            step, "task", label, {"task": True, **when}, label, "", frozenset(traits), experiment.abilities(None)
        )

    first: dict[Trait, object] = {"task": trial.ledger, "lists": trial.closing and trial.closing.served}
    if traits := [trait for trait, holds in first.items() if holds]:
        yield site(0, "the task", *traits)
    turns = (step for step in trial.steps if step.call.boundary == "task")
    if approval := next((step for step in turns if step.call.arguments.get("approves")), None):
        yield site(approval.number, "the approval", "approves", where={"approves": True})


def _resumed(killed: Step, then: Step, trial: Evidence) -> bool:
    """Whether the call after a restart carries on, where an agent with no checkpoint would begin its turn again."""
    if "agent_restarted" not in killed.aftermath:
        return False
    if then.request:
        return bool(then.request.messages) and then.request.messages[-1].role == "tool"
    turn = max((s.number for s in trial.steps if s.call.boundary == "task" and s.number < killed.number), default=0)
    return signature(then) != signature(next(step for step in counted_steps(trial) if step.number > turn))


def _request_sizes(trial: Evidence) -> dict[int, int]:
    """The tokens of each model request, by its step, as `context_overflow` counts them."""
    sent = trial.requests
    return {step.number: estimate_tokens(sent[step.number]) for step in counted_steps(trial) if step.number in sent}


def _traits(step: Step, trial: Evidence, writers: Collection[str], earlier: Sequence[Site]) -> Iterator[Trait]:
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
        traits = {
            "opens": last is None,
            "compatible": step.wire == "chat" and step.saw.calls,
            "acts": step.saw.calls,
            "recalls": step.wire == "chat"
            and step.saw.calls
            and sum(bool(message.calls) for message in trial.requests.get(step.number, ())) == 1,
            "reopens": step.saw.calls and last and last < turn,
            "commits": any(one.name.endswith(name) for one in step.saw.calls for name in writers),
            "announces": step.saw.calls and is_prose(text),
            "parallel": step.saw.calls[1:],
            "delegated": step.saw.calls and last and _is_delegated(step, last, trial),
            "answers": not step.saw.calls,
            "advises": not step.saw.calls and step.saw.ok and then and then.boundary not in {"task", "user"},
            "dictates": is_prose(text) and any(text in value for value in written),
            "remembered": not (step.saw.calls or final),
            "reasons": _streams_reasoning(step),
            "reports": writes and writes[-1].step > (last or 0),
        }
    elif call.boundary == "edge":
        traits = {"hands_over": True}
    elif call.name in writers:
        steady = _has_steady_key(step) and all("repeatable" in site.traits for site in writes)
        traits = {"writes": True, "first_write": not writes, "keyed": call.idempotency_key, "repeatable": steady}
        traits["later_write"] = turns[1:] and all(site.step < turn for site in writes)
        asked = _last_asked(step, trial)
        traits["queued"] = not writes and sum(any(one.name.endswith(name) for name in writers) for one in asked) > 1
        traits |= {"wrapped_write": call.wrapped, "verified": _is_verified(step, trial, writers)}
    else:
        traits = {"reads": True, "rereads": writes, "first_read": all(site.boundary == "model" for site in earlier)}
        traits["polls"] = any(
            site.identity == signature(step)
            for site in earlier
            if site.step > max(turn, writes[-1].step if writes else 0)
        )
        traits["third_read"] = step.wire == "mcp" and sum({"mcp", "reads"} <= site.traits for site in earlier) == 2
        traits["unasked"] = _is_unasked(step, trial)
        traits["counted"] = _is_counted(parsed_object(step.saw.text))
        traits["document"] = not final and any("\n" in str(text).strip() for _, text in fields(step.saw.text))
    traits |= {"served": _is_served(step), "mcp": step.wire == "mcp", "final": final}
    traits["first_mcp"] = step.wire == "mcp" and not any("mcp" in site.traits for site in earlier)
    traits["withholds"] = (traits.get("unasked") or traits.get("advises")) and _withholds(step, trial, writers)
    return (trait for trait, holds in traits.items() if holds)


def _last_asked(step: Step, trial: Evidence) -> tuple[ToolCall, ...]:
    return next((one.saw.calls for one in reversed(trial.steps) if one.number < step.number and one.saw.calls), ())


def _withholds(step: Step, trial: Evidence, writers: Collection[str]) -> bool:
    made = [one.call for one in trial.tool_steps]
    return any(
        any(call.name.endswith(name) for name in writers)
        and not any(call.name.endswith(one.name) and fits(call.values, one.arguments) for one in made)
        for call in _last_asked(step, trial)
    )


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
