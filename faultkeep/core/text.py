"""Helpers for the wording of messages."""

import json
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from faultkeep.core.data import Json, as_text

MOST_CHOICES = 24


def suggestion(word: str, choices: Iterable[str], otherwise: str | None = None) -> str:
    """The likely fix for a `word` that is not among `choices`. If none is close, `otherwise` or else their list."""
    known = sorted(set(choices))
    if close := get_close_matches(word.lower(), known, n=1, cutoff=0.65):
        return f"Did you mean '{close[0]}'?"
    if otherwise is not None:
        return otherwise
    if not known:
        return "There are none to choose from."
    more = ", ..." if len(known) > MOST_CHOICES else "."
    return f"Choose from: {', '.join(known[:MOST_CHOICES])}{more}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def clipped(text: str, width: int) -> str:
    """`text` on one line of at most `width` characters."""
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width and len(text) <= width * 8 else line[: width - 1] + "…"


def both_ends(text: str, width: int) -> str:
    """`text` on one line of about `width` characters. Tasks often differ at the end, and answers conclude there."""
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width // 2]}…{line[-width // 2 :]}"


def pairs(values: Mapping[str, Json], width: int = 100) -> str:
    """`guest=Ada, room=12`."""
    shown = {key: clipped(as_text(value), 40) or '""' for key, value in values.items()}
    return clipped(", ".join(f"{key}={text}" for key, text in shown.items()), width)


def seconds(duration: float) -> str:
    return f"{duration * 1000:g}ms" if 0 < duration < 1 else f"{duration:g}s"


def as_yaml(value: Json) -> str:
    """YAML on one line, quoted only where it must be."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_yaml(key)}: {as_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    bare = isinstance(value, str) and re.fullmatch(r"[A-Za-z_]([\w./ '-]*[\w.])?", value)
    return (
        str(value)
        if bare and value.lower() not in {"true", "false", "null"}
        else json.dumps(value, ensure_ascii=not str(value).isprintable())
    )
