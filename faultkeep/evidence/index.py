"""A SQLite table of runs, so that listing them again opens no archive. It can always be rebuilt."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from faultkeep.core.data import Record
from faultkeep.core.errors import FaultkeepError, Unavailable, require_format
from faultkeep.core.text import clipped
from faultkeep.core.verdict import Verdict
from faultkeep.evidence.archive import Archive
from faultkeep.evidence.records import RunRecord
from faultkeep.payloads.search import SearchKind

FORMAT = 1
# New facts get tables of their own, so that an index stays readable by every release.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS runs (
    name TEXT PRIMARY KEY, experiment TEXT, started REAL, status TEXT, verdict TEXT,
    passed INTEGER, failed INTEGER, unknown INTEGER
);
CREATE TABLE IF NOT EXISTS searches (name TEXT PRIMARY KEY, search TEXT);
CREATE TABLE IF NOT EXISTS sizes (name TEXT PRIMARY KEY, bytes INTEGER);
"""
Status = Literal["finished", "stopped", "unfinished"]


class Listing(Record):
    name: str
    experiment: str
    started: float
    status: Status
    verdict: Verdict | None = None
    passed: int = 0
    failed: int = 0
    unknown: int = 0
    search: SearchKind | None = None

    @classmethod
    def of(cls, run: RunRecord) -> "Listing":
        outline = run.input.outline
        search = outline.search.kind if outline.search else None
        listing = cls(name=run.id, experiment=outline.name, started=run.started, status="unfinished", search=search)
        if run.conclusion is None:
            return listing.replace(status="stopped", verdict="unknown") if run.abort_reason else listing
        progress = run.conclusion.progress
        status = "stopped" if progress.stopped else "finished"
        return listing.replace(status=status, verdict=run.conclusion.ruling.verdict, **progress.totals)


@dataclass(frozen=True)
class Index:
    """`recount` lists a run by the trials that can still be read."""

    path: Path
    archive: Archive
    recount: Callable[[RunRecord], Listing]

    def runs(self, warn: Callable[[str], None]) -> list[Listing]:
        """Every run in the store, newest first, with stale rows read again. `warn` is told of damaged runs."""
        stored = set(self.archive.runs())
        if not stored and not self.path.exists():
            return []
        with self._open() as connection:
            rows = connection.execute("SELECT * FROM runs LEFT JOIN searches USING (name)")
            known = {row["name"]: Listing(**row) for row in rows}
            sizes = dict(connection.execute("SELECT * FROM sizes").fetchall())
            for name in stored:
                row = known.pop(name, None)
                try:
                    size = self.archive.trials_size(name) if row and row.status != "unfinished" else None
                    if row and size is not None and sizes.get(name) == size and self.archive.has(name):
                        known[name] = row
                    elif record := self.archive.run(name):
                        known[name] = row = Listing.of(record)
                        *facts, search = dict(row).values()
                        connection.execute("REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", facts)
                        connection.execute("REPLACE INTO searches VALUES (?, ?)", (name, search))
                        if gone := [label for label in sorted(record.finished) if not self._is_whole(name, label)]:
                            warn(f"{name} lacks a whole archive of trial {clipped(', '.join(gone), 80)}.")
                            known[name] = self.recount(record)
                        size = None if gone or row.status == "unfinished" else self.archive.trials_size(name)
                        connection.execute("REPLACE INTO sizes VALUES (?, ?)", (name, size))
                    elif self.archive.trial_ids(name):
                        warn(f"{name} is left out: the archive runs/{name}/run.zip is missing")
                except FaultkeepError as error:
                    warn(f"{name} is left out: {error}")
            for table in ("runs", "searches", "sizes"):
                connection.executemany(f"DELETE FROM {table} WHERE name = ?", [(n,) for n in known.keys() - stored])
        return sorted((row for name, row in known.items() if name in stored), key=lambda row: -row.started)

    def _is_whole(self, run: str, label: str) -> bool:
        try:
            return self.archive.get(f"{run}/{label}") is not None
        except Unavailable:
            return False

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=30)) as connection, connection:
                version = connection.execute("PRAGMA user_version").fetchone()[0]
                require_format(str(self.path), version, FORMAT)
                connection.executescript(_SCHEMA if version else f"{_SCHEMA} PRAGMA user_version = {FORMAT};")
                connection.row_factory = sqlite3.Row
                yield connection
        except sqlite3.Error as error:
            raise Unavailable(f"cannot use {self.path}: {error}. If it is damaged, run 'faultkeep reindex'.") from error
