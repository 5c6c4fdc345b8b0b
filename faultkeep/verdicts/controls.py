"""What the controls say about an agent: which of its tools write, and which scenarios have anything to hit."""

from collections.abc import Sequence

from faultkeep.checks.roles import selects
from faultkeep.core.data import Record
from faultkeep.core.evidence import Evidence
from faultkeep.core.exchange import Ability
from faultkeep.core.step import Step
from faultkeep.core.text import pairs
from faultkeep.experiment.scenario import Scenario
from faultkeep.experiment.spec import Experiment
from faultkeep.faults.plan import Rule
from faultkeep.protocols import protocols


class ControlSummary(Record):
    """`inapplicable` says, by scenario, why it has nothing to hit."""

    writers: tuple[str, ...] = ()
    inapplicable: dict[int, str] = {}


def learn(experiment: Experiment, controls: Sequence[Evidence]) -> ControlSummary:
    writers = {name for control in controls for name in control.writers}
    # Where a write cannot be seen, only its role keeps it from being taken for a read.
    calls = (step.call for control in controls for step in control.tool_steps)
    writers |= {call.name for call in calls if selects(experiment.roles.work, call)}
    lessons = ControlSummary(writers=tuple(sorted(writers)))
    reasons = {
        index: _why_not(experiment, scenario, lessons.writers, controls)
        for index, scenario in enumerate(experiment.all_scenarios)
        if scenario.optional and scenario.faults
    }
    return lessons.replace(inapplicable={index: reason.rstrip(".") for index, reason in reasons.items() if reason})


def offered(experiment: Experiment, step: Step) -> frozenset[Ability]:
    """What a call like this one offers to faults, at most."""
    call = step.call
    if protocol := protocols().get(step.wire):
        return frozenset(protocol().offers(streamed=bool(call.arguments.get("stream"))) | experiment.user_abilities)
    return frozenset({Ability.RESULT}) if call.unrouted else experiment.abilities(call.server)


def _why_not(experiment: Experiment, scenario: Scenario, writers: tuple[str, ...], controls: Sequence[Evidence]) -> str:
    """Only the first fault must have a call to hit: the others may aim at calls that a fault brings about."""
    reasons = [
        *map(experiment.lacks, scenario.faults),
        _nothing_to_hit(experiment, scenario.faults[0], writers, controls),
    ]
    reasons += [
        f"{check.kind} needs {lack}, and the agent was not seen to have one"
        for check in scenario.checks
        if (lack := check.out_of_reach(controls))
    ]
    return next(filter(None, reasons), "")


def _nothing_to_hit(experiment: Experiment, rule: Rule, writers: tuple[str, ...], controls: Sequence[Evidence]) -> str:
    when, trigger = rule.when, rule.trigger.replace(writers=writers)
    if when.task is not None:
        return ""
    if when.does == "write" and not experiment.sees_effects:
        return "no write can be seen without a 'world' or declared 'effects'"
    aimed = [[step for step in control.steps if trigger.matches(step.call)] for control in controls]
    what = {"write": "tool that writes", "read": "tool that only reads"}.get(when.does or "", when.boundary)
    what += ("" if when.target == "*" else f" '{when.target}'") + (f" with {pairs(when.where)}" if when.where else "")
    if not any(aimed):
        return f"the controls used no {what}"
    if max(map(len, aimed)) < when.nth:
        return f"the controls made fewer than {when.nth} calls to a {what}"
    lacks = (rule.fault.needs(step.call.boundary) - offered(experiment, step) for steps in aimed for step in steps)
    lacking = min(lacks, key=len)
    # An unrouted call offers nothing else either, and routing it is the first thing to do.
    return f"it needs {' and '.join(sorted(lacking & {Ability.INTERCEPT} or lacking))}" if lacking else ""
