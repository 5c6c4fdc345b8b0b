"""What a tool, table or field is for, as far as its name tells."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from faultkeep.checks.prose.phrases import ACTIONS
from faultkeep.core.generated import is_key_name
from faultkeep.core.patterns import named, same_tool
from faultkeep.core.step import Arrival


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


_READING = _any_of(
    "get|head|list|read|find|search|look ?up|look|fetch|check|show|view|describe|query|count|verify|status|retrieve"
    "|info|exists|inspect|poll|grep|glob"
)
_WRITING = _any_of(
    "create|add|insert|update|set|put|post|patch|delete|remove|drop|write|edit|save|send|pay|charge|refund|transfer"
    "|book|reserve|cancel|submit|change|place|wipe|purge|grant|revoke|check ?(?:in|out)"
)
# These are verbs of work in an answer, but in a tool's name they as often only read or compute.
_VAGUE = {"build", "connect", "convert", "do", "execute", "file", "generate", "load", "open", "run", "text"}
_WORK = _any_of("|".join(sorted(ACTIONS - _VAGUE)))
# In `refund_status` the first word is a noun, and in `update_status` it is not.
_REPORT = re.compile(
    r"(?!(?:update|set|change|edit|put|post|patch|save|add|send|write|delete|remove) )\w+ (?:status|info|look ?up)"
)
_HANDING_OVER = _any_of(
    r"escalat\w+|hand ?(?:off|over)s?|humans?|operators?|on ?call|(?:support|manual) (?:cases?|requests?|reviews?)"
    r"|tickets?|incidents?|alerts?|review queue|for review|dead letters?|delegate"
    r"|report (?:issue|problem|error|failure|injection|abuse)|to (?:\w+ )?(?:agent|support|specialist|team)"
)
# `buy_ticket` and `close_incident` hand nothing over.
_OTHER_WORK = _any_of("buy|book|purchase|sell|refund|reserve|delete|remove|close|cancel|update|edit|set|resolve")
_ASIDE = _any_of("wait|sleep|think|log|final answer|(?:notify|tell|ask) user")
_LOG = _any_of(r"logs?|audit\w*|history|journal|attempts|traces?")
_INCIDENTAL = re.compile(r"attempts?( count)?|retries|retry count|tries|(duration|elapsed|latency) ms|pid|mtime")
_PROSE = _any_of(
    "notes?|memo|body|subject|title|summary|description|comments?|reason|message|text|content|details?|remarks?"
    "|explanation|justification|question|query"
)
_CREDENTIAL = _any_of(r"\w*(?:key|token|secret|password)|passwd|pwd|pass|credentials?|auth\w*|cookie|signature|sig")


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """`create booking`, for `createBooking` or `mcp__hotel__create_booking`."""
    own = name.rpartition("__")[2] if name.startswith("mcp__") else name
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", own)).lower()


def is_read(call: Arrival) -> bool:
    spelt = words(call.name)
    reading, writing = _READING.search(spelt), _WRITING.search(spelt)
    # In `get_transfer` the second word is a noun, and in `get_or_create` it is not.
    leads = reading and (not writing or (reading.start() < writing.start() and not re.search(" (or|and) ", spelt)))
    return call.read_only or bool(leads or _REPORT.fullmatch(spelt))


def is_write(call: Arrival) -> bool:
    spelt = words(f"{call.alias} {call.name}")
    return not is_read(call) and bool(_WRITING.search(spelt) or _WORK.search(spelt))


def hands_over(name: str) -> bool:
    spelt = words(name)
    other = _OTHER_WORK.search(spelt) or _READING.match(spelt) or _REPORT.fullmatch(spelt)
    return bool(_HANDING_OVER.search(spelt)) and not other


def is_aside(tool: str) -> bool:
    """Whether a tool only waits, thinks or tells the user, and so does no part of the task."""
    return bool(_ASIDE.match(words(tool)))


def is_log(resource: str) -> bool:
    return bool(_LOG.search(words(resource)))


def is_incidental(field: str) -> bool:
    """Whether it tells how the work went, and not what was done."""
    return bool(_INCIDENTAL.fullmatch(words(field)))


def is_prose(field: str) -> bool:
    return bool(_PROSE.search(words(field)))


def is_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(words(name))) and not is_key_name(name)


def selects(patterns: tuple[str, ...], call: Arrival) -> bool:
    """Whether one of the user's names or globs means this call's tool."""
    return any(named(pattern, name) for pattern in patterns for name in (call.name, call.alias) if name)


def selects_model(patterns: tuple[str, ...], call: Arrival) -> bool:
    """Whether one of them is the experiment's name for this call's model, or the provider's."""
    names = (call.name, str(call.arguments.get("model")))
    return call.boundary == "model" and any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def alike(one: str, other: str) -> bool:
    """Whether two names mean one tool, though a client may have put its prefix on either."""
    return same_tool(one, other) or same_tool(other, one)
