"""Changes to a database's schema, as effects."""

from collections.abc import Mapping

from faultkeep.core.data import JsonObject, shared_start
from faultkeep.core.step import Effect
from faultkeep.worlds.base import change

# `of` is the table that an object belongs to, or else its own name.
_COLUMNS = ("type", "object", "of", "sql")

Definitions = Mapping[tuple[str, str], JsonObject]


def definitions_of(rows: list[tuple[str, str, str, str]]) -> Definitions:
    """Schema objects by type and name, from `rows` with the `_COLUMNS`."""
    return {row[:2]: dict(zip(_COLUMNS, row, strict=True)) for row in rows}


def redefinitions(resource: str, old: Definitions, new: Definitions) -> list[Effect]:
    """The effects on `resource` that turn the schema `old` into `new`."""
    keys = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    return [change(resource, old.get(key), new.get(key), row=key[1:]) for key in keys]


def only_adds(effect: Effect) -> bool:
    """Whether `effect` only creates an object or adds columns, as many programs do when they start."""
    if effect.before is None or effect.after is None:
        return effect.before is None
    old, new = str(effect.before["sql"]), str(effect.after["sql"])
    shared = shared_start(old, new)
    added = new[shared : shared + len(new) - len(old)]
    # Where the new text begins is ambiguous, so its comma may be at any place in it.
    return effect.after["type"] == "table" and "," in added and new == old[:shared] + added + old[shared:]
