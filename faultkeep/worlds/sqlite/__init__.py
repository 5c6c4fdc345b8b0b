"""A SQLite database as a world, observed from outside: nothing is added to it, and a look takes no lock.

`files` finds the pages that commits have changed, `btree` finds the rows that those pages hold, and `mirror` has
SQLite read those rows in a private copy, before and after it takes the pages. Commits that are still in a
write-ahead log are taken one by one. Of any others only the sum is left, and their effects are marked `summed`.
"""

import filecmp
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from faultkeep.core.data import JsonObject
from faultkeep.core.errors import Unavailable
from faultkeep.core.settings import FieldError
from faultkeep.evidence.files import missing_hint
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.programs import FileChecker
from faultkeep.worlds.base import LiveWorld, WorldKind
from faultkeep.worlds.sqlite.seed import check_seed, checkpointed
from faultkeep.worlds.sqlite.tables import SCHEMA, syntax_error
from faultkeep.worlds.sqlite.world import SqliteWorld


class SqliteKind(WorldKind):
    """`sqlite` is the seed: a SQL script or a database file."""

    kind, rank, schema_resource = "sqlite", 1, SCHEMA
    takes_sql = takes_at = linkable = True

    sqlite: str

    @property
    def seed(self) -> str:
        return self.sqlite

    @property
    def at_is_path(self) -> bool:
        return bool(self.at)

    def restore(self, name: str, folder: Path, environment: Environment, *, allow_remote: bool) -> LiveWorld:
        root = environment.folder
        return SqliteWorld.restore(root / self.sqlite, folder, root / self.at if self.at else None)

    def preflight(self, checker: FileChecker, checks: Sequence[JsonObject]) -> Iterator[FieldError]:
        if not os.path.isfile(seed := checker.folder / self.sqlite):
            yield ("sqlite",), f"there is no file '{self.sqlite}'. {missing_hint(seed)}"
            return
        checker.files.add(seed)
        if self.at is not None:
            at = checker.folder / self.at
            if at.exists() and at.samefile(seed):
                yield ("at",), "this is the seed itself, and every trial would overwrite it. Name another file."
            elif not at.parent.is_dir():
                yield ("at",), missing_hint(at)
            elif at.is_dir():
                yield ("at",), "this is a folder. Name the database's file."
        try:
            check_seed(seed)
        except Unavailable as error:
            yield ("sqlite",), f"{error}."

    def query_error(self, sql: object) -> str:
        return syntax_error(sql)

    def seed_state(self, folder: Path) -> object:
        """A write may stay in the write-ahead log. A reader creates an empty log, which does not count."""
        found = []
        for suffix in ("", "-wal"):
            with suppress(OSError):
                status = os.stat(f"{folder / self.sqlite}{suffix}")
                found += [(status.st_size, status.st_mtime_ns)] * bool(status.st_size)
        return found

    def seed_is_intact(self, folder: Path, view: Path) -> bool:
        """In its view a reader is the database's last connection, and so moves the log into the file."""
        real = folder / self.sqlite
        with suppress(OSError, sqlite3.Error), TemporaryDirectory() as copies:
            if os.path.getsize(f"{real}-wal") and not real.samefile(view / self.sqlite):
                ours, theirs = Path(copies, "real"), Path(copies, "view")
                return filecmp.cmp(checkpointed(real, ours), checkpointed(view / self.sqlite, theirs), shallow=False)
        return False
