"""What every world is."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.errors import Unavailable
from faultkeep.core.step import Effect, Op

# How much of its answer a query gives.
FIRST_ROWS = 20


class Busy(Exception):
    """The world cannot be looked at just now. Nothing is lost: the next look catches up."""


class NoCopy(Unavailable):
    """The world is sound, but no copy can be made of it."""


def change(resource: str, before: JsonObject | None, after: JsonObject | None, **facts: Json) -> Effect:
    """The effect that turns `before` into `after`."""
    op: Op = "insert" if before is None else "delete" if after is None else "update"
    return Effect(resource=resource, op=op, before=before, after=after, **facts)


class WithoutSql:
    def query(self, sql: str, seconds: float) -> list[tuple[Json, ...]]:
        raise Unavailable("this kind of world takes no SQL")

    def execute(self, sql: str) -> None:
        self.query(sql, 0)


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
        """A throwaway copy, with these changes, which are its latest, taken back. Raises Unavailable."""
        ...

    def query(self, sql: str, seconds: float) -> list[tuple[Json, ...]]:
        """The first rows of a read-only query. Raises Unavailable if it cannot be answered."""
        ...

    def execute(self, sql: str) -> None:
        """Run statements, all or none. Raises Unavailable if they fail."""

    def resources(self) -> dict[str, tuple[str, ...]]:
        """What is observed, each with its columns."""
        ...

    def references(self) -> dict[str, dict[str, str]]:
        """The declared foreign keys, as `table.column` by table and column."""
        return {}

    def primary_keys(self) -> dict[str, tuple[str, ...]]:
        """The columns of each declared primary key, by table."""
        return {}

    def unobserved(self) -> list[str]:
        """The resources whose changes cannot be seen."""
        ...

    def close(self) -> None: ...
