"""`Record`, the base of everything that is written to a history, and helpers for JSON values."""

import json
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

from pydantic import BaseModel, ConfigDict

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]
_GIVEN: dict[frozenset[str], set[str]] = {}


class Record(BaseModel):
    """Frozen, plain data. A new field needs a default, so that older histories still open."""

    model_config = ConfigDict(frozen=True)

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def compacted(self) -> Self:
        """The same record, in half the memory, for one of thousands that are held.

        Pydantic gives each model its own set of the fields that were given. Frozen ones can share theirs.
        """
        given = self.model_fields_set
        object.__setattr__(self, "__pydantic_fields_set__", _GIVEN.setdefault(frozenset(given), given))
        for value in self.__dict__.values():
            for part in value if isinstance(value, tuple) else (value,):
                if isinstance(part, Record):
                    part.compacted()
        return self


def canonical(value: Json) -> str:
    """Serialise a JSON value so that equal values give equal text."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=str)


def parsed(text: str | bytes) -> Json:
    """The JSON value in `text`, or None where it holds none."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def parsed_object(text: str | bytes) -> JsonObject:
    """The JSON object in `text`, or an empty one where it holds anything else."""
    value = parsed(text)
    return value if isinstance(value, dict) else {}


def json_values(text: str) -> Json:
    """As `parsed`, but several values in a row are a list: MCP servers send a list as one block per item."""
    decoder, values, rest = json.JSONDecoder(), [], text.strip()
    try:
        while rest:
            value, end = decoder.raw_decode(rest)
            values.append(value)
            rest = rest[end:].lstrip()
    except (ValueError, RecursionError):
        return None
    return values[0] if len(values) == 1 else values or None


def as_text(value: Json) -> str:
    """A string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """The length of the common prefix of two sequences."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def at_path(value: Json, path: Sequence[str]) -> Json:
    """The value at a path of keys and indexes. Raises LookupError."""
    try:
        for key in path:
            value = value[int(key) if key.isdecimal() and not (isinstance(value, dict) and key in value) else key]
    except TypeError as error:
        raise LookupError(key) from error
    return value


def leaves(value: Json) -> list[Json]:
    """Every scalar inside a JSON value."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]
