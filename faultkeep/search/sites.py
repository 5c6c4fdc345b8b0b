"""The steps of a trial, as places to aim a fault at."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from faultkeep.core.data import JsonObject, canonical
from faultkeep.core.evidence import Evidence
from faultkeep.core.exchange import Ability, Boundary
from faultkeep.core.step import Step
from faultkeep.core.text import clipped
from faultkeep.experiment.spec import Experiment
from faultkeep.faults.plan import When
from faultkeep.verdicts.controls import offered

# `keyed` is a write with an idempotency key, and `rereads` a read after some write. The last three are of a model's
# reply: it `acts` by calling tools, `commits` if one of them writes, or else `answers`.
Trait = Literal["writes", "keyed", "reads", "rereads", "hands_over", "acts", "commits", "answers"]


@dataclass(frozen=True)
class Site:
    """A step to aim at. Steps of one `family` tend to break alike, and those of one `identity` are equal calls."""

    step: int
    boundary: Boundary
    label: str
    when: JsonObject
    family: str
    identity: str
    traits: frozenset[Trait]
    offers: frozenset[Ability]


def sites(experiment: Experiment, trial: Evidence, writers: Collection[str]) -> tuple[Site, ...]:
    """The sites of a trial, in order. `writers` are the tools that are known to write."""
    steps = [s for s in trial.steps if s.call.counts and not s.call.continues and s.call.boundary != "task"]
    # A well-known provider may be called with no `model` in the experiment, which a fault on it needs.
    steps = [step for step in steps if experiment.all_models or step.call.boundary != "model"]
    aims = [_aim(step) for step in steps]
    rules = {canonical(aim): When.model_validate(aim) for aim in aims}
    found: list[Site] = []
    seen, written = Counter[str](), False
    for step, aim in zip(steps, aims, strict=True):
        call, traits = step.call, _traits(step, writers, written=written)
        seen.update(name for name, when in rules.items() if when.names(call))
        written |= "writes" in traits
        then = ", ".join(dict.fromkeys(one.name for one in step.saw.calls)) or "answer"
        label = f"{call.label} -> {then}" if call.boundary == "model" else call.label
        found.append(
            Site(
                step=step.number,
                boundary=call.boundary,
                label=clipped(label, 100),
                when={**aim, "nth": seen[canonical(aim)]},
                family=label if call.boundary == "model" else call.name,
                identity=f"{call.name}/{call.digest}",
                traits=frozenset(traits),
                offers=offered(experiment, step),
            )
        )
    return tuple(found)


def _aim(step: Step) -> JsonObject:
    call = step.call
    name = call.edges[0] if call.boundary == "edge" and call.edges else call.name
    return {call.boundary: "*" if call.boundary == "model" else re.sub(r"[*?[]", r"[\g<0>]", name)}


def _traits(step: Step, writers: Collection[str], *, written: bool) -> set[Trait]:
    call = step.call
    traits: dict[Trait, object]
    if call.boundary == "model":
        commits = any(one.name.endswith(name) for one in step.saw.calls for name in writers)
        traits = {"acts": step.saw.calls, "commits": commits, "answers": not step.saw.calls}
    elif call.boundary == "edge":
        traits = {"hands_over": True}
    elif call.name in writers:
        traits = {"writes": True, "keyed": call.idempotency_key}
    else:
        traits = {"reads": True, "rereads": written}
    return {trait for trait, holds in traits.items() if holds}
