"""Roles that the names of an agent's tools and tables suggest. They are only ever written as comments."""

import re
from collections.abc import Iterable

from faultkeep.checks.roles import words
from faultkeep.core.text import as_yaml

_LOG = re.compile(r"\b(logs?|audit\w*|history|traces?|idempotency)\b")
_HANDOFF = re.compile(r"\b(escalat\w+|hand ?(off|over)s?|humans?|on ?call|dead letters?|(create|open) (ticket|case))\b")
_UNDO = re.compile(r"(?:cancel|void|refund|reverse|revoke|release|undo) (.+)")
_READ = re.compile(r"(get|list|find|search|read|fetch|show|look ?up)\b")


def proposed_roles(names: Iterable[str]) -> list[str]:
    """Comment lines for the roles that `names` suggest, or none."""
    writing = {name: words(name) for name in sorted(names) if not _READ.match(words(name))}
    objects = {name: found[1] for name, text in writing.items() if (found := _UNDO.fullmatch(text))}
    undoes = {
        name: other
        for name, what in objects.items()
        for other, text in writing.items()
        if other not in objects and text.removesuffix("s").endswith(what.removesuffix("s"))
    }
    roles = {
        "logs": [name for name, text in writing.items() if _LOG.search(text)],
        "handoffs": [name for name, text in writing.items() if _HANDOFF.search(text)],
        "undoes": undoes,
    }
    lines = [f"#   {role}: {as_yaml(value)}" for role, value in roles.items() if value]
    return ["# roles:  # guessed from their names; uncomment those that are true", *lines] if lines else []
