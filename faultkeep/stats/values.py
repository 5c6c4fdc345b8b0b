"""Finding a value in what an agent sent, wrote or said."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from faultkeep.core.data import Json, as_text, is_number, parsed
from faultkeep.core.step import Effect

# A number by itself: no part of a longer one, of an id such as A-65, or of a date or time.
_NUMBER = re.compile(r"(?<!\w)(?<!\d[.:/])(?<!\w-)(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?!\w|[.:/-]\d)")
_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_FLAGS = {"true": ("true", "1"), "false": ("false", "0")}


@dataclass(frozen=True)
class Sought:
    """A value as text. A number is found by its size, whatever its sign or spelling, and words only whole."""

    text: str

    @property
    def flag(self) -> bool:
        return self.text in _FLAGS

    @property
    def common(self) -> bool:
        """Whether it could turn up anywhere by chance."""
        if self._number is not None:
            return self._number < 10 and self._number == int(self._number)
        return self.flag or len(self.text) < 4

    def found_in(self, text: str) -> bool:
        if self.flag:
            return text.lower() in _FLAGS[self.text]
        if self._number is not None:
            return self._number in numbers_in(text)
        return bool(self.text.strip() and self._words.search(text))

    def without(self, text: str) -> str:
        return self._words.sub(" ", text)

    @cached_property
    def _number(self) -> Decimal | None:
        return Decimal(self.text).copy_abs() if _PLAIN_NUMBER.fullmatch(self.text) else None

    @cached_property
    def _words(self) -> re.Pattern[str]:
        return re.compile(rf"(?<!\w)(?<!\w-){re.escape(self.text)}(?!-?\w)", re.IGNORECASE)


def numbers_in(text: str) -> set[Decimal]:
    return {Decimal(found.replace(",", "")) for found in _NUMBER.findall(text)}


def fields(value: Json, name: str = "") -> Iterator[tuple[str, str]]:
    """Each scalar in a JSON value as text, with the name that it stands under."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from fields(item, key)
    else:
        yield name, as_text(value)


def text_fields(text: str) -> list[tuple[str, str]]:
    value = parsed(text)
    return list(fields(value)) if isinstance(value, dict | list) else [("", text)]


def written(effect: Effect) -> Iterator[tuple[str, str]]:
    """What an effect put into the world, and how far it moved each number. What was there before is not its doing."""
    before = effect.before or {}
    for name in effect.changed:
        if name not in effect.generated:
            yield from fields(value := effect.values[name], name)
            if is_number(value) and is_number(before.get(name)):
                yield f"{name} change", f"{round(value - before[name], 9):.15g}"
