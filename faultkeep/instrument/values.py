"""Showing Python values as JSON, and carrying a change to that JSON back into them."""

from __future__ import annotations

import copy
import dataclasses
import datetime
import decimal
import enum
import math
import os
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_MAX_DEPTH = 20
_AS_STRINGS = (datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, uuid.UUID, os.PathLike, float)


def to_json(value: Any, within: tuple[int, ...] = ()) -> Any:
    """`value` as JSON. `within` has the ids of the objects that hold it.

    An object that is not data, such as a client, shows as its type, since its insides may be secret. So does one that
    holds itself, the second time, and one that cannot be read.
    """
    if isinstance(value, enum.Enum):
        return to_json(value.value, within)
    if value is None or isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, _AS_STRINGS):
        return str(value)
    if len(within) < _MAX_DEPTH and id(value) not in within:
        within += (id(value),)
        with suppress(Exception):
            if (fields := _fields(value)) is not None:
                return {str(name): to_json(item, within) for name, item in fields.items()}
            if isinstance(value, (list, tuple, set, frozenset)):
                items = [to_json(item, within) for item in value]
                return items if isinstance(value, (list, tuple)) else sorted(items, key=repr)
    return type_name(value)


def type_name(value: Any) -> str:
    """What stands for a `value` that is not shown."""
    return f"<{type(value).__name__}>"


def is_data(value: Any, depth: int = 0) -> bool:
    """Whether `to_json` shows all of `value`."""
    try:
        fields = _fields(value)
    except Exception:
        return False
    if fields is None and not isinstance(value, (list, tuple, set, frozenset)):
        return value is None or isinstance(value, (str, int, enum.Enum, *_AS_STRINGS))
    return depth < _MAX_DEPTH and all(
        is_data(item, depth + 1) for item in (value if fields is None else fields.values())
    )


def from_json(value: Any, wanted: Any) -> Any:
    """Copy `value` so that its JSON is `wanted`, keeping its own types as far as they fit."""
    if wanted in (type_name(value), to_json(value)) and isinstance(value, bool) == isinstance(wanted, bool):
        return value
    if isinstance(wanted, dict) and (fields := _fields(value)) is not None:
        keys = {str(name): name for name in fields}
        new: dict[Any, Any] = {
            keys.get(n, n): from_json(fields[keys[n]], item) if n in keys else item for n, item in wanted.items()
        }
        if isinstance(value, Mapping) or not hasattr(value, "__dict__"):
            return _with_slots(value, new) if dataclasses.is_dataclass(value) else new
        changed = copy.copy(value)
        for name in fields.keys() - new.keys():
            vars(changed).pop(name, None)
        vars(changed).update(new)
        return changed
    if isinstance(wanted, list) and isinstance(value, (list, tuple)) and value:
        shown = [to_json(item) for item in value]
        # An item that moved is found again. A changed or new one takes its type from the item in its place.
        places = [shown.index(item) if item in shown else min(n, len(shown) - 1) for n, item in enumerate(wanted)]
        items = [from_json(value[place], item) for place, item in zip(places, wanted)]
        if hasattr(value, "_make") and len(items) == len(value):
            return value._make(items)
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(wanted, str) and isinstance(value, (decimal.Decimal, datetime.date)):
        with suppress(ValueError, ArithmeticError):
            return type(value).fromisoformat(wanted) if isinstance(value, datetime.date) else decimal.Decimal(wanted)
    return wanted


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, type):
        return None
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    elif isinstance(getattr(type(value), "model_fields", None), dict):
        names = list(type(value).model_fields)
    else:
        return None
    return {name: getattr(value, name) for name in names if hasattr(value, name)}


def _with_slots(value: Any, fields: dict[str, Any]) -> Any:
    changed = copy.copy(value)
    for field in dataclasses.fields(value):
        object.__setattr__(changed, field.name, fields.get(field.name))
    return changed
