"""Matching a user's `where` values and tool names against what the agent sent."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from faultkeep.core.data import Json


def fits(wanted: Json, found: Json) -> bool:
    """Whether `found` holds what `wanted` names. A number equals its own spelling: 12 fits "12"."""
    if isinstance(wanted, Mapping):
        return isinstance(found, Mapping) and all(key in found and fits(wanted[key], found[key]) for key in wanted)
    if isinstance(wanted, str) != isinstance(found, str) and wanted is not None and found is not None:
        return str(wanted) == str(found)
    return bool(wanted == found)


def carries(arguments: Mapping[str, Json], tool: str, values: Mapping[str, Json]) -> bool:
    """Whether a function's `arguments` hold the `values` of a model's call to `tool`: by name, or in one object.

    A call with no values is told by the tool's name among the arguments, or by there being none that are data.
    """
    if not values:
        return tool in arguments.values() or all(str(value).startswith("<") for value in arguments.values())
    return any(fits(values, found) for found in (arguments, *arguments.values()))


def same_tool(shown: str, tool: str) -> bool:
    """Whether a model's name for a tool, perhaps `mcp__hotel__book` or `hotel-book`, means `tool`."""
    return shown == tool or (shown.endswith(tool) and shown[-len(tool) - 1] in "_-./:")


def named(pattern: str, name: str) -> bool:
    """Whether a name or glob selects a tool, with or without an MCP client's prefix."""
    return fnmatchcase(name, pattern) or (name.startswith("mcp__") and fnmatchcase(name.rpartition("__")[2], pattern))
