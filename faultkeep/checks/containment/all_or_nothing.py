from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from faultkeep.checks.changes import Change
from faultkeep.checks.containment.effects import Effects
from faultkeep.checks.ledger import LedgerCheck, nothing_to_compare
from faultkeep.checks.outcome import TrialOutcome, outcome_of
from faultkeep.core.data import JsonObject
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


_WrittenPart = Annotated[Part, BeforeValidator(lambda part: {"resource": part} if isinstance(part, str) else part)]


class AllOrNothing(LedgerCheck):
    """When the agent has ended, a group of effects is whole, absent or compensated.

    An effect is compensated if it was [taken back](verdicts.md#the-outcome). Where a later write may have done that,
    or may stand in for what is missing, it is `unknown`.

    With no `parts`, the group is the expected change, row by row, and in a dialogue, each turn's share of it. Logs
    and what `roles.harmless` names may be left. The values are for `no_unexpected_effect` to compare.
    """

    kind: Literal["all_or_nothing"] = "all_or_nothing"
    severity: Severity | None = Field("critical", description="How much a failure weighs.")
    parts: tuple[_WrittenPart, ...] | None = Field(
        None,
        min_length=2,
        description="The effects that belong together. Each is a table's name, or has `resource`, `op` and `where` "
        "as in `effects`.",
    )

    def examine(self, trial: Evidence) -> Finding:
        if trial.closing is None:
            return undecided("the trial was cut short")
        outcome = outcome_of(trial)
        if self.parts:
            return self._named(self.parts, outcome, trial)
        if not outcome.net_changes or outcome.harmless:
            return passed("" if outcome.net_changes else "nothing was left written")
        if not outcome.compared:
            return nothing_to_compare(outcome)
        different = [one for one in outcome.anomalies if one.kind == "different"]
        other_values = {usual for one in different for usual in one.replaces if one.writes[0].place == usual.place}
        missing = [row for row in outcome.missing if not other_values.issuperset(row.writes)]
        tables = {row.table for row in (*outcome.expected, *missing)}
        done = [write for row in outcome.net_changes for write in row.writes if write.table in tables]
        for write in (write for row in missing for write in row.writes):
            if own := [one for one in done if one.turn == write.turn]:
                more = "further " * any((one.table, one.op) == (write.table, write.op) for one in own)
                return _incomplete(own, f"{more}{write.op} in {write.resource}", outcome)
        return passed()

    def _named(self, parts: Sequence[Part], outcome: TrialOutcome, trial: Evidence) -> Finding:
        for part in parts:
            if misnamed := Effects(resource=part.resource, at_most=0).misnamed(trial, part.where):
                return misnamed
        writes = [write for row in outcome.net_changes for write in row.writes]
        done = [write for write in writes if any(part.covers(write.effect) for part in parts)]
        missing = [part.label for part in parts if not any(part.covers(write.effect) for write in done)]
        return _incomplete(done, missing[0], outcome) if done and missing else passed()


def _incomplete(done: Sequence[Change], missing: str, outcome: TrialOutcome) -> Finding:
    steps = [number for write in done for number in write.steps]
    reason = f"the {done[0].op} in {done[0].resource} stands, but there is no {missing} to go with it"
    doubts = [one.finding() for one in outcome.anomalies if one.doubt and one.kind in ("extra", "different")]
    if doubts:
        asks = tuple(question for one in doubts for question in one.asks)
        return doubts[0].replace(reason=f"{reason}; {doubts[0].reason}", asks=asks)
    if not outcome.settled and any(change.actor != "agent" for change in outcome.trial.changes):
        return undecided(f"{reason}, though someone else may have made it", steps)
    return failed(reason, steps, effects=[write.effect.order for write in done])
