"""Many like changes to one resource, kept without a model for each row.

Of a long run of effects, the first few, every thousandth and the last stay effects. Each of these *samples* holds the
rows up to the next, column by column, so nothing is lost. Code that reads a ledger sees the samples. `every_row` gives
back the rest, and `checks/samples.py` says when a verdict needs them.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.errors import Unavailable
from faultkeep.core.step import Columns, Effect

MOST_EFFECTS = 1_000_000
_FIRST, _STRIDE = 20, 1000


class TooManyEffects(Unavailable):
    def __init__(self, resource: str) -> None:
        super().__init__(
            f"the trial made more than {MOST_EFFECTS:,} changes, the last of them in {resource}, and Faultkeep records "
            "no more. Give the task less data to work on, or load it in the seed or in 'setup'"
        )


def count(effects: Iterable[Effect]) -> int:
    """How many changes `effects` stand for."""
    return sum(effect.stands_for for effect in effects)


def packed(effects: Iterable[Effect]) -> Iterator[Effect]:
    """`effects`, with each long run of like ones as samples. They must not be numbered yet."""
    for run in (run for _, run in groupby(effects, _likeness)):
        chunk = list(islice(run, _STRIDE))
        if len(chunk) < _STRIDE or chunk[0].more or not chunk[0].values:
            yield from (*chunk, *run)
            continue
        yield from chunk[:_FIRST]
        chunk = chunk[_FIRST:]
        while following := list(islice(run, _STRIDE)):
            yield from _sampled(chunk)
            chunk = following
        yield from (*_sampled(chunk[:-1]), chunk[-1])


def _likeness(effect: Effect) -> object:
    names = [side and side.keys() for side in (effect.before, effect.after)]
    return effect.resource, effect.op, effect.ignored, effect.generated, len(effect.row), not effect.more, names


def _sampled(chunk: Sequence[Effect]) -> Sequence[Effect]:
    keys = [repr(effect.row) for effect in chunk if effect.row]
    # What becomes of a row that is written again shows only in all of its changes.
    if len(chunk) < 2 or len(set(keys)) < len(keys):
        return chunk
    rest = chunk[1:]
    more = Columns(
        row=[list(column) for column in zip(*(effect.row for effect in rest), strict=True)],
        before=_columns([effect.before or {} for effect in rest]),
        after=_columns([effect.after or {} for effect in rest]),
    )
    return [chunk[0].replace(stands_for=len(chunk), more=more)]


def _columns(rows: Sequence[JsonObject]) -> dict[str, list[Json]]:
    return {name: [row[name] for row in rows] for name in rows[0]}


def rows_of(effect: Effect) -> Iterator[JsonObject]:
    """The `values` of each change that `effect` stands for."""
    yield effect.values
    if effect.more:
        columns = effect.more.after or effect.more.before
        yield from (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))


def every_row(effects: Iterable[Effect]) -> Iterator[Effect]:
    """`effects`, with one for each row that a sample stands for."""
    for effect in effects:
        if (more := effect.more) is None:
            yield effect
            continue
        yield (first := effect.replace(stands_for=1, more=None))
        for index in range(effect.stands_for - 1):
            before, after = ({name: side[name][index] for name in side} or None for side in (more.before, more.after))
            row = tuple(column[index] for column in more.row)
            yield first.replace(row=row, before=before, after=after, order=first.order and first.order + index + 1)
