from typing import Literal

from pydantic import Field

from faultkeep.checks.base import worst_finding
from faultkeep.checks.changes import Change
from faultkeep.checks.ledger import ResourceCheck
from faultkeep.checks.outcome import TrialOutcome, outcome_of
from faultkeep.checks.questions import Anomaly
from faultkeep.checks.samples import samples_show_repeats
from faultkeep.core.data import canonical
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Texts
from faultkeep.core.text import pairs
from faultkeep.core.verdict import Finding


class NoDuplicateEffect(ResourceCheck):
    """No expected write stands more than once: the [outcome](verdicts.md#the-outcome) is not `repeated`.

    These are duplicates, where the expected change has fewer of them:

    - two new rows with the same values, generated ids and times aside;
    - two updates that move the same numbers by the same amount, such as a balance debited twice;
    - a call that changes a table, seems to fail, and changes it again when it is retried, even in other words.

    So is a call that the model made once and the agent ran twice, in a control too. A write that was taken back does
    not count. It is `unknown` where the second write may be a log's, or a later one may have cancelled it.

    A `key` of your own is strict, in controls too: no two rows with that key may stand at one time. Naming a
    `resource` says that it is no log.
    """

    kind: Literal["no_duplicate_effect"] = "no_duplicate_effect"
    key: Texts | None = Field(None, min_length=1, description="The columns that make two rows the same thing.")

    def needs_every_row(self, trial: Evidence) -> bool:
        return self.key is not None and not samples_show_repeats(trial, self.key)

    def examine(self, trial: Evidence) -> Finding:
        if self.resource:
            trial = trial.replace(meaning=trial.meaning.adding("work", self.resource))
        outcome = outcome_of(trial)
        found = [one for one in outcome.anomalies if one.kind == "repeated"]
        if self.key:
            keyed = self._by_key(self.key, outcome)
            covered = {write for one in keyed for write in one.writes}
            found = [
                *keyed,
                *(one for one in found if self._is_one_thing(self.key, one) and one.writes[-1] not in covered),
            ]
        # The writes that would decide a doubt are asked about, though they are no duplicates themselves.
        later = {one.depends_on for one in found}
        asks = [q for one in outcome.anomalies if later.intersection(one.writes) for q in one.finding().asks]
        finding = worst_finding([self.report(outcome, found), self.misnamed(trial, self.key or ())])
        return finding.replace(asks=(*finding.asks, *asks)) if finding.verdict == "unknown" else finding

    def _by_key(self, key: tuple[str, ...], outcome: TrialOutcome) -> list[Anomaly]:
        """For each key, the most writes with it that stood at one time."""
        piles: dict[str, list[Change]] = {}
        highest: dict[str, Anomaly] = {}
        for write in outcome.writes:
            moves = {name: f"{move:+.15g}" for name in write.cells if (move := write.move(name))}
            if (write.op == "insert" or moves) and all(name in write.effect.values for name in key):
                values, order = {name: write.effect.values[name] for name in key} | moves, write.effect.order
                name = canonical([write.table, write.op, values])
                pile = [
                    one for one in piles.get(name, ()) if outcome.undone_by.get(one.effect.order, order + 1) > order
                ]
                pile = piles[name] = [*pile, write]
                if len(pile) > len(highest[name].writes if name in highest else [write]):
                    times = "twice" if len(pile) == 2 else f"{len(pile)} times"
                    what = f"{write.resource} ({pairs(values)}) was {'updated' if moves else 'inserted'} {times}"
                    highest[name] = Anomaly("repeated", tuple(pile), what)
        return list(highest.values())

    def _is_one_thing(self, key: tuple[str, ...], anomaly: Anomaly) -> bool:
        keys = {canonical([write.effect.values.get(name) for name in key]) for write in anomaly.writes}
        return len(keys) == 1 and all(name in anomaly.writes[0].effect.values for name in key)
