"""Queries for the tables, sequences and other schema objects of the database behind a `connection`."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.step import Effect
from faultkeep.worlds.base import change
from faultkeep.worlds.definitions import Definitions, definitions_of
from faultkeep.worlds.postgres.server import Connection

# Triggers fire in the order of their names, and ours must see a row before the user's change it again.
ROW_TRIGGER, TRUNCATE_TRIGGER = "!faultkeep", "!faultkeep_truncate"

# Objects that came with the server have lower ids.
RELATIONS = """
    SELECT c.*, nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE c.oid >= 16384 AND relpersistence <> 't' AND nspname <> 'pg_toast'
"""
# A row of the catalog gets a new xmin whenever it is rewritten, so this also tells a change that was taken back.
_VERSION = f"""
    WITH own AS ({RELATIONS})
    SELECT md5(string_agg(part, ',' ORDER BY part)) FROM (
        SELECT concat_ws(' ', oid, nspname, relname, relispartition, relrowsecurity, relacl) FROM own
        UNION ALL SELECT concat('m', relfilenode) FROM own WHERE relkind = 'm'
        UNION ALL SELECT concat('a', attrelid, ' ', xmin) FROM pg_attribute
            WHERE attrelid = ANY (ARRAY(SELECT oid FROM own WHERE relkind IN ('r', 'p'))) AND attnum > 0
        UNION ALL SELECT concat('g', oid, ' ', xmin) FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM own)
        UNION ALL SELECT concat('c', oid) FROM pg_constraint WHERE conrelid IN (SELECT oid FROM own)
        UNION ALL SELECT concat('r', xmin) FROM pg_rewrite WHERE ev_class IN (SELECT oid FROM own)
        UNION ALL SELECT concat('f', xmin) FROM pg_proc WHERE oid >= 16384
        UNION ALL SELECT concat('p', xmin) FROM pg_policy
        UNION ALL SELECT concat('e', xmin) FROM pg_enum
        UNION ALL SELECT nspname::text FROM pg_namespace WHERE nspname !~ '^pg_'
    ) parts (part)
"""
_PREFIX = "CASE nspname WHEN 'public' THEN '' ELSE nspname || '.' END"
# Every part of a table is an object of its own, so that one that is added changes no other.
_OBJECTS = f"""
    WITH own AS (SELECT *, {_PREFIX} AS prefix, {_PREFIX} || relname AS name FROM ({RELATIONS}) r)
    SELECT 'table', name, name, CASE WHEN relrowsecurity THEN 'ENABLE ROW LEVEL SECURITY' ELSE '' END
        FROM own WHERE relkind IN ('r', 'p', 'f')
    UNION ALL SELECT 'view', name, name, pg_get_viewdef(oid) FROM own WHERE relkind IN ('v', 'm')
    UNION ALL SELECT 'sequence', name, name, '' FROM own WHERE relkind = 'S'
    UNION ALL SELECT 'column', name || '.' || attname, name, concat_ws(' ', format_type(atttypid, atttypmod),
            CASE WHEN attnotnull THEN 'NOT NULL' END, 'DEFAULT ' || pg_get_expr(adbin, adrelid))
        FROM own JOIN pg_attribute ON attrelid = own.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE relkind IN ('r', 'p', 'f') AND attnum > 0 AND NOT attisdropped
    UNION ALL SELECT 'index', i.name, t.name, pg_get_indexdef(indexrelid)
        FROM pg_index JOIN own i ON i.oid = indexrelid JOIN own t ON t.oid = indrelid
        WHERE (indexrelid, indrelid) NOT IN (SELECT conindid, conrelid FROM pg_constraint WHERE contype <> 'f')
    UNION ALL SELECT 'constraint', name || '.' || conname, name, pg_get_constraintdef(c.oid)
        FROM pg_constraint c JOIN own ON own.oid = conrelid WHERE contype NOT IN ('n', 't')
    UNION ALL SELECT 'trigger', name || '.' || tgname, name,
            pg_get_triggerdef(t.oid) || CASE tgenabled WHEN 'D' THEN ' DISABLED' ELSE '' END
        FROM pg_trigger t JOIN own ON own.oid = tgrelid
        WHERE NOT tgisinternal AND tgname NOT IN ('{ROW_TRIGGER}', '{TRUNCATE_TRIGGER}')
    UNION ALL SELECT 'policy', name || '.' || polname, name, concat_ws(' ', 'TO ' || polroles::regrole[]::text,
            'USING ' || pg_get_expr(polqual, polrelid), 'WITH CHECK ' || pg_get_expr(polwithcheck, polrelid))
        FROM pg_policy JOIN own ON own.oid = polrelid
    UNION ALL SELECT 'function', {_PREFIX} || proname || '(' || pg_get_function_identity_arguments(p.oid) || ')',
            {_PREFIX} || proname, pg_get_functiondef(p.oid)
        FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
        WHERE p.oid >= 16384 AND prokind <> 'a' AND nspname !~ '^pg_'
    ORDER BY 3, 1, 2
"""
_TABLES = f"""
    SELECT t.oid, CASE root.nspname WHEN 'public' THEN '' ELSE root.nspname || '.' END || root.relname,
        t.oid::regclass::text, root.oid::regclass::text, t.relkind = 'r' AND pg_has_role(t.relowner, 'USAGE'),
        t.relkind = 'r'
            AND (has_table_privilege(t.oid, 'DELETE, TRUNCATE') OR has_any_column_privilege(t.oid, 'INSERT, UPDATE')),
        (SELECT count(*) = 2 FROM pg_trigger
            WHERE tgrelid = t.oid AND tgname IN ('{ROW_TRIGGER}', '{TRUNCATE_TRIGGER}') AND tgenabled = 'A'),
        coalesce(a.columns, '{{}}'), coalesce(a.key, '{{}}'), coalesce(a.generated, '{{}}'),
        coalesce(a.computed, '{{}}'), coalesce(a.filled, '{{}}'), coalesce(a.virtual, '{{}}')
    FROM ({RELATIONS}) t
    JOIN ({RELATIONS}) root ON root.oid = coalesce(pg_partition_root(t.oid), t.oid),
    LATERAL (
        SELECT array_agg(name) FILTER (WHERE NOT virtual) AS columns,
            array_agg(name) FILTER (WHERE is_key) AS key,
            array_agg(name) FILTER (WHERE made_up) AS generated, array_agg(name) FILTER (WHERE computed) AS computed,
            array_agg(name) FILTER (WHERE filled) AS filled, array_agg(name) FILTER (WHERE virtual) AS virtual
        FROM (
            SELECT attname::text AS name, attnum = ANY (conkey) AS is_key, attgenerated <> '' AS computed,
                attidentity <> '' OR pg_get_expr(adbin, adrelid)
                    ~* '(nextval|now|random|uuid\\w*|_timestamp)\\(|current_time|localtime' AS made_up,
                atthasdef OR attidentity <> '' AS filled, attgenerated = 'v' AS virtual
            FROM pg_attribute
            LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
            LEFT JOIN pg_constraint ON conrelid = attrelid AND contype = 'p'
            WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
        ) attributes
    ) a
    WHERE t.relkind IN ('r', 'f', 'm') ORDER BY t.oid
"""


@dataclass(frozen=True)
class PostgresTable:
    """`sql` is its quoted name. A partition goes by the `name` of its `root`, which for any other is itself.

    The database fills in the `generated` columns anew each time, always `computed` ones, and `filled` ones by default.
    A trigger cannot see the `virtual` ones, so they are left out of its rows.
    """

    oid: int
    name: str
    sql: str
    root: str
    owned: bool
    writable: bool
    watched: bool
    columns: list[str]
    key: list[str]
    generated: list[str]
    computed: list[str]
    filled: list[str]
    virtual: list[str]

    def values(self, text: str) -> JsonObject | None:
        """The row in the JSON `text`, with its columns in the table's order."""
        if not text:
            return None
        row = {name: value for name, value in json.loads(text, parse_float=_number).items() if name not in self.virtual}
        return {**{column: row[column] for column in self.columns if column in row}, **row}

    def effect(self, before: JsonObject | None, after: JsonObject | None) -> Effect:
        """The effect that turns the row `before` into `after`."""
        row = tuple((after or before or {}).get(column) for column in self.key)
        return change(self.name, before, after, row=row, generated=tuple(self.generated))


def _number(text: str) -> Json:
    """A number that a float would round stays text."""
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else text


def version(connection: Connection) -> str:
    """A digest that changes whenever the schema does."""
    return str(connection.execute(_VERSION).fetchall()[0][0])


def snapshot(connection: Connection) -> str:
    """Which transactions the current one sees, as `xmin:xmax:running`."""
    return str(connection.execute("SELECT pg_current_snapshot()::text").fetchall()[0][0])


def tables(connection: Connection) -> dict[int, PostgresTable]:
    """Every table, by its oid."""
    return {row[0]: PostgresTable(*row) for row in connection.execute(_TABLES)}


def references(connection: Connection, known: dict[int, PostgresTable]) -> dict[str, dict[str, str]]:
    """The foreign keys among these tables, as `table.column` by table and column."""
    links = connection.execute("""
        SELECT conrelid, own.attname, confrelid, other.attname
        FROM pg_constraint c, unnest(conkey, confkey) pairs (source, target), pg_attribute own, pg_attribute other
        WHERE contype = 'f' AND (own.attrelid, own.attnum) = (conrelid, source)
            AND (other.attrelid, other.attnum) = (confrelid, target) ORDER BY c.oid
    """)
    found: dict[str, dict[str, str]] = {}
    for source, column, target, key in links:
        if source in known and target in known:
            found.setdefault(known[source].name, {}).setdefault(column, f"{known[target].name}.{key}")
    return found


def sequences(connection: Connection) -> list[str]:
    """The quoted names of the sequences that this role can read."""
    found = connection.execute(
        f"SELECT oid::regclass::text FROM ({RELATIONS}) s WHERE relkind = 'S' AND has_table_privilege(oid, 'SELECT')"
    )
    return [name for (name,) in found]


def positions(connection: Connection, names: list[str]) -> dict[str, JsonObject]:
    """The current value of each sequence in `names`."""
    query = " UNION ALL ".join(f"SELECT {index}, last_value, is_called FROM {name}" for index, name in enumerate(names))
    rows = connection.execute(query).fetchall() if names else []
    return {names[index]: {"last_value": value, "is_called": called} for index, value, called in rows}


def objects(connection: Connection) -> Definitions:
    """The definition of every schema object."""
    return definitions_of(connection.execute(_OBJECTS).fetchall())


def stamps(connection: Connection, tables: Iterable[PostgresTable]) -> dict[int, object]:
    """For each of `tables` that we may read in full, by its oid, a value that changes with any of its rows."""
    by_oid = {table.oid: table for table in tables}
    readable = """
        SELECT oid FROM pg_class
        WHERE oid = ANY (%s::oid[]) AND relkind = 'r' AND NOT relrowsecurity AND has_table_privilege(oid, 'SELECT')
            AND has_schema_privilege(relnamespace, 'USAGE')
    """
    found = [by_oid[oid] for (oid,) in connection.execute(readable, [list(by_oid)])] if by_oid else []
    query = "SELECT count(*), sum(xmin::text::bigint) FROM ONLY "
    return {table.oid: connection.execute(query + table.sql).fetchone() for table in found}
