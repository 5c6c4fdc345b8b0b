"""Recognising generated ids and timestamps, which differ on every run."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from faultkeep.core.data import Json

_ID = re.compile(
    r"(?<![0-9A-Za-z])(?:"
    r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
    r"|(?=[0-9]*[a-fA-F])(?=[a-fA-F]*[0-9])[0-9a-fA-F]{8,}"
    r"|(?<=Chunk ID: )[0-9a-f]{6}"
    r"|(?=[A-Za-z]*[0-9]+[A-Za-z]+[0-9])[0-9A-Za-z]{16,}"
    r")(?![0-9A-Za-z])"
)
# As Stripe's and Clerk's: a prefix, and then letters and digits that are no words.
_OBJECT_ID = re.compile(r"(?<=[a-z]_)(?![A-Z]?[a-z]{2,}(?:[A-Z][a-z]{2,})*\d*(?![^\W_]))[0-9A-Za-z]{14,}(?![^\W_])")
_TIME = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?"
    r"|(?<![\d.])[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?(?!\d)"
)
_STOPWATCH = re.compile(
    r"(?<=Wall time: )\d+ seconds|"
    r"\b\d\d?:\d\d:\d\d(?:\.\d+)?(?: ?[AP]M)?|\b\d+(?:\.\d+ ?(?:ms|s|secs?|seconds)| ?ms)\b"
)
_KEY_NAME = re.compile(r".*idempoten.*|(client)?request(id|key|token)|clienttoken|dedup\w*|operationid")
# A time with no zone may be local, so "now" is wide enough for every offset.
_NOW = 15 * 3600


def ids_in(text: str) -> set[str]:
    return set(ids_in_order(text))


def object_ids_in(text: str) -> list[str]:
    """The ids in `text` in order, with the shorter ones that an API gives its objects, as in `cus_NffrFeUfNV2Hib`."""
    found = {match.start(): match[0] for pattern in (_OBJECT_ID, _ID) for match in pattern.finditer(text)}
    return [found[start] for start in sorted(found)]


def ids_in_order(text: str) -> list[str]:
    return _ID.findall(text)


def without_ids_and_times(text: str) -> str:
    return _STOPWATCH.sub("<time>", _TIME.sub("<time>", _ID.sub("<id>", text)))


def times_in(text: str) -> list[str]:
    return _TIME.findall(text)


def seconds_after(value: Json, moment: float) -> float | None:
    """How long after `moment` a timestamp lies, or None if `value` is none."""
    text = str(value)
    if not _TIME.fullmatch(text):
        return None
    if "-" not in text:
        return min((float(text) / scale - moment for scale in (1, 1e3, 1e6, 1e9)), key=abs)
    try:
        stamp = datetime.fromisoformat(text)
    except ValueError:
        return None
    return (stamp if stamp.tzinfo else stamp.replace(tzinfo=UTC)).timestamp() - moment


def is_about(value: Json, moment: float) -> bool:
    """Whether `value` is a timestamp taken at about `moment`, as opposed to a date that someone chose."""
    distance = seconds_after(value, moment)
    return distance is not None and abs(distance) < _NOW


def is_key_name(name: str) -> bool:
    """Whether a field with this name is an idempotency key."""
    return bool(_KEY_NAME.fullmatch(re.sub(r"[^a-z]", "", name.lower())))


def idempotency_key(values: Mapping[str, Json]) -> str:
    """The idempotency key among `values`, at any depth, or an empty string."""
    for name, value in values.items():
        if isinstance(value, Mapping):
            if key := idempotency_key(value):
                return key
        elif value not in (None, "") and is_key_name(name):
            return str(value)
    return ""
