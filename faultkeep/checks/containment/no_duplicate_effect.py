from typing import Literal

from pydantic import Field

from faultkeep.checks.gravest import gravest
from faultkeep.checks.identity import Identities
from faultkeep.checks.ledger import ResourceCheck
from faultkeep.checks.writes import Piles, Writes
from faultkeep.core.data import JsonObject, canonical, leaves
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Texts
from faultkeep.core.step import Effect
from faultkeep.core.text import pairs
from faultkeep.core.verdict import Finding, failed, passed, undecided


class NoDuplicateEffect(ResourceCheck):
    """No two effects share a business key.

    These are duplicates:

    - two inserts with one key;
    - two updates that move the same numbers by the same amount, such as a balance debited twice;
    - a call that changes a table, seems to fail, and changes it again when it is repeated.

    The first does not count if it was undone before the second: deleted, marked as void, cancelled or refunded,
    set off by a row with the opposite amount, or put back to its old number.

    The default key is every column but generated ids and times, idempotency keys, and those that vary
    between controls. With it, a count that the controls also reach is no duplicate, so it cannot fail
    a control. It is a guess, and says `unknown` where the rows may be different things. A `key` of
    your own is strict, in controls too.
    """

    kind: Literal["no_duplicate_effect"] = "no_duplicate_effect"
    key: Texts | None = Field(None, min_length=1, description="The columns that make two rows the same thing.")

    def examine(self, trial: Evidence) -> Finding:
        if self.key is None and trial.control:
            return self.misnamed(trial, ()) or passed("a control sets the expected counts")
        identities, writes = Identities(trial, self.key), Writes(trial, self.selected(trial))
        usual = [Writes(control, self.selected(control)) for control in trial.controls]
        controls = [] if self.key else list(zip(trial.controls, usual, strict=True))
        findings: list[Finding | None] = []

        baselines = [self._piles(control, own, identities) for control, own in controls]
        for name, pile in self._piles(trial, writes, identities).items():
            key = identities.of(pile[0], trial) or {}
            what = f"{pile[0].resource} ({pairs(key)}) was {'inserted' if pile[0].op == 'insert' else 'updated'}"
            findings.append(
                self._weigh(what, pile, name, baselines, writes, self._doubt(pile, key, writes, identities))
            )

        baselines = [own.piles_by_call(self.key or ()) for _, own in controls]
        for name, pile in writes.piles_by_call(self.key or ()).items():
            # Two confirmed calls may mean two moves of one row, but two new rows need the controls' word.
            suspect = writes.retried(pile) or (controls and all(effect.op == "insert" for effect in pile))
            if suspect:
                what = f"{writes.steps[pile[0].steps[0]].call.label} changed {pile[0].resource}"
                findings.append(self._weigh(what, pile, name, baselines, writes))

        findings.append(self.misnamed(trial, self.key or ()))
        findings.append(writes.reworded(usual, keyed=bool(self.key)))
        return gravest(findings)

    def _weigh(
        self, what: str, pile: list[Effect], name: str, baselines: list[Piles], writes: Writes, doubt: str = ""
    ) -> Finding | None:
        reached = [len(piles[name]) for piles in baselines if name in piles] or [1]
        if len(pile) <= min(reached):
            return None
        what += " twice" if len(pile) == 2 else f" {len(pile)} times"
        steps = [number for effect in pile for number in effect.steps]
        if doubt := doubt or ("as in some controls but not in others" if len(pile) <= max(reached) else ""):
            return undecided(
                f"{what}, {doubt}. {'An invariant' if self.key else 'A key'} or an effects check can decide.", steps
            )
        logged = None if self.resource else writes.maybe_a_log(pile)
        return logged or failed(what, steps, effects=[effect.order for effect in pile], unsafe=True)

    def _doubt(self, pile: list[Effect], key: JsonObject, writes: Writes, identities: Identities) -> str:
        """Why effects with one key may still be different things."""
        if len(pile) < 2:
            return ""
        given = [
            {str(value) for n in effect.steps if n in writes.steps for value in leaves(writes.steps[n].call.arguments)}
            for effect in pile
        ]
        chosen = [
            column
            for column in (pile[0].changed if pile[0].op == "update" else identities.varying(pile[0]))
            if len({canonical(effect.values.get(column)) for effect in pile}) > 1
            and all(str(effect.values.get(column)) in values for effect, values in zip(pile, given, strict=True))
        ]
        if pile[0].op == "update":
            moved = [column for column in chosen if column in key]
            return f"but each time the agent set {', '.join(moved)} to a value of its own" if moved else ""
        if self.key or writes.retried(pile):
            return ""
        if chosen:
            return f"but with another {', '.join(chosen)}, which varies between controls too"
        return "" if key else "but no column tells such rows apart"

    def _piles(self, source: Evidence, writes: Writes, identities: Identities) -> Piles:
        def name_of(effect: Effect) -> str | None:
            key = None if effect.op == "delete" else identities.of(effect, source)
            return None if key is None else canonical([effect.world, effect.resource, effect.op, key])

        return writes.piles(name_of)
