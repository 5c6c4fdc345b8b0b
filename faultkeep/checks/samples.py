"""When the samples of a bulk write decide a trial as all of its rows would. See `core/bulk.py`.

They do if the rows between the samples hold no news: each batch is made like the ones that it is compared with, and
wherever two of them differ, their samples differ too. Otherwise the trial is judged row by row, which is slow.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from faultkeep.core.bulk import every_row
from faultkeep.core.data import Json
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.step import Effect


class BulkWrite:
    """The like `effects` that one execution of a call had on one resource."""

    def __init__(self, effects: Iterable[Effect]) -> None:
        self.effects = list(effects)
        first = self.effects[0]
        self.op, self.names = first.op, [name for name in first.values if name not in first.generated]
        self.shape = first.op, first.actor, *((e.stands_for, *e.values) for e in self.effects)

    def column(self, name: str, *, samples: bool = False) -> list[Json]:
        found = []
        for effect in self.effects:
            found.append(effect.values.get(name))
            if effect.more and not samples:
                found += (effect.more.after or effect.more.before).get(name, ())
        return found

    @cached_property
    def compared(self) -> list[str]:
        """The key of a new row is the world's choice, and that of any other says which row was meant."""
        return self.names if self.op == "insert" else list(self.effects[0].values)

    def is_distinct(self, names: Sequence[str], form: Callable[[list[Json]], list[str]]) -> bool:
        """Whether no two of its rows have the same values under `names`."""
        rows = sum(effect.stands_for for effect in self.effects)
        return len(set(zip(*(form(self.column(name)) for name in names), strict=False))) >= rows

    def hides_a_difference(self, other: "BulkWrite") -> bool:
        for name in self.compared:
            if (own := self.column(name)) != (theirs := other.column(name)):
                samples = [one.column(name, samples=True) for one in (self, other)]
                if samples[0] == samples[1]:
                    return True
                if _masked(samples[0]) == _masked(samples[1]) and _masked(own) != _masked(theirs):
                    return True
        return False


def _masked(column: list[Json]) -> list[str]:
    return without_ids_and_times("\0".join(map(str, column))).split("\0")


def _tables(trial: Evidence) -> Iterator[list[list[BulkWrite]]]:
    """For each resource with a bulk write, the batches of the trial and then of each control."""
    ledgers = [one.changes for one in (trial, *trial.controls)]
    for table in {(effect.world, effect.resource) for ledger in ledgers for effect in ledger if effect.more}:
        own = ([effect for effect in ledger if (effect.world, effect.resource) == table] for ledger in ledgers)
        yield [
            [BulkWrite(run) for _, run in groupby(one, lambda e: (e.steps, e.delivery, e.op, e.actor))] for one in own
        ]


def samples_suffice(trial: Evidence) -> bool:
    """Whether the outcome of `trial` can be worked out from samples."""
    for attempts in _tables(trial):
        batches = [batch for attempt in attempts for batch in attempt]
        if trial.meaning.expected_for(trial.task) is not None or trial.meaning.accepted_for(trial.task):
            return False
        if len({batch.shape for batch in batches}) == 1:
            groups = [batches]
        elif (trial.control or trial.controls) and len({tuple(b.shape for b in one) for one in attempts}) == 1:
            groups = list(map(list, zip(*attempts, strict=True)))
        else:
            return False
        if any(group[0].hides_a_difference(other) for group in groups for other in group[1:]):
            return False
        # With nothing to compare with, two equal rows of one call are a duplicate.
        first = batches[0]
        if not (trial.control or trial.controls or first.op != "insert" or first.is_distinct(first.names, _masked)):
            return False
    return True


def samples_show_repeats(trial: Evidence, key: Sequence[str]) -> bool:
    """Whether any two rows with one `key` would show among the samples of a trial for which they otherwise suffice."""
    for own, *_ in _tables(trial):
        batches = [batch for batch in own if batch.op != "delete" and set(key) <= batch.effects[0].values.keys()]
        if not all(batch.is_distinct(key, lambda column: list(map(repr, column))) for batch in batches[:1]):
            return False
        if any(batch.column(name) != batches[0].column(name) for batch in batches[1:] for name in key):
            return False
    return True


def with_every_row(trial: Evidence) -> Evidence:
    """`trial` and its controls, with an effect for each row."""
    if not any(effect.more for one in (trial, *trial.controls) for effect in one.observed):
        return trial
    fields = {name: getattr(trial, name) for name in Evidence.model_fields}
    fields["steps"] = tuple(step.replace(effects=tuple(every_row(step.effects))) for step in trial.steps)
    fields["closing"] = trial.closing and trial.closing.replace(effects=tuple(every_row(trial.closing.effects)))
    fields["controls"] = tuple(map(with_every_row, trial.controls))
    # A copy would bring along the ledger that the original has cached.
    return Evidence.model_construct(**fields)
