"""Running the scenarios of a plan one after another, in one live session."""

from collections import Counter
from dataclasses import dataclass

from faultkeep.core.exchange import Call
from faultkeep.core.step import Arrival, Step
from faultkeep.core.text import counted, pairs, suggestion
from faultkeep.core.verdict import CheckResult
from faultkeep.experiment.scenario import Scenario
from faultkeep.faults.base import Fault
from faultkeep.faults.plan import Trigger
from faultkeep.faults.selection import Cursor
from faultkeep.proxy.plan import Plan, why_not_judged, why_unsupported
from faultkeep.proxy.results import ProxyScenarioResult
from faultkeep.proxy.tools import Role, Tools
from faultkeep.proxy.window import StepWindow

# Among several, a scenario stops firing after this many steps, or a pause of this many seconds.
MOST_STEPS, PAUSE = 30, 30.0
# The next one begins with a new turn, or after this many steps in a row that no fault hit.
QUIET_STEPS = 8
NO_FAULTS = "no_faults"


class ScenarioRun:
    """One scenario. It is `wanted` once the agent has made a call that its first fault could hit."""

    def __init__(self, scenario: Scenario, plan: Plan, tools: Tools) -> None:
        self.scenario, self.window = scenario, StepWindow(plan.checks_of(scenario), tools)
        self.cursor, self.firings = Cursor(), Counter[int]()
        self.wanted, self.armed, self.length, self.tokens = False, True, 0, 0
        self._triggers, self._seed, self._tools = scenario.plan(), str(plan.seed), tools
        self._missed: dict[int, str] = {}
        self._checked = bool(plan.checks)

    def decide(self, arrival: Arrival, role: Role) -> tuple[int, ...]:
        return self.cursor.decide(self._plan(arrival, role), arrival, self._seed).hits

    def could_start(self, arrival: Arrival, role: Role, call: Call) -> bool:
        needs = self.scenario.faults[0].fault.needs(call.boundary)
        return needs <= call.offers and self._plan(arrival, role)[0].matches(arrival)

    def note(self, step: Step) -> None:
        missed = {fault.rule: fault.missed for fault in step.faults if fault.missed}
        self.cursor.refund(missed)
        self._missed |= missed
        self.firings.update(fault.rule for fault in step.fired)
        self.tokens += step.tokens
        self.window.add(step)

    def result(self) -> ProxyScenarioResult:
        rules, firings = self.scenario.faults, Counter[str]()
        for index, times in self.firings.items():
            firings[rules[index].fault.kind] += times
        # A pack's later faults may aim at calls that this agent has no reason to make.
        required = range(len(rules[:1] if self.scenario.optional else rules))
        unfired = [
            CheckResult(kind="fault_fired", verdict="unknown", reason=self.why_unfired(index))
            for index in required
            if not self.firings[index]
        ]
        skipped = tuple(filter(None, map(why_not_judged, self.scenario.checks)))
        nothing_judged = self.firings and not self._checked and skipped and len(skipped) == len(self.scenario.checks)
        reason = "its fault fired, but all of its run checks need a trial. Run it in an experiment, or give 'checks'"
        unjudged = [CheckResult(kind="scenario_judged", verdict="unknown", reason=reason)] if nothing_judged else []
        checks = (*self.window.results, *unfired, *unjudged)
        return ProxyScenarioResult(name=self.scenario.name, firings=firings, checks=checks, not_judged=skipped)

    def why_unfired(self, index: int) -> str:
        rule, seen = self.scenario.faults[index], self.cursor.seen.get(index, 0)
        when, needs = rule.when, rule.fault.needs(rule.when.boundary)
        if index in self._missed:
            why = self._missed[index]
        elif when.after is not None and not self.cursor.opened.get(index):
            why = f"it waits for a call to the tool '{when.after}', and saw none"
        elif seen >= when.nth and when.probability is not None:
            why = f"it was not drawn in {counted(seen - when.nth + 1, 'chance')}"
        elif 0 < seen < when.nth:
            why = f"nth is {when.nth}, and it saw {counted(seen, 'matching call')}"
        elif self.wanted and not self.firings:
            why = "the proxy was stopped before this scenario had its turn"
        else:
            why = f"no call to the {when.boundary} '{when.target}'" + (f" with {pairs(when.where)}" * bool(when.where))
            why += " came by" + (f" that is known to {when.does}" if when.does else "")
            if when.tool and not any(when.names(Arrival(boundary="tool", name=name)) for name in self._tools.offered):
                why += f". {suggestion(when.target, self._tools.offered)}" if self._tools.offered else ""
            elif not self.wanted and self.scenario.optional and needs:
                why += f". The fault needs {' and '.join(sorted(needs))}"
        return f"{rule.fault.kind} never reached the agent: {why}"

    def _plan(self, arrival: Arrival, role: Role) -> list[Trigger]:
        # A trigger takes any tool but its writers for a reader. One of unknown role must fit neither word.
        return [
            one.replace(writers=(arrival.name,))
            if one.when.does and role != "read" and (role or one.when.does == "read")
            else one
            for one in self._triggers
        ]


@dataclass(frozen=True)
class Assignment:
    """The scenario that a call belongs to, and the faults that hit it."""

    run: ScenarioRun
    faults: dict[int, Fault]


class Scheduler:
    """Picks each call's scenario. A single one lasts all session. Of several, the first that can hit a call starts."""

    def __init__(self, plan: Plan, tools: Tools) -> None:
        self.not_applicable = {
            scenario.name: why
            for scenario in plan.all_scenarios
            if (why := next(filter(None, map(why_unsupported, scenario.faults)), ""))
        }
        self._all = [ScenarioRun(one, plan, tools) for one in plan.all_scenarios if one.name not in self.not_applicable]
        self._only_one = len(self._all) == 1
        self._waiting = [one for one in self._all if one.scenario.faults]
        # What comes before the first fault is judged by the checks of the plan, and of scenarios that have no faults.
        checks = tuple(check for one in self._all if not one.scenario.faults for check in one.scenario.checks)
        self._no_faults = ScenarioRun(Scenario.model_construct(name=NO_FAULTS, checks=checks), plan, tools)
        self._current = self._all[0] if self._only_one else self._no_faults
        self._tools, self._quiet_steps, self._open_hits, self._latest = tools, QUIET_STEPS, 0, 0.0

    def assign(self, arrival: Arrival, call: Call, at: float) -> Assignment:
        """The scenario and faults for a call that came `at` so many seconds into the session."""
        role, current = self._tools.role(arrival), self._current
        paused, self._latest = at - self._latest > PAUSE, at
        eligible = [one for one in self._waiting if one.could_start(arrival, role, call)]
        for one in eligible:
            one.wanted = True
        hits: tuple[int, ...] = ()
        if not self._only_one and self._quiet_steps >= QUIET_STEPS and not self._open_hits:
            current.armed = False
            for one in eligible:
                if 0 in (drawn := one.decide(arrival, role)):
                    current, hits = one, drawn
                    self._begin(one)
                    break
                one.cursor.refund(drawn)
        elif not self._only_one and (paused or current.length >= MOST_STEPS):
            current.armed = False
        if current.armed and not hits:
            hits = current.decide(arrival, role)
        current.length += 1
        self._open_hits += bool(hits)
        return Assignment(current, {index: current.scenario.faults[index].fault for index in hits})

    def note(self, assignment: Assignment, step: Step) -> None:
        run = assignment.run
        run.note(step)
        self._open_hits -= bool(assignment.faults)
        self._quiet_steps = 0 if step.fired else self._quiet_steps + step.call.counts
        if assignment.faults and not (self._only_one or run.firings or self._open_hits):
            # It changed nothing, so it goes to the back of the line.
            self._waiting.append(run)
            run.window.close()
            self._current, self._quiet_steps = self._no_faults, QUIET_STEPS

    def end_turn(self, *, early: bool = False) -> None:
        """Close the turn in every scenario. It is `early` if the agent had no time to react."""
        self._quiet_steps = QUIET_STEPS
        for one in (self._no_faults, *self._all):
            one.window.close(early=early)

    def results(self) -> tuple[list[ProxyScenarioResult], dict[str, str]]:
        """Each scenario's outcome; and, for those of packs that had nothing to hit, why not."""
        idle = [one for one in self._all if one.scenario.optional and one.scenario.faults and not one.wanted]
        found = [one.result() for one in (self._no_faults, *self._all)]
        affected = {one.name for one in found if one.firings or one.verdict == "fail"}
        reasons = {one.scenario.name: one.why_unfired(0) for one in idle if one.scenario.name not in affected}
        return [one for one in found if one.checks and one.name not in reasons], self.not_applicable | reasons

    def _begin(self, one: ScenarioRun) -> None:
        self._waiting.remove(one)
        self._current, self._quiet_steps = one, 0
        one.armed, one.length = True, 0
