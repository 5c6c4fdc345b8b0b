"""The `${name}` syntax of experiment files."""

import re
from collections.abc import Callable

from faultkeep.core.data import Json

_PLACEHOLDER = re.compile(r"\$\$\{|\$\{([^{}]*)\}")


def names_in(text: str) -> list[str]:
    return [match[1] for match in _PLACEHOLDER.finditer(text) if match[1] is not None]


def fill(text: str, value_of: Callable[[str], str]) -> str:
    """Fill placeholders in one pass, so that a value is never read as a template. `$${` is a literal `${`."""
    return _PLACEHOLDER.sub(lambda match: "${" if match[1] is None else value_of(match[1]), text)


def map_text(value: Json, change: Callable[[str], Json]) -> Json:
    """A JSON value with `change` applied to each string in it."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_text(item, change) for item in value]
    return value
