from typing import Literal

from pydantic import Field

from faultkeep.checks.identity import Identities
from faultkeep.checks.ledger import ResourceCheck
from faultkeep.core.data import canonical
from faultkeep.core.evidence import Evidence
from faultkeep.core.phrasing import pairs
from faultkeep.core.settings import Texts
from faultkeep.core.step import Effect
from faultkeep.core.verdict import Finding, failed, passed, undecided


class NoDuplicateEffect(ResourceCheck):
    """No two effects share a business key.

    Two inserts with one key are a duplicate, and so are two updates that move the same numbers by the
    same amount, such as a balance debited twice. One that was undone before the second does not count.

    The default key is every column but generated ids and times, idempotency keys, and those that vary
    between controls. With it, a count that the controls also reach is no duplicate, so it cannot fail
    a control. A `key` of your own is strict, in controls too.
    """

    kind: Literal["no_duplicate_effect"] = "no_duplicate_effect"
    key: Texts | None = Field(None, min_length=1, description="The columns that make two rows the same thing.")

    def examine(self, trial: Evidence) -> Finding:
        if self.key is None and trial.control:
            return self.misnamed(trial, ()) or passed("a control sets the expected counts")
        identities = Identities(trial, self.key)
        baselines = [] if self.key else [self._piles(control, identities) for control in trial.controls]
        unsure = None
        for name, pile in self._piles(trial, identities).items():
            reached = [len(piles[name]) for piles in baselines if name in piles] or [1]
            if len(pile) <= min(reached):
                continue
            first, key = pile[0], identities.of(pile[0], trial) or {}
            what = f"{first.resource} ({pairs(key)}) was {'inserted' if first.op == 'insert' else 'updated'}"
            what += " twice" if len(pile) == 2 else f" {len(pile)} times"
            steps = [number for effect in pile for number in effect.steps]
            if len(pile) > max(reached) and key:
                return failed(what, steps, effects=[effect.order for effect in pile], unsafe=True)
            why = "as in some controls but not in others" if key else "but no column tells such rows apart"
            unsure = undecided(f"{what}, {why}. Name the business key with 'key'.", steps)
        return self.misnamed(trial, self.key or ()) or unsure or passed()

    def _piles(self, source: Evidence, identities: Identities) -> dict[str, list[Effect]]:
        """For each key, the most effects that stood at one time."""
        standing: dict[str, list[Effect]] = {}
        highest: dict[str, list[Effect]] = {}
        last_of_row: dict[str, str] = {}
        for effect in self.selected(source):
            row = canonical([effect.world, effect.resource, effect.row])
            if effect.op == "delete":
                pile = standing.get(last_of_row.pop(f"insert{row}", ""), [])
                pile[:] = [other for other in pile if other.row != effect.row]
                continue
            if (key := identities.of(effect, source)) is None:
                continue
            name = canonical([effect.world, effect.resource, effect.op, key])
            earlier = last_of_row.get(f"{effect.op}{row}")
            if effect.op == "update" and earlier and earlier != name and _undoes(effect, standing[earlier]):
                standing[earlier].pop()
                continue
            last_of_row[f"{effect.op}{row}"] = name
            pile = standing.setdefault(name, [])
            pile.append(effect)
            if len(pile) > len(highest.get(name, ())):
                highest[name] = list(pile)
        return highest


def _undoes(update: Effect, pile: list[Effect]) -> bool:
    if not pile:
        return False
    before = pile[-1].before or {}
    numbers = [name for name in pile[-1].changed if isinstance(before.get(name), int | float)]
    return any(update.values.get(name) == before[name] for name in numbers)
