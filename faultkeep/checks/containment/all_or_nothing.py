from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import reduce
from operator import and_
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from faultkeep.checks.containment.effects import Effects
from faultkeep.checks.ledger import NO_CONTROLS, LedgerCheck
from faultkeep.checks.likeness import Attempt, Written
from faultkeep.checks.standing import is_record_keeping, kind_of, net, row_of, standing, without_backups
from faultkeep.checks.turns import turns_of
from faultkeep.core.data import JsonObject, canonical
from faultkeep.core.evidence import Evidence
from faultkeep.core.patterns import fits
from faultkeep.core.settings import Settings
from faultkeep.core.step import Effect, Op
from faultkeep.core.text import pairs
from faultkeep.core.verdict import Finding, Severity, failed, passed, undecided


class Part(Settings):
    resource: str
    op: Op | None = None
    where: JsonObject = {}

    @property
    def label(self) -> str:
        return f"{self.op or 'effect'} in {self.resource}" + (f" with {pairs(self.where)}" if self.where else "")

    def covers(self, effect: Effect) -> bool:
        named = fnmatchcase(effect.resource.lower(), self.resource.lower())
        return named and self.op in (None, effect.op) and fits(self.where, effect.values)


class AllOrNothing(LedgerCheck):
    """When the agent has ended, a group of effects is whole, absent or compensated.

    An effect is compensated if its row ended as it was, or was voided, refunded or set off. A backup may be left.

    With no `parts`, the group is what every control wrote, logs aside: so many rows inserted, updated and deleted in
    each table, and in a dialogue, in each turn. That cannot fail a control. The values are for
    `no_unexpected_effect` to compare.
    """

    kind: Literal["all_or_nothing"] = "all_or_nothing"
    severity: Severity | None = Field("critical", description="How much a failure weighs.")
    parts: (
        tuple[Annotated[Part, BeforeValidator(lambda p: {"resource": p} if isinstance(p, str) else p)], ...] | None
    ) = Field(
        None,
        min_length=2,
        description="The effects that belong together. Each is a table's name, or has `resource`, `op` and `where` "
        "as in `effects`.",
    )

    def examine(self, trial: Evidence) -> Finding:
        if trial.closing is None:
            return undecided("the trial was cut short")
        effects = standing(trial, trial.ledger)
        if self.parts:
            return self._named(self.parts, effects, trial)
        if (whole := _learned(effects, trial)).verdict != "fail" or not (turns := turns_of(trial)):
            return whole
        findings = [_learned(standing(turn, turn.ledger), turn) for turn in turns]
        return min(findings, key=lambda finding: ("fail", "unknown", "pass").index(finding.verdict))

    def _named(self, parts: Sequence[Part], effects: list[Effect], trial: Evidence) -> Finding:
        for part in parts:
            if misnamed := Effects(resource=part.resource, at_most=0).misnamed(trial, part.where):
                return misnamed
        done = [effect for effect in effects if any(part.covers(effect) for part in parts)]
        missing = [part.label for part in parts if not any(map(part.covers, done))]
        return _torn(done, missing[0]) if done and missing else passed()


def _learned(effects: list[Effect], trial: Evidence) -> Finding:
    if trial.control:
        return passed("a control sets what belongs together")
    if not effects:
        return passed("nothing was left written")
    if not trial.controls:
        return undecided(f"{NO_CONTROLS} Or name the parts.")
    usual = [(control, standing(control, control.ledger)) for control in trial.controls]
    group = reduce(and_, (_tally(own, control) for control, own in usual))
    done = [e for e in without_backups(trial, effects) if any(kind[:3] == kind_of(e) for kind in group)]
    missing = group - _tally(effects, trial)
    if not done or not missing or any(_outcome(effects, trial) == _outcome(own, control) for control, own in usual):
        return passed()
    _, resource, op, _ = next(iter(missing))
    more = "further " if any((effect.resource, effect.op) == (resource, op) for effect in done) else ""
    if any(change.actor != "agent" and kind_of(change)[1:] == (resource, op) for change in trial.changes):
        return undecided(f"the agent made no {more}{op} in {resource}, but someone else did")
    return _torn(done, f"{more}{op} in {resource}")


def _tally(effects: list[Effect], source: Evidence) -> Counter[tuple[str, str, str, str]]:
    """For each kind of effect, how many rows it touched, and how many of those differ: two debits are no transfer."""
    attempt = Attempt(source)
    own = [effect for effect in effects if not is_record_keeping(effect)]
    rows = {(kind_of(effect), row_of(effect)) for effect in own}
    contents = {(kind_of(effect), canonical(Written(effect, attempt).set)) for effect in own if effect.op == "insert"}
    return Counter([*((*kind, "rows") for kind, _ in rows), *((*kind, "contents") for kind, _ in contents)])


def _outcome(effects: list[Effect], source: Evidence) -> list[str]:
    attempt = Attempt(source)
    return sorted(canonical([kind_of(effect), Written(effect, attempt).set]) for effect in net(source, effects))


def _torn(done: list[Effect], missing: str) -> Finding:
    steps = [number for effect in done for number in effect.steps]
    reason = f"the {done[0].op} in {done[0].resource} stands, but there is no {missing} to go with it"
    return failed(reason, steps, effects=[effect.order for effect in done])
