"""The two classes that a kind of world implements: its settings, and one trial's copy."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.errors import Diverged, Unavailable
from faultkeep.core.settings import FieldError
from faultkeep.core.step import Effect, Op
from faultkeep.experiment.worlds import World
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.programs import FileChecker

# How many rows a query returns at most.
FIRST_ROWS = 20


class Busy(Exception):
    """The world cannot be observed right now. Nothing is lost: the next observation catches up."""


class NoCopy(Unavailable):
    """The world works, but no copy can be made of it."""


def change(resource: str, before: JsonObject | None, after: JsonObject | None, **facts: Json) -> Effect:
    """The effect that turns the row `before` of `resource` into `after`. `facts` are more fields of the effect."""
    op: Op = "insert" if before is None else "delete" if after is None else "update"
    return Effect(resource=resource, op=op, before=before, after=after, **facts)


def unobserved_writes(place: str, count: int = 1) -> Effect:
    """The marker for `count` writes to a `place` whose content the ledger does not show."""
    return Effect(resource=place, op="update", ignored=True, unobserved=count)


class LiveWorld(ABC):
    """One trial's copy of a world. Its methods block, and are never called two at a time."""

    # What `${world}` stands for.
    location: str

    @abstractmethod
    def observe(self, *, thorough: bool = False) -> list[Effect]:
        """The changes since the last call, in order. A `thorough` call trusts no change log. Raises Busy."""

    @abstractmethod
    def resources(self) -> dict[str, tuple[str, ...]]:
        """The columns of each observed resource."""

    def skip(self) -> None:
        """Take the changes since the last look for the starting state. Raises Busy."""
        self.observe()

    def redo(self, effects: Sequence[Effect]) -> None:
        """Apply recorded `effects` again. Raises Diverged if that cannot be done, and the trial then restarts."""
        raise Diverged("this kind of world cannot put a recorded write back")

    def fork(self, folder: Path, undo: Sequence[Effect] = ()) -> "LiveWorld":
        """A throwaway copy in `folder`, with the latest effects `undo` taken back. Raises Unavailable."""
        raise NoCopy("this kind of world cannot be copied")

    def query(self, sql: str, seconds: float) -> list[tuple[Json, ...]]:
        """The first rows of the read-only query `sql`. Raises Unavailable if it fails or takes over `seconds`."""
        raise Unavailable("this kind of world takes no SQL")

    def execute(self, sql: str) -> None:
        """Run the statements in `sql`, all or none. Raises Unavailable if they fail."""
        raise Unavailable("this kind of world takes no SQL")

    def references(self) -> dict[str, dict[str, str]]:
        """The declared foreign keys, as `table.column` by table and column."""
        return {}

    def primary_keys(self) -> dict[str, tuple[str, ...]]:
        """The columns of each declared primary key, by table."""
        return {}

    def unobserved(self) -> list[str]:
        """The resources whose changes cannot be seen."""
        return []

    def close(self) -> None:  # noqa: B027
        """Release what it holds. Its folder is removed for it."""


class WorldKind(World):
    """The settings of one kind of world. Its fields are its keys, and one of them is named `kind`'s value."""

    # Its place in lists of kinds.
    rank: ClassVar[int] = 100
    # Whether it can be restored `at` a fixed location.
    takes_at: ClassVar[bool] = False
    # The keys in which it fills placeholders, and whether `${world}` is among those.
    templates: ClassVar[tuple[str, ...]] = ()
    fills_location: ClassVar[bool] = False
    # The resource of the effects that change its schema.
    schema_resource: ClassVar[str | None] = None
    # Whether it applies `ignore` itself. Otherwise the patterns name resources and columns.
    applies_ignore: ClassVar[bool] = False

    @classmethod
    def known_keys(cls) -> list[str]:
        return [key for key in super().known_keys() if key != "at" or cls.takes_at]

    @abstractmethod
    def restore(self, name: str, folder: Path, environment: Environment, *, allow_remote: bool) -> LiveWorld:
        """A fresh copy of the world called `name`, which may create `folder` for its files. Raises Unavailable.

        `environment` has the experiment's `folder`, fills placeholders, and `masks` secrets and whatever differs
        between copies. Servers on other machines may be used only with `allow_remote`.
        """

    def preflight(self, checker: FileChecker, checks: Sequence[JsonObject]) -> Iterable[FieldError]:
        """Why it could not be restored, or could not serve the `checks` that may read it, as `((key,), message)`.

        The files that decide its content go into `checker.files`.
        """
        return ()

    def query_error(self, sql: object) -> str:
        """Why a check's `sql` could never run on it, or an empty string."""
        hint = "Use python or command, or name another 'world'."
        return "" if self.takes_sql else f"a {self.kind} world takes no SQL. {hint}"

    def seed_state(self, folder: Path) -> object:
        """A value that changes if the seed in the experiment's `folder` is written. None if it is not watched."""
        return None

    def seed_is_intact(self, folder: Path, view: Path) -> bool:
        """Whether the seed in a trial's `view` holds just what the one in `folder` does, though its state changed."""
        return False
