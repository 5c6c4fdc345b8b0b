"""What every world is."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from faultkeep.core.data import Json
from faultkeep.core.step import Effect


class Busy(Exception):
    """The world cannot be looked at just now. Nothing is lost: the next look catches up."""


class LiveWorld(Protocol):
    """One trial's copy of a world. Its methods block, and are never called two at a time."""

    @property
    def location(self) -> str:
        """What `${world}` stands for."""
        ...

    def observe(self, *, thorough: bool = False) -> list[Effect]:
        """The changes since the last look, in order. A `thorough` look trusts no change log."""
        ...

    def redo(self, effects: Sequence[Effect]) -> None:
        """Make recorded changes again. Raises Diverged where the world is not as they found it."""

    def fork(self, folder: Path, undo: Sequence[Effect] = ()) -> "LiveWorld":
        """A throwaway copy, with these changes taken back."""
        ...

    def query(self, sql: str, seconds: float) -> list[tuple[Json, ...]]:
        """The first rows of a read-only query. Raises Unavailable if it cannot be answered."""
        ...

    def execute(self, sql: str) -> None:
        """Run statements, all or none. Raises Unavailable if they fail."""

    def resources(self) -> dict[str, tuple[str, ...]]:
        """What is observed, each with its columns."""
        ...

    def unobserved(self) -> list[str]:
        """The resources whose changes cannot be seen."""
        ...

    def close(self) -> None: ...
