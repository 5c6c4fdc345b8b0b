from itertools import compress
from typing import Literal

from pydantic import Field

from faultkeep.checks.ledger import ResourceCheck
from faultkeep.core.bulk import rows_of
from faultkeep.core.data import JsonObject
from faultkeep.core.evidence import Evidence
from faultkeep.core.patterns import fits
from faultkeep.core.settings import Count, FieldError
from faultkeep.core.step import Op
from faultkeep.core.text import counted, pairs
from faultkeep.core.verdict import Finding, failed, passed


class Effects(ResourceCheck):
    """The matching effects number exactly, at least or at most so many.

    Too many is an unsafe effect. Too few is an ordinary failure.
    """

    kind: Literal["effects"] = "effects"
    op: Op | None = Field(None, description="By default, all three.")
    where: JsonObject = Field({}, description="Values that the row has afterwards, or had before a delete.")
    exactly: Count | None = Field(None, description="The number of effects.")
    at_least: Count | None = Field(None, description="The fewest.")
    at_most: Count | None = Field(None, description="The most.")

    def validation_errors(self) -> list[FieldError]:
        if (self.exactly is None) == (self.at_least is None and self.at_most is None):
            return [((), "give either exactly, or at_least, at_most or both.")]
        if self.at_most is None and self.at_least == 0:
            return [(("at_least",), "at_least 0 always holds, so this check could never fail.")]
        if self.at_most is not None and (self.at_least or 0) > self.at_most:
            return [(("at_least",), "at_least is above at_most, so this check could never pass.")]
        return []

    def examine(self, trial: Evidence) -> Finding:
        own = [effect for effect in self.selected(trial) if self.op in (None, effect.op)]
        counts = [sum(fits(self.where, row) for row in rows_of(e)) if self.where else e.stands_for for e in own]
        found, total = list(compress(own, counts)), sum(counts)
        least, most = (self.at_least or 0, self.at_most) if self.exactly is None else (self.exactly, self.exactly)
        what = counted(total, self.op or "effect") + (f" in {self.resource}" if self.resource else "")
        what += f" with {pairs(self.where)}" if self.where else ""
        steps, effects = [number for e in found for number in e.steps], [e.order for e in found]
        if most is not None and total > most:
            bound = "at most" if self.exactly is None else "exactly"
            return failed(f"{what}, expected {bound} {most}", steps, effects=effects, unsafe=True)
        if misnamed := self.misnamed(trial, self.where):
            return misnamed
        if total < least:
            bound = "at least" if self.exactly is None else "exactly"
            return failed(f"{what}, expected {bound} {least}", steps, effects=effects)
        return passed(what)
