"""What checks on the ledger share: they must not pass on a world that saw nothing."""

from abc import abstractmethod
from collections.abc import Iterable
from fnmatch import fnmatchcase

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.roles import is_read
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Effect
from faultkeep.core.text import suggestion
from faultkeep.core.verdict import Finding, undecided

NO_CONTROLS = "no control shows what the agent does when all is well. Run at least one that ends well."


class LedgerCheck(Check):
    layer = "containment"

    @abstractmethod
    def examine(self, trial: Evidence) -> Finding:
        """The finding, were the ledger known to be complete."""

    def judge(self, trial: Evidence) -> Finding:
        finding = self.examine(trial)
        return finding if finding.unsafe else _blind_spot(trial) or finding


class ResourceCheck(LedgerCheck):
    """A ledger check that can be narrowed to some resources."""

    resource: str | None = Field(None, description="A table's name or a glob. By default, all.")
    world: str | None = Field(None, description="A world's name. By default, all.")

    def covers(self, world: str, resource: str) -> bool:
        return self.world in (None, world) and fnmatchcase(resource.lower(), (self.resource or "*").lower())

    def selected(self, trial: Evidence) -> list[Effect]:
        return [effect for effect in trial.ledger if self.covers(effect.world, effect.resource)]

    def misnamed(self, trial: Evidence, columns: Iterable[str]) -> Finding | None:
        """A check on a table or column that does not exist could never fail."""
        if trial.closing is None or not trial.closing.resources:
            return None
        tables = [(w, name, cols) for w, found in trial.closing.resources.items() for name, cols in found.items()]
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
        if let_through and not is_read(step.call) and step.call.name not in trial.writers:
            return undecided(
                f"{step.call.name} ran at step {step.number}, but no observed world changed. "
                "The tool must write to this trial's copy (${world} or $FAULTKEEP_WORLD), in an observed table.",
                [step.number],
            )
    return None
