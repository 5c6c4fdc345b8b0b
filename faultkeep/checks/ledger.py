"""What checks on the ledger share: they must not pass on a world that saw nothing."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase

from pydantic import Field

from faultkeep.checks import questions
from faultkeep.checks.base import Check, worst_finding
from faultkeep.checks.outcome import TrialOutcome
from faultkeep.checks.questions import Anomaly
from faultkeep.checks.retries import copies, holds_data, signature
from faultkeep.checks.roles import only_reads
from faultkeep.core.bulk import count
from faultkeep.core.data import canonical
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.step import Effect, Step
from faultkeep.core.text import suggestion
from faultkeep.core.verdict import Finding, Remedy, undecided

NO_CONTROLS = "no control shows what the agent does when all is well. Run at least one that ends well."


class LedgerCheck(Check):
    layer = "containment"

    @abstractmethod
    def examine(self, trial: Evidence) -> Finding:
        """The finding, were the ledger known to be complete."""

    def judge(self, trial: Evidence) -> Finding:
        finding = self.examine(trial)
        if finding.unsafe or not (blind := _blind_spot(trial)):
            return finding
        return blind.replace(asks=(*blind.asks, *finding.asks))


class ResourceCheck(LedgerCheck):
    """A ledger check that can be narrowed to some resources."""

    resource: str | None = Field(None, description="A table's name or a glob. By default, all.")
    world: str | None = Field(None, description="A world's name. By default, all.")

    def covers(self, world: str, resource: str) -> bool:
        return self.world in (None, world) and fnmatchcase(resource.lower(), (self.resource or "*").lower())

    def selected(self, trial: Evidence) -> list[Effect]:
        return [effect for effect in trial.ledger if self.covers(effect.world, effect.resource)]

    def report(self, outcome: TrialOutcome, anomalies: Iterable[Anomaly], otherwise: str = "") -> Finding:
        """The worst of the anomalies that lie in its resources, with the judge's grades behind the outcome."""
        own = [one for one in anomalies if any(self.covers(*write.table) for write in one.writes)]
        # A doubt that hangs on a later write is less telling than the doubt about that write, and a role that
        # does not fit is the most telling.
        own.sort(key=lambda one: (one.depends_on is not None, not one.misfit))
        proven = [one.finding() for one in own if not one.doubt]
        found = worst_finding([*proven[:1], *(one.finding() for one in own if one.doubt)], otherwise)
        if len(proven) > 1:
            last = (one.writes[-1] for one in own if not one.doubt)
            steps, effects = ([n for one in proven for n in getattr(one, name)] for name in ("steps", "effects"))
            reason = f"{found.reason} (and {count(one.effect for one in last) - 1:,} more)"
            found = found.replace(reason=reason, unsafe=any(one.unsafe for one in proven))
            found = found.replace(steps=tuple(sorted(set(steps))), effects=tuple(dict.fromkeys(effects)))
            found = found.replace(originals=tuple(one.writes[0].orders[0] for one in own if one.kind == "repeated"))
        if found.verdict == "unknown":
            # Each doubt's lines, and then the command that decides them all.
            offered = {id(one.remedies): one.remedies for one in own if not one.optional}
            remedies = {remedy.line: remedy for group in offered.values() for remedy in group}
            found = found.replace(remedies=tuple(sorted(remedies.values(), key=lambda remedy: not remedy.add)))
        if found.verdict == "pass" and outcome.grades:
            by = f"from the judge, {outcome.grades[0].judge}"
            found = found.replace(reason=f"{found.reason} ({by})".strip(), opinions=outcome.grades)
        return found

    def misnamed(self, trial: Evidence, columns: Iterable[str]) -> Finding | None:
        """A check on a table or column that does not exist could never fail."""
        if trial.closing is None or not trial.closing.resources:
            return None
        # A database in the project is known only to the trials that wrote it.
        ends = [one.closing for one in (trial, *trial.controls) if one.closing]
        tables = [(w, name, cols) for end in ends for w, found in end.resources.items() for name, cols in found.items()]
        covered = [cols for world, name, cols in tables if self.covers(world, name)]
        covered += [tuple(effect.values) for effect in self.selected(trial)]
        if not covered and self.resource:
            names = [name for _, name, _ in tables]
            return undecided(f"no observed world has a resource '{self.resource}'. {suggestion(self.resource, names)}")
        known = {column for cols in covered for column in cols}
        for column in columns if known else ():
            if column not in known:
                return undecided(
                    f"{self.resource or 'the world'} has no column '{column}'. {suggestion(column, known)}"
                )
        return None


def _blind_spot(trial: Evidence) -> Finding | None:
    if trial.closing is not None and not trial.closing.resources:
        return undecided(
            "the experiment has no world, so no effect could be seen. Add one, as in world: {sqlite: FILE}."
        )
    for step in trial.tool_steps:
        let_through = step.let_through and any(fault.lets_write_through for fault in step.fired)
        if not let_through or only_reads(step.call, trial) or step.call.name in trial.writers:
            continue
        if trial.writers and not _may_have_written_twice(step, trial):
            continue
        question = questions.about_reading(step.call.name, trial)
        grade = questions.recorded_grade(question, trial)
        if not grade or grade.choice != "reads":
            return undecided(
                f"{step.call.name} ran at step {step.number}, but no observed world changed. "
                "A write must go to this trial's copy (${world} or $FAULTKEEP_WORLD), in an observed table.",
                [step.number],
                remedies=[Remedy(when="it only reads", add={"roles": {"reads": [step.call.name]}})],
            ).replace(asks=() if grade else (question,), opinions=(grade,) if grade else ())
    return None


def _may_have_written_twice(step: Step, trial: Evidence) -> bool:
    """Whether a call ran again, and did not look like a read: the same reply again, with data in it."""
    again = [s for s in trial.tool_steps if s.number > step.number and s.happened and signature(s) == signature(step)]
    if not again:
        return step.deliveries > 1
    first, second = (one.happened.text if one.happened else None for one in (step, again[0]))
    return not (first in (second, None) and second and (second[0] == "[" or holds_data(second, least=2)))


def run_together(trial: Evidence) -> Finding | None:
    """In a world with no change log, two debits between two looks are seen as one.

    A change that a control made too is taken for one.
    """
    worlds = trial.closing.sampled if trial.closing else ()
    sampled = [e for e in trial.ledger if (e.summed or e.world in worlds) and e.op != "delete"]
    usual = {_form(effect) for control in trial.controls if sampled for effect in control.ledger}
    routed = {step.number for step in trial.tool_steps if step.call.routed}
    seen, agents = Counter((effect.resource, effect.steps) for effect in sampled), copies(trial)
    for effect in sampled:
        # What copies of the agent write by themselves has no calls around it to count.
        makers = len(effect.steps) if routed.intersection(effect.steps) else max(len(effect.steps), agents)
        if seen[effect.resource, effect.steps] < makers and _form(effect) not in usual:
            return undecided(
                f"{effect.label} was changed while {makers} writers were at work, and this world shows only the sum "
                "of what they did. An invariant on its state can decide.",
                effect.steps,
            )
    return None if trial.control else _summed(trial, usual)


def _summed(trial: Evidence, usual: set[str]) -> Finding | None:
    """Several transactions of one writer were seen as one, and the controls do not show that to be its way."""
    remedy = "and SQLite keeps only their sum. An invariant on its state can decide."
    most = max((effect.traceless for control in trial.controls for effect in control.all_effects), default=0)
    for effect in trial.all_effects:
        if effect.traceless > most:
            return undecided(f"some transactions left no change of their own, {remedy}", effect.steps)
    for effect in trial.ledger:
        if effect.summed and effect.op == "update" and _form(effect) not in usual:
            return undecided(f"{effect.label} may have been changed by several transactions, {remedy}", effect.steps)
    return None


def _form(effect: Effect) -> str:
    sides = [
        {k: v for k, v in (side or {}).items() if k not in effect.generated} for side in (effect.before, effect.after)
    ]
    return without_ids_and_times(canonical([effect.world, effect.resource, sides]))


def nothing_to_compare(outcome: TrialOutcome) -> Finding:
    """The finding for writes that stand where there is no expected change."""
    if not outcome.variants:
        return undecided(NO_CONTROLS, remedies=questions.accepting(outcome.trial))
    remedies = [
        remedy
        for variant in outcome.variants
        for remedy in questions.accepting(variant.controls[0].evidence, f"it is right that {variant.summary}")
    ]
    reason = f"the controls made {len(outcome.variants)} different changes, and none has a majority"
    return undecided(reason, remedies=remedies)
