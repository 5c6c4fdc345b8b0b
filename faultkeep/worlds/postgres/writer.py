"""Making recorded changes again, with the rights of a table's owner and no more."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import psycopg
from psycopg.sql import SQL, Composable, Composed, Identifier, Literal
from psycopg.types.json import Jsonb

from faultkeep.core.data import JsonObject, canonical
from faultkeep.core.step import Effect
from faultkeep.worlds.postgres import change_log
from faultkeep.worlds.postgres.catalog import ROW_TRIGGER, TRUNCATE_TRIGGER, PostgresTable
from faultkeep.worlds.postgres.server import Connection

# The resources of the effects that change the schema, and of the ignored ones that advance a sequence.
SCHEMA, SEQUENCES = "pg_catalog", "pg_sequences"
_ENABLE = {"O": "ENABLE", "A": "ENABLE ALWAYS"}


def write(connection: Connection, tables: Mapping[int, PostgresTable], effects: Sequence[Effect]) -> None:
    """Make exactly these changes, within a transaction. Raises LookupError if that cannot be done.

    The user's triggers are held off, as what they did is among the effects. Foreign keys cannot be, so a row
    that is refused waits for the others, and one that a cascade has changed is left alone. The log verifies it.
    """
    if any(effect.resource == SCHEMA for effect in effects):
        raise LookupError("the schema changed")
    by_name = {table.name: table for table in tables.values()}
    rows = pending = [effect for effect in effects if effect.resource != SEQUENCES]
    triggers = connection.execute(
        "SELECT tgrelid::regclass::text, quote_ident(tgname), tgenabled::text FROM pg_trigger "
        "WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgname NOT IN (%s, %s) AND tgrelid = ANY (%s::oid[])",
        [ROW_TRIGGER, TRUNCATE_TRIGGER, list(tables) if rows else []],
    ).fetchall()
    for table, name, _ in triggers:
        connection.execute(f"ALTER TABLE {table} DISABLE TRIGGER {name}")
    connection.execute("SET CONSTRAINTS ALL DEFERRED")
    with change_log.echoed(connection) as log:
        while len(left := [e for e in pending if not _attempt(connection, by_name[e.resource], e, log)]) < len(pending):
            pending = left
        connection.execute("SET CONSTRAINTS ALL IMMEDIATE")
    for table, name, state in triggers:
        connection.execute(f"ALTER TABLE {table} {_ENABLE[state]} TRIGGER {name}")
    if _net(change_log.effects_in(log, tables)) != _net(rows):
        raise LookupError(f"{(pending or rows)[0].label} is not as it was")
    for effect in effects:
        if effect.resource == SEQUENCES:
            position = effect.values["last_value"], effect.values["is_called"]
            connection.execute("SELECT setval(%s::regclass, %s, %s)", [effect.row[0], *position])


def _net(effects: Iterable[Effect]) -> Counter[str]:
    net = Counter[str]()
    for effect in effects:
        for values, weight in ((effect.before, -1), (effect.after, 1)):
            if values is not None:
                net[canonical([effect.resource, values])] += weight
    return net


def _attempt(connection: Connection, table: PostgresTable, effect: Effect, log: list[str]) -> bool:
    length = len(log)
    try:
        with connection.transaction():
            return connection.execute(_statement(table, effect), prepare=False).rowcount == 1
    except psycopg.IntegrityError:
        del log[length:]
        return False


def _statement(table: PostgresTable, effect: Effect) -> Composed:
    def record(values: JsonObject | None) -> Composable:
        return SQL("jsonb_populate_record(NULL::{}, {})").format(SQL(table.root), Literal(Jsonb(values)))

    columns = SQL(", ").join(Identifier(column) for column in effect.changed if column not in table.computed)
    by_key = SQL("").join(SQL("t.{0} = was.{0} AND ").format(Identifier(column)) for column in table.key)
    found = SQL(
        "(tableoid, ctid) = (SELECT t.tableoid, t.ctid FROM {0} t, {1} was "
        "WHERE {2} to_jsonb(t.*) - {3}::text[] = to_jsonb(was.*) - {3}::text[] LIMIT 1)"
    ).format(SQL(table.root), record(effect.before), by_key, Literal(table.virtual))
    template = {
        "insert": "INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE SELECT {columns} FROM {after}",
        "update": "UPDATE {table} SET ({columns}) = (SELECT {columns} FROM {after}) WHERE {found}",
        "delete": "DELETE FROM {table} WHERE {found}",
    }
    return SQL(template[effect.op]).format(
        table=SQL(table.root), columns=columns, after=record(effect.after), found=found
    )
