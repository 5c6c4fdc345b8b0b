"""The SQLite files in a view of the project.

They are read as plain files, through the view. SQLite itself must never be given such a path: it would resolve
/proc/PID/root, and open the real file. So they are written from a process inside.
"""

import json
import os
import sqlite3
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import cast

from faultkeep.core.errors import Unavailable
from faultkeep.core.step import in_project
from faultkeep.evidence.files import walk
from faultkeep.isolation.base import Isolation
from faultkeep.isolation.processes import Launch, LineProcess
from faultkeep.worlds.directory.trees import Statuses, Tree, is_direct, status_of
from faultkeep.worlds.places import SIDECARS
from faultkeep.worlds.sqlite.seed import is_database
from faultkeep.worlds.sqlite.tables import compiles, connect
from faultkeep.worlds.sqlite.world import SqliteWorld

_ENTRY = str(Path(__file__).with_name("writer_entry.py"))
_STATEMENT_SECONDS = 60
_INSTALLED = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


def world_name(path: str) -> str:
    """The name of the world that is the database at `path`."""
    return path if in_project(path) else f"./{path}"


def main_file(path: str) -> str:
    """The database that `path` would be the log or journal of, or else `path`."""
    return next((path.removesuffix(suffix) for suffix in SIDECARS if path.endswith(suffix)), path)


class Databases:
    """The databases of `tree` that are observed so far, by path. Their mirrors are in `folder`.

    The view was made at the Unix time `since`, in nanoseconds. The `replaced` paths did not begin as the real files.
    """

    def __init__(self, tree: Tree, isolation: Isolation, folder: Path, since: int, replaced: set[str]) -> None:
        self._tree, self._isolation, self._folder = tree, isolation, folder
        self._since, self._replaced = since, replaced
        self.worlds: dict[str, SqliteWorld] = {}

    def claim(self, touched: Statuses) -> Statuses:
        """Begin to observe each database that was written. Returns the rest of `touched`."""
        idle = set[str]()
        for path in {main_file(path) for path in touched} - self.worlds.keys():
            if self._began_as_database(path) or self._is_database(path, touched):
                if any(self._was_written(file, touched) for file in (path, f"{path}-wal")):
                    self.open(path)
                else:
                    idle.add(path)
        return {
            path: one
            for path, one in touched.items()
            if (main := main_file(path)) not in self.worlds and main not in idle
        }

    def open(self, path: str, start: Path | None = None) -> SqliteWorld:
        """The world of the database at `path`, which need not exist yet. It began as `start`, or as the real file."""
        if path not in self.worlds:
            if not is_direct(self._tree.root, path) or (self._tree.root / path).is_symlink():
                raise Unavailable(f"{path} is no file in the project itself")
            folder = Path(mkdtemp(dir=self._folder))
            if start is None and self._began_as_database(path):
                self._require_unchanged(path)
                start = self._tree.base / path
            if start is None:
                (start := folder / "empty").touch()
            self.worlds[path] = world = SqliteWorld(start, folder, start)
            world.move_to(self._tree.root / path, partial(self._connect, path))
        return self.worlds[path]

    def for_sql(self, sql: str) -> SqliteWorld:
        """The one database that has what `sql` names. Those that were written come first. Raises Unavailable."""
        found = [path for path, world in self.worlds.items() if world.takes(sql)] or list(self._unwritten(sql))
        if not found:
            raise Unavailable("no SQLite file in the project has the tables and columns that it names")
        if len(found) > 1:
            advice = f"Name one, as in world: {world_name(found[0])}"
            raise Unavailable(f"it could be meant for {' or '.join(sorted(found)[:3])}. {advice}")
        return self.open(found[0])

    def _unwritten(self, sql: str) -> Iterator[str]:
        base = self._tree.base

        def skip(path: str, is_folder: bool) -> bool:
            packages = os.path.basename(path) in {".git", "node_modules"}
            return is_folder and (packages or any(os.path.exists(base / path / name) for name in _INSTALLED))

        for path, status in walk(base, skip):
            if status.st_size % 512 == 0 and path not in self.worlds and self._began_as_database(path):
                # Only a file with no log can be opened as it is without writing beside it.
                with closing(connect(f"{(base / path).as_uri()}?immutable=1")) as connection:
                    if compiles(connection, sql) or (
                        os.path.exists(f"{base / path}-wal") and self.open(path).takes(sql)
                    ):
                        yield path

    def _began_as_database(self, path: str) -> bool:
        return path not in self._replaced and _holds_database(self._tree.base / path, self._tree.original(path))

    def _is_database(self, path: str, touched: Statuses) -> bool:
        status = touched.get(path)
        unfinished = status and not status.st_size and touched.get(f"{path}-journal")
        return bool(unfinished) or _holds_database(self._tree.source / path, status)

    def _was_written(self, path: str, touched: Statuses) -> bool:
        """An overlay copies a file as soon as it is opened for writing, and a reader may make an empty log."""
        now, was = touched.get(path), self._tree.original(path)
        stamps = [(one.st_size, one.st_mtime_ns) if one and one.st_size else None for one in (now, was)]
        return path in touched and stamps[0] != stamps[1]

    def _require_unchanged(self, path: str) -> None:
        for status in (status_of(self._tree.base, file) for file in (path, f"{path}-wal")):
            if status and status.st_size and min(status.st_mtime_ns, status.st_ctime_ns) > self._since:
                raise Unavailable(
                    f"another program wrote the real {path} during the trial, so the agent's changes cannot be told. "
                    f"Stop that program, or give trials a seed: world: {{sqlite: SEED, at: {path}}}"
                )

    def _connect(self, path: str) -> sqlite3.Connection:
        command = [sys.executable, "-I", "-S", _ENTRY, str(self._tree.seen / path)]
        launch = Launch(command, self._isolation.variables, self._tree.seen, isolation=self._isolation)
        return cast(sqlite3.Connection, _InnerConnection(LineProcess(launch)))


def _holds_database(path: Path, status: os.stat_result | None) -> bool:
    with suppress(OSError):
        return bool(status and stat.S_ISREG(status.st_mode) and is_database(path))
    return False


class _Rows(list[tuple[object, ...]]):
    """As much of a cursor as a `SqliteWorld` uses."""

    rowcount = 0

    def fetchall(self) -> "_Rows":
        return self

    def fetchone(self) -> tuple[object, ...] | None:
        return self[0] if self else None


class _InnerConnection:
    """As much of a connection as a `SqliteWorld` uses to write, served by `writer_entry.py`."""

    def __init__(self, process: LineProcess) -> None:
        self._process = process

    def execute(self, sql: str, parameters: Sequence[object] | None = ()) -> _Rows:
        request = json.dumps([sql, parameters], default=lambda blob: {"hex": blob.hex()})
        try:
            error, found, count = json.loads(self._process.ask(request, _STATEMENT_SECONDS))
        except Unavailable as stopped:
            raise sqlite3.OperationalError(f"the database's writer {stopped}") from None
        if error:
            raise getattr(sqlite3, error[0])(error[1])
        rows = _Rows(map(tuple, found))
        rows.rowcount = count
        return rows

    def executescript(self, sql: str) -> None:
        self.execute(sql, None)

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self.execute("")
        self._process.stop()
