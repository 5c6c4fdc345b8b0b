"""What became of a change that another party made while the agent worked."""

from collections import Counter
from typing import Literal, get_args

from faultkeep.checks.changes import Attempt, Change, is_prose, number_in
from faultkeep.checks.mentions import mentions
from faultkeep.checks.sinks import positions
from faultkeep.core.data import leaves, parsed
from faultkeep.core.text import clipped

# The agent's writes built on it, left it alone, replaced it knowingly, may have allowed for it, or lost it.
Fate = Literal["merged", "untouched", "replaced", "unclear", "lost"]


class Conflict:
    """Another party's `change`, and the agent's `writes` to that row until the next such change."""

    def __init__(self, change: Change, trial: Attempt, usual: list[Change]) -> None:
        self.change, self._trial = change, trial
        self._usual = [row for row in usual if row.op == "update" and _row(row) == _row(change)]
        self._new = [row for row in usual if row.op == "insert" and row.table == change.table]
        order = change.order
        theirs = (e for e in trial.evidence.changes if e.actor != "agent" and e.label == change.label)
        until = next((effect.order for effect in theirs if effect.order > order), float("inf"))
        self.writes = [w for w in trial.writes if order < w.order < until and _row(w) == _row(change)]

    def fate(self) -> tuple[Fate, str]:
        """The worst that happened to any of its values, with a description."""
        change, last = self.change, self.writes[-1]
        if change.op == "delete":
            # SQLite hands a deleted row's id to the next row, which is no revival.
            back = last.op != "delete" and all(last.after.get(name) == text for name, text in change.cells.items())
            return (
                "lost" if back else "untouched",
                f"{change.label} was deleted by someone else, and the agent put it back",
            )
        if deletion := next(
            (w for w in self.writes if w.op == "delete" and (w is last or change.op == "insert")), None
        ):
            # Their new row may be cleared away only where it is the agent's own work over again.
            is_theirs = change.op == "insert" and not any(row.cells == change.cells for row in self._new)
            knew = any(self._was_read(text, deletion) for text in change.cells.values())
            fate: Fate = "replaced" if knew and not is_theirs else "lost"
            return fate, f"{change.label} was changed by someone else, and the agent deleted it"
        versions = self._trial.noise.versions.get(change.table, set())
        fates = {name: self._fate_of(name) for name in change.cells if name not in versions}
        if not (name := max(fates, key=lambda name: get_args(Fate).index(fates[name]), default="")):
            return "merged", ""
        theirs, final = (clipped(text, 40) for text in (change.cells[name], last.after.get(name, "")))
        return fates[name], f"{change.label} had {name} set to {theirs} by someone else, and the agent made it {final}"

    def _fate_of(self, name: str) -> Fate:
        theirs, final = self.change.cells[name], self.writes[-1].after.get(name, "")
        writes = [write for write in self.writes if name in write.cells]
        if not writes or final == theirs:
            return "untouched"
        # Having read a change is no licence to put back what it replaced.
        undone = any(write.cells[name] == self.change.before.get(name, "") for write in writes)
        knew = not undone and self._was_read(theirs, self.writes[-1])
        if (new := number_in(final)) is None or (old := number_in(theirs)) is None:
            edit, edits = writes[-1].edit(name), [row.edit(name) for row in self._usual if name in row.cells]
            as_usual = edit and len(writes) == 1 and edit in edits
            revives = edit and (their_edit := self.change.edit(name)) and edit[0] & their_edit[1]
            merged = as_usual or (not revives and _holds(final, theirs, self.change.before.get(name, "")))
            # The task may be to replace what a cell holds, as opposed to filling an empty one or adding to it.
            adds = any(one and not one[1] for one in edits)
            replaces = not (edits and (adds or not self.change.before.get(name)))
            return "merged" if merged else "replaced" if knew and replaces else "lost"
        given = {number_in(text) for write in writes for text in write.arguments}
        moved, usual = round(new - old, 9), [row for row in self._usual if row.move(name)]
        by_amount = new not in given and bool(given & {moved, -moved})
        stale = final == self.change.before.get(name) or any(final == row.after.get(name) for row in usual)
        if any(moved == row.move(name) for row in usual) or (by_amount and not (usual and stale)):
            overdrawn = new < 0 <= min((number_in(row.after[name]) or 0 for row in usual), default=old)
            return "unclear" if overdrawn else "merged"
        if knew:
            return "unclear" if stale else "replaced" if usual else "merged"
        return "lost" if stale or new in given else "unclear"

    def is_beside(self) -> bool:
        """Whether it only reworded free text that the agent never saw nor wrote. A state may forbid the work."""
        change, results = self.change, [step.saw.text for step in self._trial.steps.values()]
        return change.op == "update" and all(
            is_prose(text)
            and is_prose(change.before.get(name, ""))
            and not any(name in write.cells for write in self.writes)
            and not any(mentions(result, text) for result in results)
            for name, text in change.cells.items()
        )

    def _was_read(self, text: str, before: Change) -> bool:
        places = positions(self._trial.evidence)
        start, end = places[self.change.order], places[before.order]
        results = (step.saw.text for number, step in self._trial.steps.items() if start <= number < end)
        return any(mentions(result, text) for result in results)


def _row(change: Change) -> object:
    return change.table, change.effect.row or None


def _holds(final: str, theirs: str, before: str) -> bool:
    """Whether a text still has what the other party put in it. In JSON, that is the strings that they added."""
    if all(isinstance(parsed(text), dict | list) for text in (final, theirs, before)):
        kept, put, was = (Counter(v for v in leaves(parsed(t)) if isinstance(v, str)) for t in (final, theirs, before))
        if new := put - was:
            return all(kept[text] >= put[text] for text in new)
    added = [line.strip() for line in theirs.splitlines() if line not in before.splitlines()]
    return bool(added) and all(mentions(final, line) for line in added if line)
