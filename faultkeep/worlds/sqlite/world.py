"""One trial's SQLite database."""

import re
import shutil
import sqlite3
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from faultkeep.core.bulk import count
from faultkeep.core.data import Json
from faultkeep.core.errors import Diverged, Unavailable
from faultkeep.core.step import Effect
from faultkeep.worlds.base import FIRST_ROWS, Busy, LiveWorld
from faultkeep.worlds.sqlite.files import DatabaseFiles
from faultkeep.worlds.sqlite.lazy import LazyCopy
from faultkeep.worlds.sqlite.mirror import Mirror
from faultkeep.worlds.sqlite.seed import create_database
from faultkeep.worlds.sqlite.tables import SCHEMA, Row, Schema, compiles, connect, quoted, references, to_json

_FILE = "world.db"
_CREATES = r"CREATE ((VIRTUAL )?TABLE|VIEW|(UNIQUE )?INDEX) "
# A smaller database is mirrored at once.
_LARGE = 16 * 2**20
_LOCKED = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED}


class SqliteWorld(LiveWorld):
    """The database at `path`, with its mirror in `folder`. It may be a fresh copy of the file `original`."""

    def __init__(self, path: Path, folder: Path, original: Path | None = None) -> None:
        self._connect: Callable[[], sqlite3.Connection] = partial(connect, path)
        self._path, self.location = path, str(path)
        self._unreported: list[Effect] = []
        self._fatal_error: Unavailable | None = None
        with _translated_errors(path):
            lazy = original is not None and _can_stand_in(original, path)
            copy = LazyCopy(original if original and lazy else path, folder / ".mirror", lazy=lazy)
            self._files = DatabaseFiles(path)
            # Nobody else has a file in the folder yet, so its copy need not be compared.
            self._mirror = Mirror(copy, self._files.patches(copy, copied=lazy or path.parent == folder))

    @classmethod
    def restore(cls, seed: Path, folder: Path, at: Path | None = None) -> "SqliteWorld":
        """A fresh world in `folder`; or over the database `at`, which a running server may hold open."""
        folder.mkdir(parents=True)
        create_database(seed, folder / _FILE)
        if at is not None:
            with (
                _translated_errors(at),
                closing(connect(folder / _FILE)) as fresh,
                closing(connect(at, timeout=10)) as live,
            ):
                # A backup would wait for a lock without end.
                live.executescript("BEGIN EXCLUSIVE; ROLLBACK")
                fresh.backup(live)
        return cls(at, folder) if at else cls(folder / _FILE, folder, seed)

    def move_to(self, copy: Path, connect: Callable[[], sqlite3.Connection]) -> None:
        """Observe `copy` from now on, which began as this database. Only `connect` opens it with SQLite."""
        self._path, self._connect = copy, connect
        with _translated_errors(copy):
            self._files.move_to(copy)

    def observe(self, *, thorough: bool = False) -> list[Effect]:
        self._catch_up()
        if thorough:
            self._catch_up(thorough=True)
        effects, self._unreported = self._unreported, []
        return effects

    def skip(self) -> None:
        with _translated_errors(self._path):
            if patches := self._files.patches(self._mirror.file):
                self._mirror.skip(patches)
        self._unreported = []

    def redo(self, effects: Sequence[Effect]) -> None:
        if self._mirror.schema.opaque:
            raise Diverged("the database has a virtual table whose rows are not recorded")
        try:
            with closing(self._connect()) as connection:
                for batch in _batches([effect for effect in effects if not effect.traceless]):
                    _write(connection, batch)
                    self._catch_up()
        except (sqlite3.Error, LookupError, ValueError, Busy) as error:
            raise Diverged(f"a recorded write cannot be put back ({error})") from error

    def fork(self, folder: Path, undo: Sequence[Effect] = ()) -> "SqliteWorld":
        return SqliteWorld(self.copy(folder, undo), folder)

    def copy(self, folder: Path, undo: Sequence[Effect] = ()) -> Path:
        """A file in the new `folder` with the database as it is, but for the latest effects `undo`."""
        folder.mkdir(parents=True)
        self._catch_up()
        self._mirror.file.fill()
        shutil.copyfile(self._mirror.file.path, folder / _FILE)
        rowless = {SCHEMA, *self._mirror.schema.opaque}
        if backwards := [
            e.replace(before=e.after, after=e.before) for e in reversed(undo) if e.resource not in rowless
        ]:
            try:
                with closing(connect(folder / _FILE)) as copy:
                    _write(copy, backwards)
            except (sqlite3.Error, LookupError, ValueError) as error:
                raise Unavailable(f"the latest write cannot be undone in a copy of the world ({error})") from error
        return folder / _FILE

    def query(self, sql: str, seconds: float) -> list[tuple[Json, ...]]:
        deadline = time.monotonic() + seconds
        try:
            self._catch_up()
            with closing(self._mirror.connect(rows=True)) as connection:
                connection.execute("PRAGMA query_only = ON")
                connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
                rows = connection.execute(sql)
                if rows.description is None:
                    raise Unavailable("it is not a query")
                return [tuple(map(to_json, row)) for row in rows.fetchmany(FIRST_ROWS)]
        except (sqlite3.Error, Busy) as error:
            raise Unavailable(str(error)) from error

    def takes(self, sql: str) -> bool:
        """Whether it has the tables and columns that the first statement of `sql` names."""
        with closing(self._mirror.connect()) as connection:
            return compiles(connection, sql)

    def execute(self, sql: str) -> None:
        try:
            with closing(self._connect()) as connection:
                connection.executescript(f"BEGIN IMMEDIATE;\n{sql}\n;COMMIT")
        except sqlite3.Error as error:
            raise Unavailable(str(error)) from error

    def resources(self) -> dict[str, tuple[str, ...]]:
        return {name: table.columns for name, table in self._mirror.schema.tables.items()}

    def references(self) -> dict[str, dict[str, str]]:
        with closing(self._mirror.connect()) as connection:
            return references(connection, self._mirror.schema.tables)

    def primary_keys(self) -> dict[str, tuple[str, ...]]:
        return {name: table.primary_key for name, table in self._mirror.schema.tables.items() if table.primary_key}

    def unobserved(self) -> list[str]:
        return self._mirror.schema.opaque

    def close(self) -> None:
        self._files.close()
        self._mirror.close()

    def _catch_up(self, *, thorough: bool = False) -> None:
        # After a patch that could not be taken, the mirror is no longer a state that the database has had.
        if self._fatal_error:
            raise self._fatal_error
        try:
            with _translated_errors(self._path):
                for patch in self._files.patches(self._mirror.file, thorough=thorough):
                    effects = self._mirror.follow(patch)
                    if patch.commits is None or patch.commits > 1:
                        effects = [effect.replace(summed=True) for effect in effects]
                        if (traceless := (patch.commits or 1) - count(effects)) > 0:
                            effects.append(Effect(resource=SCHEMA, op="update", ignored=True, traceless=traceless))
                    self._unreported += effects
        except Unavailable as error:
            self._fatal_error = error
            raise


def _can_stand_in(original: Path, copy: Path) -> bool:
    """Whether `original` is large, whole in its one file, and was not changed when `copy` was made ready."""
    if original.stat().st_size < _LARGE or any(Path(f"{original}{end}").exists() for end in ("-wal", "-journal")):
        return False
    with original.open("rb") as one, copy.open("rb") as other:
        return one.read(100) == other.read(100)


@contextmanager
def _translated_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, struct.error, IndexError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _LOCKED:
            raise Busy(f"{path.name} is locked") from error
        raise Unavailable(f"the world's database cannot be read: {error}") from error


def _batches(effects: Sequence[Effect]) -> Iterator[list[Effect]]:
    """Split where a row is written again, so that a look after each batch sees every write."""
    batch: dict[str, Effect] = {}
    for effect in effects:
        if (row := repr((effect.resource, effect.row))) in batch:
            yield list(batch.values())
            batch = {}
        batch[row] = effect
    yield list(batch.values())


def _write(connection: sqlite3.Connection, effects: Sequence[Effect]) -> None:
    """Make exactly these changes. The user's triggers are held off, as what they did is among them."""
    connection.execute("PRAGMA synchronous = OFF")
    connection.execute("BEGIN IMMEDIATE")
    triggers = connection.execute(
        "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' ORDER BY rowid"
    ).fetchall()
    for name, _ in triggers:
        connection.execute(f"DROP TRIGGER {quoted(name)}")
    tables = Schema(connection).tables
    # A row may need a unique value that a later effect sets free.
    waiting: list[tuple[str, Row]] = []
    for effect in effects:
        if effect.resource != SCHEMA:
            table = tables[effect.resource]
            before, after = table.row(effect.before, effect.row), table.row(effect.after, effect.row)
            if before and not table.delete(connection, before):
                raise LookupError(f"{effect.label} is not as it was")
            if after:
                try:
                    table.insert(connection, after)
                except sqlite3.IntegrityError:
                    waiting.append((table.name, after))
        elif effect.op != "insert" or not re.match(_CREATES, effect.values["sql"]):
            raise LookupError(f"the definition of {effect.row[0]} changed")
        else:
            connection.execute(effect.values["sql"])
            tables = Schema(connection).tables
    for name, row in waiting:
        tables[name].insert(connection, row)
    for _, sql in triggers:
        connection.execute(sql)
    connection.execute("COMMIT")
