"""The steps of a trial as places to aim a fault at."""

from bisect import bisect
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from faultkeep.checks.mentions import fields, last_name
from faultkeep.checks.retries import asked, signature, turns_of
from faultkeep.core.data import Json, JsonObject, as_text, parsed_object
from faultkeep.core.evidence import Evidence
from faultkeep.core.exchange import Ability, Boundary
from faultkeep.core.step import Step
from faultkeep.core.text import clipped
from faultkeep.experiment.spec import Experiment
from faultkeep.faults.results.partial_result import is_paging_key
from faultkeep.search.aim import Aimer, counted_steps
from faultkeep.search.conflicts import conflict
from faultkeep.search.signs import request_sizes
from faultkeep.search.traits import Trait, traits_of
from faultkeep.verdicts.controls import offered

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
    Its `when` has `counted` those earlier steps. A model call has the `model` that was asked.
    A tool call has the step of the reply that asked for it among others as its `batch`.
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
    model: str = ""
    batch: int = 0

    @property
    def is_routed(self) -> bool:
        return self.boundary == "tool" and Ability.INTERCEPT in self.offers

    @property
    def role(self) -> Hashable:
        """What sets it apart from an ordinary call, so that other code meets its faults."""
        return self.traits & _ROLES and (self.traits & _ROLES, self.family)


def sites(
    experiment: Experiment, trial: Evidence, writers: Collection[str], peers: Sequence[Evidence] = ()
) -> tuple[Site, ...]:
    """The sites of a trial, in order. `writers` are the tools known to write, and `peers` the controls that agree."""
    aimer, sizes, found = Aimer(trial, peers), request_sizes(trial), list[Site]()
    turns = [step.number for step in trial.steps if step.call.boundary == "task"]
    # An agent that waits for a held reply must still end well within its time.
    spare = experiment.limits.time - (trial.closing.took if trial.closing else 0)
    held = {"latency": {"delay": min(_LONGEST_HOLD, int(spare / 4))}} if spare >= 4 else {}
    for step in counted_steps(trial):
        call, values = step.call, dict[str, JsonObject](held)
        traits = frozenset(traits_of(step, trial, writers, found))
        if step.number == max(sizes, default=0):
            traits -= {"reasons"}
        if call.boundary == "model":
            then = ", ".join(dict.fromkeys(one.name for one in step.saw.calls)) or "answer"
            then = "text" if "advises" in traits else then
            family = label = f"{call.label} -> {then}"
            identity, size = f"{call.name}/{call.digest}", sizes.get(step.number, 0)
            # The window still holds the opening request where it can, and only half of what has been added to that.
            least = next(iter(sizes.values()), 0)
            # Garbling changes only words, and a verdict in JSON may have none.
            values["degraded_output:verdict"] = {"mode": "format"} if parsed_object(step.saw.text) else {}
            values["hallucinated_result"] = _what_followed(step, trial) if "spells_call" in traits else {}
            values["context_overflow:tight"] = {"tokens": size - 1} if size > least else {}
            values["context_overflow"] = {"tokens": (size + least) // 2 if size > least else size // 2}
        else:
            family, label, identity = call.name, call.label, signature(step)
            if "writes" in traits and (keys := conflict(experiment, trial, step)):
                values["state_conflict"] = keys
                _note_the_read(found, keys)
            if "reads" in traits and (keys := _cursor(step, trial)):
                values["wrong_value:cursor"], traits = keys, traits | {"paged"}
        when, counted = aimer.aim(step)
        reply = next((one for one in reversed(found) if one.boundary == "model"), None)
        site = Site(
            step=step.number,
            boundary=call.boundary,
            label=clipped(label, 100),
            when=when,
            counted=counted,
            model=f"{call.name}/{call.arguments.get('model')}" if call.boundary == "model" else "",
            batch=reply.step if reply and "parallel" in reply.traits and call.boundary != "model" else 0,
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


def _note_the_read(found: list[Site], conflict: JsonObject) -> None:
    """Have the read just before a contested write take the `conflict` too. If it was made twice, the first does."""
    routed = (index for index in reversed(range(len(found))) if found[index].is_routed)
    if reads := [*takewhile(lambda index: "reads" in found[index].traits, routed)]:
        last = found[reads[0]]
        index = min(at for at in reads if (found[at].identity, found[at].turn) == (last.identity, last.turn))
        found[index] = replace(found[index], values={**found[index].values, "state_conflict:after": conflict})


def _what_followed(action: Step, trial: Evidence) -> JsonObject:
    """The result that the model was given for an `action` in its text, and its last reply in that turn."""
    rest = takewhile(lambda one: one.call.boundary != "task", (s for s in trial.steps if s.number > action.number))
    later = [step for step in rest if trial.requests.get(step.number)]
    return {"text": f"{trial.requests[later[0].number][-1].text}\n{later[-1].saw.text}"} if later else {}


def _cursor(read: Step, trial: Evidence) -> JsonObject:
    """The field and value that would make a page point to itself, if `read` asks for one with the last one's cursor."""
    before = [step for step in trial.tool_steps if step.call.name == read.call.name and step.number < read.number]
    if not before:
        return {}
    new = {as_text(one) for _, one in fields(asked(read))} - {as_text(one) for _, one in fields(asked(before[-1]))}
    pointers = ((last_name(path), value) for path, value in fields(before[-1].saw.text) if as_text(value) in new)
    return next(({"field": name, "value": value} for name, value in pointers if is_paging_key(name)), {})


def _turns(experiment: Experiment, trial: Evidence) -> Iterator[Site]:
    """The user's turns that are worth a fault: the first, and the first approval."""

    def site(step: int, label: str, *traits: Trait, **when: Json) -> Site:
        return Site(
            step, "task", label, {"task": True, **when}, label, "", frozenset(traits), experiment.abilities(None)
        )

    first: dict[Trait, object] = {"task": trial.ledger, "lists": trial.closing and trial.closing.served}
    first["request"] = trial.ledger and experiment.agent.http
    opening = next(iter(turns_of(trial)), trial.steps)
    first["connects"] = trial.closing and trial.closing.greeted and any(step.wire == "mcp" for step in opening)
    if traits := [trait for trait, holds in first.items() if holds]:
        yield site(0, "the task", *traits)
    turns = (step for step in trial.steps if step.call.boundary == "task")
    if approval := next((step for step in turns if step.call.arguments.get("approves")), None):
        yield site(approval.number, "the approval", "approves", where={"approves": True})
