"""The triggers that announce each changed row, and the mirror that shows what they missed."""

import json
import sqlite3
from base64 import b64decode
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import psycopg

from faultkeep.core.data import JsonObject, canonical
from faultkeep.core.step import Effect
from faultkeep.worlds.postgres.catalog import ROW_TRIGGER, TRUNCATE_TRIGGER, PostgresTable
from faultkeep.worlds.postgres.server import Connection

# With these, a row is spelt the same whichever session wrote it.
SETTINGS = (
    "search_path = pg_catalog",
    "timezone = 'UTC'",
    "datestyle = 'ISO, MDY'",
    "intervalstyle = 'postgres'",
    "extra_float_digits = 1",
    "bytea_output = 'hex'",
    "row_security = off",
)
# An entry is four lines: transaction, table, old row, new row. A notification holds under 8000 bytes, so it carries
# a piece of one, after a mark for whether more follow and a random id, without which equal ones would be merged.
_FUNCTION = f"""
    CREATE OR REPLACE FUNCTION {{schema}}.faultkeep() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
    {" ".join(f"SET {setting}" for setting in SETTINGS)} AS $$
    DECLARE
        changes refcursor;
        sides text;
        entry bytea;
    BEGIN
        IF TG_OP = 'TRUNCATE' THEN
            OPEN changes FOR EXECUTE format('SELECT to_jsonb(t.*)::text || chr(10) FROM ONLY %s t', TG_RELID::regclass);
            FETCH changes INTO sides;
        ELSE
            sides := concat(to_jsonb(OLD), chr(10), to_jsonb(NEW));
        END IF;
        WHILE sides IS NOT NULL LOOP
            sides := concat_ws(chr(10), pg_current_xact_id(), TG_RELID, sides);
            IF current_setting('faultkeep.echo', true) = 'on' THEN
                RAISE INFO 'faultkeep' USING DETAIL = sides;
            END IF;
            entry := convert_to(sides, 'UTF8');
            FOR start IN 1..length(entry) BY 5700 LOOP
                PERFORM pg_notify('faultkeep', concat_ws(' ',
                    start + 5700 <= length(entry), gen_random_uuid(), encode(substr(entry, start, 5700), 'base64')));
            END LOOP;
            IF TG_OP <> 'TRUNCATE' THEN
                RETURN NULL;
            END IF;
            FETCH changes INTO sides;
        END LOOP;
        CLOSE changes;
        RETURN NULL;
    END $$
"""


class ChangeLog:
    def __init__(self) -> None:
        self._entries: list[str] = []
        self._pieces: list[bytes] = []
        self._schema = ""
        # A temporary file, with a table for each of the world's. A row stands in it as often as its weights add up to.
        self._mirror = sqlite3.connect("", check_same_thread=False)
        self._mirror.execute("PRAGMA journal_mode = OFF")
        self._checksums: dict[str, int] = {}

    def listen(self, connection: Connection) -> None:
        """Create the triggers' function outside the user's schemas, and receive its notifications on `connection`."""
        self._schema = "pg_catalog" if connection.info.parameter_status("is_superuser") == "on" else "pg_temp"
        self._pieces = []
        connection.add_notify_handler(self._receive)
        connection.execute(f"LISTEN faultkeep; {_FUNCTION.format(schema=self._schema)}")

    def watch(self, connection: Connection, table: PostgresTable) -> None:
        """Put the triggers on `table`."""
        for name, when, each in (
            (ROW_TRIGGER, "AFTER INSERT OR UPDATE OR DELETE", "ROW"),
            (TRUNCATE_TRIGGER, "BEFORE TRUNCATE", "STATEMENT"),
        ):
            connection.execute(
                f'DROP TRIGGER IF EXISTS "{name}" ON {table.sql};'
                f'CREATE TRIGGER "{name}" {when} ON {table.sql} FOR EACH {each} '
                f"EXECUTE FUNCTION {self._schema}.faultkeep();"
                f'ALTER TABLE {table.sql} ENABLE ALWAYS TRIGGER "{name}"'
            )
        if self._schema == "pg_catalog":
            # As a foreign key's are, which information_schema, psql and pg_dump leave out. Only a superuser may.
            connection.execute(
                "UPDATE pg_trigger SET tgisinternal = true WHERE tgrelid = %s AND tgname IN (%s, %s)",
                [table.oid, ROW_TRIGGER, TRUNCATE_TRIGGER],
            )

    def receive_all(self, connection: Connection) -> None:
        """Receive all that has been committed: the server delivers it ahead of our own notification."""
        connection.execute("NOTIFY faultkeep")

    def take(self, tables: Mapping[int, PostgresTable], snapshot: str) -> list[Effect]:
        """The received changes that `snapshot` sees. They go into the mirror, and are not given again."""
        _, end, running = snapshot.split(":")
        unfinished, entries, self._entries, taken = running.split(","), self._entries, [], []
        sides: dict[str, list[tuple[str, int]]] = {}
        for entry in entries:
            transaction, oid, was, now = entry.split("\n")
            if int(transaction) >= int(end) or transaction in unfinished:
                self._entries.append(entry)
            else:
                taken.append(entry)
                sides.setdefault(oid, []).extend(side for side in ((was, -1), (now, 1)) if side[0])
        for oid, rows in sides.items():
            self._add(f"old{oid}", rows)
        return effects_in(taken, tables)

    def scan(self, connection: Connection, table: PostgresTable) -> None:
        """Read a table's rows, for `keep_scan` or `unlogged`."""
        self._clear(name := f"new{table.oid}")
        with connection.transaction(), connection.cursor("scan") as cursor:
            cursor.execute(f"SELECT to_jsonb(t.*)::text, 1 FROM ONLY {table.sql} t")
            while rows := cursor.fetchmany(2000):
                self._add(name, rows)

    def keep_scan(self, table: PostgresTable) -> None:
        """Replace the mirror of `table` with its latest scan."""
        old, new = f"old{table.oid}", f"new{table.oid}"
        self._mirror.executescript(f"DROP TABLE IF EXISTS {old}; ALTER TABLE {new} RENAME TO {old}")
        self._checksums[old] = self._checksums.pop(new)

    def unlogged(self, table: PostgresTable, *, dropped: bool) -> Iterator[Effect]:
        """The changes to `table` that the log missed: how its scan differs from the mirror, which is then updated."""
        old, new = f"old{table.oid}", f"new{table.oid}"
        if dropped:
            self._clear(new)
        self._add(old, [])
        query = f"""
            SELECT content, sum(weight) FROM (SELECT * FROM {new} UNION ALL SELECT content, -weight FROM {old})
            GROUP BY content HAVING sum(weight) <> 0
        """
        differences = [] if self._checksums[old] == self._checksums[new] else self._mirror.execute(query).fetchall()
        self.keep_scan(table)
        return _paired(table, differences)

    def close(self) -> None:
        self._mirror.close()

    def _clear(self, name: str) -> None:
        self._mirror.executescript(f"DROP TABLE IF EXISTS {name}; CREATE TABLE {name} (content, weight)")
        self._checksums[name] = 0

    def _add(self, name: str, rows: Sequence[tuple[str, int]]) -> None:
        if name not in self._checksums:
            self._clear(name)
        with self._mirror:
            self._mirror.executemany(f"INSERT INTO {name} VALUES (?, ?)", rows)
        self._checksums[name] += sum(hash(content) * weight for content, weight in rows)

    def _receive(self, notification: psycopg.Notify) -> None:
        if notification.payload:
            more, _, piece = notification.payload.split(" ")
            self._pieces.append(b64decode(piece))
            if more == "f":
                self._entries.append(b"".join(self._pieces).decode())
                self._pieces = []


@contextmanager
def echoed(connection: Connection) -> Iterator[list[str]]:
    """The entries of our own transaction as it writes them, including those that it rolls back."""
    entries: list[str] = []

    def receive(notice: psycopg.errors.Diagnostic) -> None:
        if notice.message_primary == "faultkeep":
            entries.append(str(notice.message_detail))

    connection.execute("SET LOCAL faultkeep.echo = on")
    connection.add_notice_handler(receive)
    try:
        yield entries
    finally:
        connection.remove_notice_handler(receive)


def effects_in(entries: Iterable[str], tables: Mapping[int, PostgresTable]) -> list[Effect]:
    """The effects of the log `entries` on these `tables`."""
    changes = ((tables.get(int(oid)), was, now) for _, oid, was, now in (entry.split("\n") for entry in entries))
    effects = (table.effect(table.values(was), table.values(now)) for table, was, now in changes if table)
    return [effect for effect in effects if effect.before != effect.after]


def _paired(table: PostgresTable, differences: Iterable[tuple[str, int]]) -> Iterator[Effect]:
    """The effects that explain rows that were removed, with a negative weight, and rows that are new."""
    net = Counter[str]()
    for text, weight in differences:
        net[json.dumps(table.values(text))] += weight
    rows = [(json.loads(text), weight) for text, weight in net.items() for _ in range(abs(weight))]
    common = [column for column in table.columns if all(column in row for row, _ in rows)]
    identity = table.key if table.key and set(table.key) <= set(common) else common
    sides: dict[str, tuple[list[JsonObject], list[JsonObject]]] = {}
    for row, weight in rows:
        sides.setdefault(canonical([row[column] for column in identity]), ([], []))[weight > 0].append(row)
    for removed, added in sorted(
        sides.values(), key=lambda pair: [_rank((pair[0] or pair[1])[0][c]) for c in identity]
    ):
        while removed or added:
            before, after = removed.pop() if removed else None, added.pop() if added else None
            if before is None or after is None or not _only_reshaped(table, before, after):
                yield table.effect(before, after)


def _rank(value: object) -> tuple[int, str]:
    """Sorts whole numbers by size."""
    return len(str(value)), str(value)


def _only_reshaped(table: PostgresTable, before: JsonObject, after: JsonObject) -> bool:
    """Whether a row only gained columns that nobody filled in, or lost empty ones."""
    kept = all(after.get(column) == value for column, value in before.items())
    return kept and all(after[column] is None or column in table.filled for column in after.keys() - before.keys())
