"""The state that a user's world reports: each resource is a list of objects, or a mapping from ids to objects."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from faultkeep.core.data import Json, JsonObject, canonical
from faultkeep.core.errors import Unavailable
from faultkeep.core.step import Effect
from faultkeep.core.text import clipped
from faultkeep.worlds.base import change

Rows: TypeAlias = list[JsonObject] | dict[str, JsonObject]
State: TypeAlias = dict[str, Rows]
# The column that shows a row's id in a mapping.
KEY = "_key"
# The resource of an effect that holds a whole resource, for what rows do not show, such as their order.
_WHOLE = "_whole"


def parse_state(text: str) -> State:
    """The state in `text`. Raises Unavailable, so that garbled output is never read as an unchanged world."""
    try:
        state = json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        state = None
    if not isinstance(state, dict):
        raise Unavailable(
            f"""the world's observe gave '{clipped(text, 80)}', not one JSON object such as {{"mail": []}}"""
        )
    for name, rows in state.items():
        items = rows.values() if isinstance(rows, dict) else rows if isinstance(rows, list) else [None]
        if not all(isinstance(row, dict) for row in items):
            raise Unavailable(
                f"the world's observe gave {clipped(canonical(rows), 60)} for '{name}'. "
                "A resource must be a list of objects, or a mapping from ids to objects"
            )
    return state


def keyed(rows: Rows) -> dict[tuple[Json, ...], JsonObject]:
    """`rows` by their identity: the mapping's key, or else `id`, or else their whole content."""
    if isinstance(rows, dict):
        return {(key,): {KEY: key, **row} for key, row in rows.items()}
    found, seen = {}, Counter[Json]()
    for row in rows:
        name = row["id"] if isinstance(row.get("id"), str | int) else (canonical(row),)
        seen[name] += 1
        found[name, seen[name]] = row
    return found


def changes(old: State, new: State) -> Iterator[Effect]:
    """The effects that turn the state `old` into `new`."""
    for name in {**old, **new}:
        if (was := old.get(name)) == (now := new.get(name)) and list(was or ()) == list(now or ()):
            continue
        before, after = keyed(was or []), keyed(now or [])
        effects = [
            _effect(name, key[0], before.get(key), after.get(key))
            for key in {**before, **after}
            if before.get(key) != after.get(key)
        ]
        yield from effects
        if json.dumps(applied({name: was} if was is not None else {}, effects).get(name)) != json.dumps(now):
            # Its order, or an object's, may not survive the history, so it goes as text.
            yield change(_WHOLE, None, {"rows": json.dumps(now)}, row=(name,), ignored=True)


def applied(state: State, effects: Iterable[Effect]) -> State:
    """`state` after `effects`. Raises LookupError if a row is not as its effect found it."""
    state = {name: rows.copy() for name, rows in state.items()}
    for effect in effects:
        if effect.resource == _WHOLE:
            state[effect.row[0]] = json.loads(effect.values["rows"])
            continue
        rows = state.setdefault(effect.resource, {} if KEY in effect.values else [])
        if isinstance(rows, dict) != (KEY in effect.values):
            # The resource changed its shape, and the whole of it follows.
            continue
        if isinstance(rows, dict):
            key = effect.values[KEY]
            if (None if key not in rows else {KEY: key, **rows[key]}) != effect.before:
                raise LookupError(f"{effect.label} is not as it was")
            if effect.after is None:
                del rows[key]
            else:
                rows[key] = {name: value for name, value in effect.after.items() if name != KEY}
        elif effect.before is None:
            rows.append(effect.values)
        elif effect.before in rows:
            place = rows.index(effect.before)
            rows[place : place + 1] = [] if effect.after is None else [effect.after]
        else:
            raise LookupError(f"{effect.label} is not as it was")
    return {name: rows for name, rows in state.items() if rows is not None}


def _effect(name: str, key: Json, before: JsonObject | None, after: JsonObject | None) -> Effect:
    # A running number is handed out, as a rowid is. Any other id may be the business key.
    counted = tuple(column for column in (KEY, "id") if str((after or before or {}).get(column)).isdecimal())
    return change(name, before, after, row=() if isinstance(key, tuple) else (key,), generated=counted)
