"""What the start of a trial shows about the rest of the plan."""

from collections.abc import Iterator
from dataclasses import dataclass

from faultkeep.checks.base import Check
from faultkeep.checks.ledger import ResourceCheck
from faultkeep.core.data import Record
from faultkeep.core.evidence import Evidence, TrialEnd
from faultkeep.core.exchange import Ability
from faultkeep.core.patterns import named, same_tool
from faultkeep.core.settings import Place
from faultkeep.core.step import Arrival
from faultkeep.core.text import suggestion
from faultkeep.experiment.scenario import Scenario
from faultkeep.experiment.spec import Experiment
from faultkeep.faults.plan import Rule
from faultkeep.faults.unfired import no_call


class DryRunResult(Record):
    """The agent's `first` call and its size in `tokens`; or its `closing`, if it ended without one."""

    tools: tuple[str, ...] = ()
    resources: dict[str, dict[str, tuple[str, ...]]] = {}
    first: Arrival | None = None
    tokens: int = 0
    closing: TrialEnd | None = None


@dataclass(frozen=True)
class DryRunWarning:
    """One that is not `certain` may come to nothing: an agent can get more tools, or make tables, as it goes."""

    place: Place
    text: str
    certain: bool


def warnings_for(experiment: Experiment, glimpse: DryRunResult) -> Iterator[DryRunWarning]:
    if closing := glimpse.closing:
        yield from _about_the_agent(experiment, closing)
    parts: list[tuple[Place, Experiment | Scenario]] = [((), experiment)]
    parts += [(("scenarios", index), one) for index, one in enumerate(experiment.scenarios) if not one.optional]
    for place, part in parts:
        for index, rule in enumerate(part.faults if glimpse.first else ()):
            yield from _about_a_rule((*place, "faults", index), rule, glimpse)
        for index, check in enumerate(part.checks):
            yield from _about_a_check((*place, "checks", index), check, experiment, glimpse)


def _about_the_agent(experiment: Experiment, closing: TrialEnd) -> Iterator[DryRunWarning]:
    if closing.doubts:
        yield DryRunWarning(("agent",), f"{closing.doubts[0]}.", True)
    elif closing.exit.code and not closing.limit:
        yield DryRunWarning(("agent",), f"before its first call, the agent {closing.exit.summary}", True)
    elif experiment.all_models or experiment.servers:
        aimed = any(rule.when.task is None for one in experiment.all_scenarios for rule in one.faults)
        yield DryRunWarning(("agent",), f"{no_call()}. Nothing stopped it, so its calls and writes were real.", aimed)


def _about_a_rule(place: Place, rule: Rule, glimpse: DryRunResult) -> Iterator[DryRunWarning]:
    tool, first = rule.when.tool, glimpse.first
    assert first
    known = {*glimpse.tools, *([first.name, first.alias] if first.boundary == "tool" else [])} - {""}
    if tool and known and " " not in tool and not any(named(tool, name) or same_tool(name, tool) for name in known):
        hint = suggestion(tool, known)
        if certain := hint.startswith("Did"):
            yield DryRunWarning(place, f"the agent has no tool '{tool}', so this fault can never fire. {hint}", certain)
        else:
            yield DryRunWarning(place, f"the agent had no tool '{tool}' at its first call. {hint}", certain)
    if rule.trigger.names(first) and Ability.STREAM in rule.fault.needs("model") and not first.arguments.get("stream"):
        yield DryRunWarning(
            place, f"{rule.fault.kind} needs a streamed reply, and the agent's first call asks for none.", False
        )


def _about_a_check(
    place: Place, check: Check, experiment: Experiment, glimpse: DryRunResult
) -> Iterator[DryRunWarning]:
    # Files come and go, and declared effects have no table.
    tables = all(world.takes_sql for world in experiment.all_worlds.values()) and not experiment.effects
    if tables and isinstance(check, ResourceCheck):
        columns = [*(getattr(check, "key", None) or ()), *getattr(check, "where", {})]
        if finding := check.misnamed(Evidence(closing=TrialEnd(resources=glimpse.resources)), columns):
            yield DryRunWarning(place, finding.reason, "Did you mean" in finding.reason)
