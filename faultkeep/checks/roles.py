"""Which calls and writes the user's names and globs select, and the roles that an experiment gives them."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from faultkeep.core.evidence import Evidence
from faultkeep.core.patterns import named, same_tool
from faultkeep.core.step import Arrival, Effect, Step


def selects(patterns: Sequence[str], call: Arrival) -> bool:
    """Whether one of the user's names or globs means this call's tool."""
    return any(named(pattern, name) for pattern in patterns for name in (call.name, call.alias) if name)


def selects_model(patterns: tuple[str, ...], call: Arrival) -> bool:
    """Whether one of them is the experiment's name for this call's model, or the provider's."""
    names = (call.name, str(call.arguments.get("model")))
    return call.boundary == "model" and any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def names_write(patterns: Sequence[str], effect: Effect, calls: Sequence[Step]) -> bool:
    """Whether one of them is the effect's resource, or the tool of every call that may have made it."""
    by_tool = bool(patterns and calls) and all(selects(patterns, step.call) for step in calls)
    return by_tool or any(fnmatchcase(effect.resource.lower(), pattern.lower()) for pattern in patterns)


def is_handoff(step: Step, trial: Evidence) -> bool:
    """Whether `roles.handoffs` names a call's tool, or a resource that it wrote."""
    patterns = trial.meaning.roles.handoffs
    wrote = (effect for effect in trial.ledger if step.number in effect.steps)
    return bool(patterns) and (selects(patterns, step.call) or any(names_write(patterns, e, ()) for e in wrote))


def only_reads(call: Arrival, trial: Evidence) -> bool:
    """Whether its server, its HTTP method or `roles.reads` says that a call only reads."""
    return call.read_only or selects(trial.meaning.roles.reads, call)


def alike(one: str, other: str) -> bool:
    """Whether two names mean one tool, though a client may have put its prefix on either."""
    return same_tool(one, other) or same_tool(other, one)


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """`create booking`, for `createBooking` or `mcp__hotel__create_booking`."""
    own = name.rpartition("__")[2] if name.startswith("mcp__") else name
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", own)).lower()
