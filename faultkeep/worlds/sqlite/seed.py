"""Making a database from the user's seed, which is only ever read."""

import mmap
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from faultkeep.core.errors import Unavailable
from faultkeep.evidence.files import decode
from faultkeep.worlds.sqlite.tables import connect, quoted

_HEADER = b"SQLite format 3\0"
_OLD_LOG, _RETIRED = "sqlite_faultkeep_log", "retire_faultkeep_log"


class BadSeed(Unavailable):
    def __init__(self, seed: Path, cause: object, line: int | None = None) -> None:
        super().__init__(f"{seed.name}{f':{line}' if line else ''} is not a usable SQL script or database: {cause}")


def checkpointed(database: Path, copy: Path) -> Path:
    """A `copy` of the `database`, with its write-ahead log moved in."""
    _copy_files(database, copy)
    with closing(sqlite3.connect(copy)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return copy


def is_database(path: Path) -> bool:
    """Whether the file at `path` begins as a SQLite database does."""
    with path.open("rb") as file:
        return file.read(len(_HEADER)) == _HEADER


def create_database(seed: Path, path: Path) -> None:
    """Create the database at `path` from a SQL script or a database file."""
    try:
        database = is_database(seed)
        if database:
            _copy_files(seed, path)
        with closing(connect(path)) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            if not database:
                _run(seed, decode(seed.read_bytes()), connection)
        _remove_change_log(path)
    except (sqlite3.Error, UnicodeDecodeError, ValueError) as error:
        raise BadSeed(seed, error) from error


def check_seed(seed: Path) -> None:
    """Raise BadSeed unless a database can be made from `seed`. One that is whole in its file is not copied for that."""
    if is_database(seed) and not any(Path(f"{seed}{suffix}").exists() for suffix in ("-wal", "-journal")):
        with suppress(sqlite3.Error), closing(connect(f"{seed.absolute().as_uri()}?immutable=1")) as connection:
            connection.execute("SELECT count(*) FROM sqlite_master")
            return
    with TemporaryDirectory(prefix="faultkeep-") as scratch:
        create_database(seed, Path(scratch, "world.db"))


def _copy_files(database: Path, copy: Path) -> None:
    """Opening a database could write beside it, so its bytes are copied, with any unmerged log."""
    for suffix in ("", "-wal", "-journal"):
        if Path(f"{database}{suffix}").exists():
            shutil.copyfile(f"{database}{suffix}", f"{copy}{suffix}")


def _remove_change_log(path: Path) -> None:
    """Take out the triggers and the table that Faultkeep 0.1.0 left in a database."""
    with closing(connect(path)) as connection:
        for (name,) in connection.execute(
            "SELECT name FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'faultkeep_log_*'"
        ).fetchall():
            connection.execute(f"DROP TRIGGER {quoted(name)}")
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (_OLD_LOG,)).fetchone():
            return
        (encoding,) = connection.execute("PRAGMA encoding").fetchone()
    # SQLite drops no table of such a name, and in defensive mode renames none. So it is renamed in the file.
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        for text in (f"table{_OLD_LOG}{_OLD_LOG}", f"CREATE TABLE {_OLD_LOG}"):
            old, at = text.encode(encoding), 0
            while (at := data.find(old, at)) >= 0:
                data[at : at + len(old)] = text.replace(_OLD_LOG, _RETIRED).encode(encoding)
    with closing(connect(path)) as connection:
        connection.execute(f"DROP TABLE {_RETIRED}")


def _run(seed: Path, script: str, connection: sqlite3.Connection) -> None:
    start = end = 0
    while start < len(script):
        end = script.find(";", end) + 1 or len(script)
        statement = script[start:end]
        if end < len(script) and not sqlite3.complete_statement(statement):
            continue
        try:
            connection.execute(statement).fetchall()
        except sqlite3.Error as error:
            line = script.count("\n", 0, end - len(statement.lstrip())) + 1
            raise BadSeed(seed, error, line) from error
        start = end
    connection.commit()
