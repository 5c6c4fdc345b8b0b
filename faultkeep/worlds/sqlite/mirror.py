"""A private copy of the database as it was last seen, page for page."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import TypeAlias

from faultkeep.core.bulk import MOST_EFFECTS, TooManyEffects, packed
from faultkeep.core.step import Effect
from faultkeep.worlds.base import unobserved_writes
from faultkeep.worlds.definitions import redefinitions
from faultkeep.worlds.sqlite.btree import Forest, Read, Span, rewrites_overflow
from faultkeep.worlds.sqlite.files import Patch, page_size
from faultkeep.worlds.sqlite.lazy import LazyCopy
from faultkeep.worlds.sqlite.tables import SCHEMA, Row, Schema, Table, connect, quoted

# Two tables, and the ranges of rowids to read. None stands for all.
_Work: TypeAlias = list[tuple[Table | None, Table | None, list[Span] | None]]


class Mirror:
    """SQLite reads the `file` by its path, so whatever it will read is read here first, which fills any hole."""

    def __init__(self, file: LazyCopy, patches: list[Patch]) -> None:
        self.file, self._uri = file, f"{file.path.absolute().as_uri()}?immutable=1"
        self.skip(patches)

    def connect(self, *, rows: bool = False) -> sqlite3.Connection:
        """A connection that can read the schema, or also all `rows`."""
        if rows:
            self.file.fill()
        return connect(self._uri)

    def skip(self, patches: list[Patch]) -> None:
        """Apply `patches` without working out their effects."""
        for patch in patches:
            self._apply(patch)
        self.schema = self._schema()
        self._forest = Forest(self._reader(), self.schema.roots.values())

    def follow(self, patch: Patch) -> list[Effect]:
        """Apply `patch`, and return its effects. Those on the schema come first."""
        if not patch.pages and patch.length == self.file.size:
            return []
        old, new, before, after = self._reader(), self._reader(patch), self.schema, self.schema
        if resized := len(old(1)) != len(new(1)):
            changed = set(range(1, max(patch.length, self.file.size) // 512 + 1))
        else:
            changed = {number for number, page in patch.pages.items() if page != old(number)}
            if not self._forest.knows_overflow and rewrites_overflow(old, new, changed):
                self._forest = Forest(old, before.roots.values(), overflow=True)
        dirty = self._forest.dirty(changed)
        # Every commit changes the file's header, which shares the first page with the root of the schema.
        rebuilt = old(1)[40:44] != new(1)[40:44]
        if rebuilt or old(1)[100:] != new(1)[100:] or 1 in self._forest.dirty(changed - {1}):
            undo = self._apply(patch)
            try:
                after = self._schema()
            finally:
                self._apply(undo)
        if resized:
            self._forest = Forest(new, ())
        spans = {}
        for name in {**before.roots, **after.roots}:
            was, now = before.roots.get(name, 0), after.roots.get(name, 0)
            if was != now or was in dirty:
                spans[name] = self._forest.spans(old, was, new, now, dirty, overflow=self.file.has_holes)
        effects = redefinitions(SCHEMA, before.objects, after.objects)
        effects += packed(self._compare(patch, before, after, spans, rebuilt=rebuilt))
        # An index that changes along with its table shows nothing that the table's rows do not.
        written = {effect.resource.lower() for effect in effects}
        for name, (table, shadows) in after.indexes.items():
            if not (rebuilt or table in written or shadows.isdisjoint(spans)):
                effects.append(unobserved_writes(name))
        self.schema = after
        return effects

    def close(self) -> None:
        self.file.close()

    def _compare(
        self, patch: Patch, before: Schema, after: Schema, spans: dict[str, list[Span]], *, rebuilt: bool
    ) -> Iterator[Effect]:
        """Apply the patch, with the rows in question set aside on disk before and after, for SQLite to compare."""
        work: _Work = []
        for name in {**before.tables, **after.tables}:
            old, new = before.tables.get(name), after.tables.get(name)
            if new is None or old != new:
                alike = old and new and old.key == new.key
                work += [(old, new, None)] if alike else [(old, None, None), (None, new, None)]
            elif new.storage in spans:
                work.append((old, new, spans[new.storage] if new.by_rowid else None))
        with closing(connect("")) as scratch:
            if any(chosen is None and old for old, _, chosen in work):
                self.file.fill()
            self._set_aside(scratch, "was", [(old, new or old, chosen) for old, new, chosen in work])
            self._apply(patch)
            self._set_aside(scratch, "now", [(new, new or old, chosen) for old, new, chosen in work])
            for index, (old, new, _) in enumerate(work):
                if table := new or old:
                    removed = _only_in(scratch, f"was{index}", f"now{index}", table)
                    added = _only_in(scratch, f"now{index}", f"was{index}", table)
                    effects = (table.effect(*pair) for pair in _paired(table, removed, added, rebuilt=rebuilt))
                    yield from (effect for effect in effects if effect.before != effect.after)

    def _set_aside(self, scratch: sqlite3.Connection, prefix: str, work: _Work) -> None:
        """Copy the rows of each table, in the shape of the second, to tables of `scratch` that start with `prefix`."""
        scratch.execute("ATTACH ? AS mirror", (self._uri,))
        scratch.execute("BEGIN")
        try:
            for index, (table, shape, spans) in enumerate(work):
                _copy_rows(scratch, f"{prefix}{index}", table, shape, spans)
        except sqlite3.DatabaseError:
            # It may have looked into a leaf beside the range, and a page of zeros is no leaf.
            if not self.file.has_holes:
                raise
            scratch.rollback()
            scratch.execute("DETACH mirror")
            self.file.fill()
            self._set_aside(scratch, prefix, work)
        else:
            scratch.execute("COMMIT")
            scratch.execute("DETACH mirror")

    def _schema(self) -> Schema:
        if self.file.has_holes:
            Forest(self._reader(), [1], overflow=True)
        with closing(self.connect()) as connection:
            # A virtual table's module reads what it likes.
            if connection.execute("SELECT 1 FROM sqlite_master WHERE type = 'table' AND NOT rootpage").fetchall():
                self.file.fill()
            return Schema(connection)

    def _reader(self, patch: Patch | None = None) -> Read:
        """Reads pages as they are, or as they will be after a patch."""
        seen = patch or Patch({}, page_size(self.file.read(100, 0)), self.file.size)

        def read(number: int) -> bytes:
            start = (number - 1) * seen.page_size
            return b"" if start >= seen.length else seen.pages.get(number) or self.file.read(seen.page_size, start)

        return read

    def _apply(self, patch: Patch) -> Patch:
        """Returns the patch that takes it back."""
        size, length = patch.page_size, self.file.size
        lost = (*patch.pages, *range(patch.length // size + 1, length // size + 2))
        undo = Patch({number: self.file.read(size, (number - 1) * size) for number in lost}, size, length)
        for number, page in patch.pages.items():
            self.file.write(page, (number - 1) * size)
        self.file.truncate(patch.length)
        return undo


def _copy_rows(
    scratch: sqlite3.Connection, name: str, table: Table | None, shape: Table | None, spans: list[Span] | None
) -> None:
    """Copy rows of `table` with the fields of `shape`. A column that was added since had its default."""
    if shape:
        scratch.execute(f"CREATE TABLE {name} ({', '.join(map(quoted, shape.fields))})")
    if shape and table:
        defaults = dict(zip(shape.columns, shape.defaults, strict=True))
        fields = (
            quoted(field) if field in table.fields else f"({defaults[field] or 'NULL'})" for field in shape.fields
        )
        sql = f"INSERT INTO main.{name} SELECT {', '.join(fields)} FROM mirror.{quoted(table.name)}"
        if spans is None:
            scratch.execute(sql)
        else:
            scratch.executemany(f"{sql} WHERE {quoted(table.key[0])} BETWEEN ? AND ?", spans)


def _only_in(scratch: sqlite3.Connection, one: str, other: str, table: Table) -> dict[Row, Row]:
    rows, width = f"SELECT * FROM {one} EXCEPT SELECT * FROM {other}", len(table.key)
    own, theirs = (scratch.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in (one, other))
    if own > MOST_EFFECTS and (
        own - theirs > MOST_EFFECTS or scratch.execute(f"SELECT count(*) FROM ({rows})").fetchone()[0] > MOST_EFFECTS
    ):
        raise TooManyEffects(table.name)
    return {row[:width]: row for row in scratch.execute(rows)}


def _paired(
    table: Table, removed: dict[Row, Row], added: dict[Row, Row], *, rebuilt: bool
) -> list[tuple[Row | None, Row | None]]:
    """Each row before and after: deletes, then updates, then inserts.

    A row is known by its primary key or rowid, or else by a unique index, so that a REPLACE is an update.
    """
    identities = [table.primary_key, *table.unique] if table.primary_key else [table.key, *table.unique]
    if table.key[0] not in table.columns and table.primary_key:
        # Such a key may be null, which tells no row from another.
        identities.append(table.key + table.primary_key)
    # VACUUM may give a row a new rowid, which is no change.
    exact = [table.columns] if rebuilt and table.key[0] not in table.columns else []
    updates: list[tuple[Row | None, Row | None]] = []
    for names in (*exact, *identities) if removed and added else ():
        places = [table.fields.index(name) for name in names]
        known: dict[Row, list[Row]] = {}
        for key, row in removed.items():
            known.setdefault(tuple(row[place] for place in places), []).append(key)
        for key, row in list(added.items()):
            values = tuple(row[place] for place in places)
            if known.get(values) and (None not in values or names in exact or names[0] == table.key[0]):
                updates.append((removed.pop(known[values].pop()), added.pop(key)))
    return [*((row, None) for row in removed.values()), *updates, *((None, row) for row in added.values())]
