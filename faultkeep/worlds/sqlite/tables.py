"""Connections, tables and values."""

import base64
import math
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.step import Effect
from faultkeep.worlds.base import change
from faultkeep.worlds.definitions import definitions_of

# The resource of the effects that change the schema.
SCHEMA = "sqlite_schema"
Row: TypeAlias = tuple[object, ...]
_GENERATED = re.compile(r"current_time|\bnow\b|random|unixepoch|uuid", re.IGNORECASE)
_SHADOWS = ("data", "idx", "content", "docsize", "config", "segments", "segdir", "stat", "node", "parent", "rowid")
_INDEXES_A_TABLE = re.compile(r"""\bcontent\s*=\s*["'`\[]?(\w+)""", re.IGNORECASE)


def connect(path: Path | str, *, timeout: float = 2) -> sqlite3.Connection:
    """An autocommit connection to `path` that any thread may use. It waits `timeout` seconds for a lock."""
    connection = sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False, uri=True)
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection


def syntax_error(sql: object) -> str:
    """Why `sql` could never run. Its tables are not looked for, since an agent may create them."""
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute(f"EXPLAIN {sql if isinstance(sql, str) else 'SELECT 1'}")
        except sqlite3.Error as error:
            if re.search("syntax error|incomplete input|unrecognized token|one statement", str(error)):
                return f"not one SQL query: {str(error).rstrip('.')}."
    return ""


def compiles(connection: sqlite3.Connection, sql: str) -> bool:
    """Whether the first statement of `sql` could run on `connection`."""
    ends = (found.end() for found in re.finditer(";", sql) if sqlite3.complete_statement(sql[: found.end()]))
    try:
        connection.execute(f"EXPLAIN {sql[: next(ends, None)]}")
    except sqlite3.Error:
        return False
    return True


def quoted(name: str) -> str:
    """`name` as a SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def to_json(value: object) -> Json:
    """A column's `value` as JSON. Blobs and infinities become objects."""
    if isinstance(value, bytes):
        return {"base64": base64.b64encode(value).decode()}
    return {"real": str(value)} if isinstance(value, float) and not math.isfinite(value) else value


def from_json(value: Json) -> object:
    """The column's value that `to_json` turned into `value`."""
    if isinstance(value, dict):
        return base64.b64decode(value["base64"]) if "base64" in value else float(value["real"])
    return value


@dataclass(frozen=True)
class Table:
    """A row is read as its `fields`: first the `key` that identifies it, then the other columns.

    Its rows are in the b-tree of the table `storage`, under their own rowids if `by_rowid`.
    """

    name: str
    key: tuple[str, ...]
    columns: tuple[str, ...]
    generated: tuple[str, ...]
    defaults: tuple[str | None, ...]
    primary_key: tuple[str, ...]
    unique: tuple[tuple[str, ...], ...]
    storage: str
    by_rowid: bool

    @cached_property
    def fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.key, *self.columns)))

    def effect(self, before: Row | None, after: Row | None) -> Effect:
        """The effect that turns the row `before` into `after`."""
        row = tuple(map(to_json, (after or before or ())[: len(self.key)]))
        return change(self.name, self._values(before), self._values(after), row=row, generated=self.generated)

    def row(self, values: JsonObject | None, key: tuple[Json, ...]) -> Row | None:
        """The row that an effect's `before` or `after` stands for."""
        if values is None:
            return None
        known = {**dict(zip(self.key, key, strict=True)), **values}
        return tuple(from_json(known[name]) for name in self.fields)

    def insert(self, connection: sqlite3.Connection, row: Row) -> None:
        names, marks = ", ".join(map(quoted, self.fields)), ", ".join("?" * len(row))
        connection.execute(f"INSERT OR ABORT INTO {quoted(self.name)} ({names}) VALUES ({marks})", row)

    def delete(self, connection: sqlite3.Connection, row: Row) -> bool:
        """Delete `row`, or return False if it is absent. A REPLACE or a VACUUM may have changed its hidden rowid."""
        table, tests = quoted(self.name), [f"{quoted(name)} IS ?" for name in self.fields]
        if connection.execute(f"DELETE FROM {table} WHERE {' AND '.join(tests)}", row).rowcount:
            return True
        if (rowid := self.key[0]) in self.columns:
            return False
        alike = f"SELECT {rowid} FROM {table} WHERE {' AND '.join(tests[1:])} LIMIT 1"
        return connection.execute(f"DELETE FROM {table} WHERE {rowid} = ({alike})", row[1:]).rowcount == 1

    def _values(self, row: Row | None) -> JsonObject | None:
        if row is None:
            return None
        known = dict(zip(self.fields, row, strict=True))
        return {name: to_json(known[name]) for name in self.columns}


class Schema:
    """`roots` are the first pages of the b-trees. `opaque` are the virtual tables that cannot be read as rows.

    `indexes` maps each full-text index of another table to that table, and to its own shadow tables.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        found = connection.execute(
            r"SELECT type, name, tbl_name, sql, rootpage FROM sqlite_master "
            r"WHERE sql NOT NULL AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY rowid"
        ).fetchall()
        tables = {name: (sql, root) for kind, name, _, sql, root in found if kind == "table"}
        self.roots: dict[str, int] = {"sqlite_master": 1} | {name: root for name, (_, root) in tables.items() if root}
        self.tables: dict[str, Table] = {}
        self.opaque: list[str] = []
        self.indexes: dict[str, tuple[str, set[str]]] = {}
        shadows = set[str]()
        # A virtual table is listed before or after its shadow tables.
        for name, (sql, root) in tables.items():
            if table := _table(connection, name) if root else self._virtual(connection, name, sql):
                self.tables[name] = table
            else:
                self.opaque.append(name)
            if not root and (indexed := _INDEXES_A_TABLE.search(sql)):
                self.indexes[name] = indexed[1].lower(), {f"{name}_{part}" for part in _SHADOWS[:-3]}
            # Where rows cannot be read, the shadow tables are all that shows a write.
            if not root and (table or name in self.indexes):
                own = _SHADOWS[-3:] if table and not table.by_rowid else _SHADOWS[:-3]
                shadows |= {f"{name}_{part}" for part in own} - {"" if table else f"{name}_content"}
        self.tables = {name: table for name, table in self.tables.items() if name not in shadows}
        self.objects = definitions_of([row[:4] for row in found if row[2] not in shadows])

    def _virtual(self, connection: sqlite3.Connection, name: str, sql: str) -> Table | None:
        """A full-text table that keeps its own text, or an R*Tree, if this SQLite has its module."""
        module = re.search(r"\bUSING\W+(fts[345]|rtree)", sql, re.IGNORECASE)
        text = bool(module and module[1].lower() != "rtree")
        storage = f"{name}_content" if text else f"{name}_node"
        if not module or storage not in self.roots or _INDEXES_A_TABLE.search(sql):
            return None
        try:
            table = _table(connection, name)
        except sqlite3.OperationalError:
            return None
        return replace(table, key=table.key if text else table.columns[:1], storage=storage, by_rowid=text)


def references(connection: sqlite3.Connection, tables: dict[str, Table]) -> dict[str, dict[str, str]]:
    """The declared foreign keys, as `table.column` by table and column. SQL spells names in any case."""
    named, found = {name.lower(): table for name, table in tables.items()}, dict[str, dict[str, str]]()
    for name in tables:
        keys = connection.execute('SELECT seq, "table", "from", "to" FROM pragma_foreign_key_list(?)', (name,))
        for place, target, column, to in keys:
            if parent := named.get(target.lower()):
                meant = [c for c in parent.columns if c.lower() == to.lower()] if to else parent.primary_key[place:]
                if meant:
                    found.setdefault(name, {})[column] = f"{parent.name}.{meant[0]}"
    return found


def _table(connection: sqlite3.Connection, name: str) -> Table:
    info = connection.execute("SELECT name, dflt_value, pk FROM pragma_table_info(?)", (name,)).fetchall()
    columns = tuple(column for column, _, _ in info)
    primary = tuple(column for column, _, rank in sorted(info, key=lambda item: item[2]) if rank)
    index = connection.execute("SELECT name FROM pragma_index_list(?) WHERE origin = 'pk'", (name,)).fetchone()
    generated = tuple(column for column, default, _ in info if default and _GENERATED.search(default))
    rowid = next((alias for alias in ("rowid", "_rowid_", "oid") if alias not in map(str.lower, columns)), "rowid")
    by_rowid = not index or bool(
        connection.execute("SELECT 1 FROM pragma_index_xinfo(?) WHERE cid = -1", index).fetchone()
    )
    if primary and not index:
        # A primary key with no index of its own is the rowid, which SQLite hands out.
        key, generated = primary, (*primary, *generated)
    else:
        key = (rowid,) if by_rowid else primary
    indexes = connection.execute('SELECT name FROM pragma_index_list(?) WHERE "unique" AND NOT partial', (name,))
    indexed = [
        tuple(column for (column,) in connection.execute("SELECT name FROM pragma_index_info(?)", one))
        for one in indexes.fetchall()
    ]
    unique = tuple(sorted(names for names in indexed if set(names) <= set(columns)))
    return Table(
        name, key, columns, generated, tuple(default for _, default, _ in info), primary, unique, name, by_rowid
    )
