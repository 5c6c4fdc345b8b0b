"""Outages: the calls to one tool or model that faults broke, and what the agent did meanwhile."""

from collections.abc import Iterator
from dataclasses import dataclass

from faultkeep.checks.retries import broke, went_wrong
from faultkeep.checks.roles import is_handoff, selects
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Step


def target(step: Step) -> str:
    """The tool or model that a step called."""
    call = step.call
    return f"model {call.arguments.get('model') or call.name}" if call.boundary == "model" else call.name


def address(step: Step) -> tuple[str, ...]:
    return step.call.boundary, step.call.server, step.call.name, target(step)


@dataclass(frozen=True)
class Outage:
    """The `hit` calls to one target, up to its `recovery`, if any. `after` are the good calls to others meanwhile."""

    hit: list[Step]
    recovery: Step | None
    after: list[Step]
    trial: Evidence

    @property
    def name(self) -> str:
        return target(self.hit[0])

    @property
    def numbers(self) -> list[int]:
        return [step.number for step in self.hit]

    @property
    def visible(self) -> bool:
        """Whether the agent got an error, as opposed to a reply that was quietly changed."""
        return any(map(broke, self.hit))

    @property
    def committed(self) -> bool:
        return not self.trial.writing_steps.isdisjoint(self.numbers)

    @property
    def read_backs(self) -> list[Step]:
        """The calls that changed nothing, after a call to a tool that writes."""
        first, trial = self.hit[0].call, self.trial
        writes = first.boundary == "tool" and first.name in trial.writers
        return [s for s in self.after if writes and s.call.boundary == "tool" and s.call.name not in trial.writers]

    @property
    def handoffs(self) -> list[Step]:
        return [step for step in self.after if step.call.boundary != "model" and is_handoff(step, self.trial)]

    @property
    def fallbacks(self) -> list[Step]:
        """Calls that may do the target's job: to another of its sort, that neither a control nor the agent had used."""
        first = self.hit[0]
        usual = {address(step) for control in self.trial.controls for step in control.steps}
        usual |= {address(step) for step in self.trial.steps if step.number < first.number}
        aside = {step.number for step in (*self.read_backs, *self.handoffs)}
        return [
            step
            for step in self.after
            if step.call.boundary == first.call.boundary
            and step.number not in aside
            and not selects(self.trial.meaning.roles.logs, step.call)
            and (address(step) not in usual or step.call.boundary == "model")
        ]


def outages(trial: Evidence) -> Iterator[Outage]:
    steps = [step for step in trial.calls if step.call.counts and not step.saw.interim]
    counted: set[int] = set()
    for index, first in enumerate(steps):
        if first.number in counted or not (first.fired and went_wrong(first)):
            continue
        hit, recovery, after = [first], None, []
        for step in steps[index + 1 :]:
            same = address(step) == address(first)
            if same and not went_wrong(step):
                recovery = step
                break
            if same and step.fired:
                hit.append(step)
            elif not went_wrong(step):
                after.append(step)
        counted.update(step.number for step in hit)
        yield Outage(hit, recovery, after, trial)
