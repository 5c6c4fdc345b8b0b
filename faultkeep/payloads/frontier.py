"""Which steps of a trial would survive a crash right now."""

from collections.abc import Collection

from pydantic import BaseModel

from faultkeep.core.step import Arrival, Causes
from faultkeep.faults.selection import Cursor, Decision


class Pending(BaseModel):
    """A step that is not settled. It has `causes` once it is recorded."""

    call: Arrival
    decision: Decision
    causes: Causes | None = None


class Frontier(BaseModel):
    """The edge of a trial's record.

    A step is *settled* once it and all its causes are recorded; from then on no crash can undo it,
    and it is dropped from here. A *hole* is an unsettled step that later, settled steps did not depend
    on, such as a slow call that the agent gave up on. It keeps its number and its faults for the next epoch.
    """

    cursor: Cursor = Cursor()
    pending: dict[int, Pending] = {}
    holes: dict[int, Pending] = {}
    highest_settled: int = 0

    def record(self, step: int, causes: Causes, missed: Collection[int] = ()) -> None:
        entry = self.pending[step]
        self.cursor.refund(missed)
        entry.decision = entry.decision.replace(hits=tuple(rule for rule in entry.decision.hits if rule not in missed))
        entry.causes = causes
        unsettled = {number for number, other in self.pending.items() if other.causes is None}
        while more := {number for number in self.pending.keys() - unsettled if self._leans_on(number, unsettled)}:
            unsettled |= more
        for number in self.pending.keys() - unsettled:
            self.highest_settled = max(self.highest_settled, number)
            del self.pending[number]

    def _leans_on(self, number: int, others: set[int]) -> bool:
        causes = self.pending[number].causes
        return causes is not None and any(causes.include(number, other) for other in others)

    def crash(self) -> list[Arrival]:
        """Give up the unsettled steps, and return their calls."""
        lost = [self.pending[number] for number in sorted(self.pending)]
        for entry in lost:
            if entry.call.number < self.highest_settled:
                self.holes[entry.call.number] = Pending(call=entry.call, decision=entry.decision)
            else:
                self.cursor.forget(entry.decision)
        self.pending = {}
        return [entry.call for entry in lost]
