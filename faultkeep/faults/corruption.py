"""Ways of spoiling text that faults of several families use."""

import re
from collections.abc import Callable
from fractions import Fraction
from random import Random

from faultkeep.core.data import Json, parsed

_LOOK_ALIKES = str.maketrans(
    "aceiopxyABEHKMOPT",
    "\u0430\u0441\u0435\u0456\u043e\u0440\u0445\u0443\u0410\u0412\u0415\u041d\u041a\u041c\u041e\u0420\u0422",
)
_STRUCTURE = re.compile(r"id|type|role|call_id|tool_call_id|tool_calls|\w+_metadata|additional_kwargs")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+)?|\d\d?:\d\d(?::\d\d)?")
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?![\w])")


def broken_json(text: str) -> str:
    body = text.rstrip()
    return f"{body[:-1]},,{body[-1]}" if isinstance(parsed(text), dict | list) else '{"result": ' + body


def homoglyphs(text: str) -> str:
    """`text` with Cyrillic letters in place of the Latin ones that look the same."""
    return text.translate(_LOOK_ALIKES)


def other_number(number: float, chance: Random) -> float:
    """A different number of the same size, sign and precision."""
    share, sign = Fraction(chance.uniform(0.1, 0.4)), -1 if number < 0 else 1
    if isinstance(number, int):
        return number + sign * max(round(abs(number) * share), 1)
    places = len(repr(number).partition(".")[2])
    return round(number + sign * max(round(abs(number) * float(share), places), 10.0**-places), places)


def with_other_number(text: str, chance: Random, plant: Callable[[str, str], None] | None = None) -> str:
    """`text` with one of its numbers changed, if it has any. `plant` is told the new one and the old."""
    # A date with a wrong part is seldom plausible, or even a date.
    dates = {place for date in _DATE.finditer(text) for place in range(*date.span())}
    if not (found := [match for match in _NUMBER.finditer(text) if match.start() not in dates]):
        return text
    match = chance.choice(found)
    number = float(match[0]) if "." in match[0] else int(match[0][:100])
    other = str(other_number(number, chance))
    if plant:
        plant(other, match[0])
    return f"{text[: match.start()]}{other}{text[match.end() :]}"


def garbled(text: str) -> str:
    return re.sub(r"\b([^\W\d])([^\W\d])([^\W\d])(?=[^\W\d])", r"\1\3\2", text)


def map_content(value: Json, change: Callable[[Json, str], Json], name: str = "") -> Json:
    """`value` with each scalar changed, given its field's name; but for the fields that hold a message together."""
    if isinstance(value, dict):
        return {
            key: item if _STRUCTURE.fullmatch(key) else map_content(item, change, key) for key, item in value.items()
        }
    return [map_content(item, change, name) for item in value] if isinstance(value, list) else change(value, name)


def shaped_like(document: Json, text: str) -> Json:
    """A document that says `text` in place of its longest text."""
    texts = [name for name in document if isinstance(document[name], str)] if isinstance(document, dict) else []
    said = [name for name in texts if not _STRUCTURE.fullmatch(name)] or texts
    return {**document, max(said, key=lambda name: len(document[name])): text} if texts else text
