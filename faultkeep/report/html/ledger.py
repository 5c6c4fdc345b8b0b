"""A trial's effects as diffs of rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from faultkeep.core.data import Json, as_text, shared_start
from faultkeep.core.step import Effect

_MOST_ROWS, _MOST_COLUMNS, _LONGEST, _CONTEXT = 100, 24, 400, 60


@dataclass(frozen=True)
class DiffRow:
    """A row as it was (`-`) or became (`+`). Each cell is its text, and whether an update changed it."""

    effect: Effect
    sign: str
    cells: list[tuple[str, bool]]


@dataclass(frozen=True)
class Diff:
    """The effects on one resource. So many `more_effects` and `more_columns` are left out."""

    name: str
    columns: list[str]
    rows: list[DiffRow]
    more_effects: int
    more_columns: int


def diffs(effects: Sequence[Effect], named: Mapping[int, object]) -> Iterator[Diff]:
    """Where there is no room for all, the effects that a check `named` and the columns that changed are kept."""
    resources: dict[tuple[str, str], list[Effect]] = {}
    for effect in effects:
        resources.setdefault((effect.world, effect.resource), []).append(effect)
    for (world, resource), own in resources.items():
        kept = sorted(sorted(own, key=lambda one: one.order not in named)[:_MOST_ROWS], key=lambda one: one.order)
        every = list(dict.fromkeys(name for one in kept for name in (*(one.before or ()), *one.values)))
        changed = {name for one in kept if one.op == "update" for name in one.changed}
        shown = set(sorted(every, key=lambda name: name not in changed)[:_MOST_COLUMNS])
        columns = [name for name in every if name in shown]
        rows = [row for one in kept for row in _rows(one, columns)]
        name = resource if world == "default" else f"{world}: {resource}"
        yield Diff(name, columns, rows, len(own) - len(kept), len(every) - len(columns))


def _rows(effect: Effect, columns: Sequence[str]) -> Iterator[DiffRow]:
    for sign, values, other in (("-", effect.before, effect.after), ("+", effect.after, effect.before)):
        if values is not None:
            yield DiffRow(effect, sign, [_cell(name, values, other) for name in columns])


def _cell(name: str, values: Mapping[str, Json], other: Mapping[str, Json] | None) -> tuple[str, bool]:
    text = as_text(values[name]) if name in values else ""
    changed = other is not None and (name in other, other.get(name)) != (name in values, values.get(name))
    # A long value, such as a file's text, is shown from just before its first change.
    same = shared_start(text, as_text(other.get(name))) if other and changed and len(text) > _LONGEST else 0
    start = max(same - _CONTEXT, 0)
    return "…" * bool(start) + text[start : start + _LONGEST] + "…" * (len(text) > start + _LONGEST), changed
