"""How each object of a database is defined."""

from faultkeep.worlds.definitions import Definitions, defined
from faultkeep.worlds.postgres.catalog import RELATIONS, ROW_TRIGGER, TRUNCATE_TRIGGER
from faultkeep.worlds.postgres.server import Connection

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


def objects(connection: Connection) -> Definitions:
    return defined(connection.execute(_OBJECTS).fetchall())
