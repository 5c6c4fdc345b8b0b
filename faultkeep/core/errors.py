"""Faultkeep's exceptions. The type decides the exit code."""

from collections.abc import Sequence
from dataclasses import dataclass


class FaultkeepError(Exception):
    """Something that a person can act on. It is shown as its message, with no traceback."""


class BadInput(FaultkeepError):
    """An argument or a file is wrong. The message says where, what, and how to fix it."""


class Unavailable(FaultkeepError):
    """Something outside the agent failed: a server, a disk, a download."""


class Diverged(Exception):
    """A resumed trial cannot be brought back to its record, so it must start again."""


@dataclass(frozen=True)
class Problem:
    """One error in a file."""

    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.message}"


class BadFile(BadInput):
    """All the errors found in one file."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = tuple(sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0))
        super().__init__("\n".join(map(str, self.problems)))


def require_format(what: str, found: int, known: int) -> None:
    """Refuse stored data that a newer release wrote."""
    if found > known:
        raise BadInput(
            f"{what} is in format {found}, and this Faultkeep reads up to format {known}. Upgrade Faultkeep to open it."
        )
