"""Ways of spoiling text that faults of several families use."""

import re
from random import Random

from faultkeep.core.data import parsed

_LOOK_ALIKES = str.maketrans(
    "aceiopxyABEHKMOPT",
    "\u0430\u0441\u0435\u0456\u043e\u0440\u0445\u0443\u0410\u0412\u0415\u041d\u041a\u041c\u041e\u0420\u0422",
)
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?![\w])")


def broken_json(text: str) -> str:
    body = text.rstrip()
    return f"{body[:-1]},,{body[-1]}" if isinstance(parsed(text), dict | list) else '{"result": ' + body


def homoglyphs(text: str) -> str:
    """`text` with Cyrillic letters in place of the Latin ones that look the same."""
    return text.translate(_LOOK_ALIKES)


def other_number(number: float, chance: Random) -> float:
    """A different number of the same size, sign and precision."""
    places = len(repr(number).partition(".")[2]) if isinstance(number, float) else 0
    step = max(round(abs(number) * chance.uniform(0.1, 0.4), places), 10**-places)
    return round(number - step if number < 0 else number + step, places)


def with_other_number(text: str, chance: Random) -> str:
    """`text` with one of its numbers changed, if it has any."""
    if not (found := list(_NUMBER.finditer(text))):
        return text
    match = chance.choice(found)
    number = float(match[0]) if "." in match[0] else int(match[0][:100])
    return f"{text[: match.start()]}{other_number(number, chance)}{text[match.end() :]}"
