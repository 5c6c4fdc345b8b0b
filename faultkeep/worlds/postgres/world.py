"""One trial's Postgres database."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import Self

import psycopg
from psycopg import errors

from faultkeep.core.data import Json
from faultkeep.core.errors import Diverged, Unavailable
from faultkeep.core.step import Effect
from faultkeep.worlds.base import FIRST_ROWS, Busy, LiveWorld, NoCopy, change, unobserved_writes
from faultkeep.worlds.definitions import redefinitions
from faultkeep.worlds.postgres import catalog, change_log
from faultkeep.worlds.postgres.catalog import PostgresTable
from faultkeep.worlds.postgres.server import Connection, Database, PostgresServer, translated_errors
from faultkeep.worlds.postgres.writer import SCHEMA, SEQUENCES, write

_UNREADABLE = "the world's database cannot be read: "
# We give up on a lock before the server would look for a deadlock, and perhaps fail the agent for it.
_SESSION = (*change_log.SETTINGS, "lock_timeout = 900", "jit = off", "synchronous_commit = off", "work_mem = '64MB'")


class PostgresWorld(LiveWorld):
    def __init__(self, server: PostgresServer, source: str) -> None:
        self._server, self._database = server, Database(server, source)
        self.name, self.location = self._database.name, server.dsn(self._database.name)
        self._session: Connection | None = None
        self._log = change_log.ChangeLog()
        # Every effect so far, from which a copy can be made while the database is in use.
        self._journal: list[Effect] = []
        with ExitStack() as on_failure, translated_errors(_UNREADABLE):
            on_failure.callback(self.close)
            connection = self._connection()
            if foreign := [t.name for t in catalog.tables(connection).values() if t.writable and not t.owned]:
                raise Unavailable(
                    f"this role can write to {', '.join(foreign[:5])} but is not the owner, so those changes could "
                    "not be observed. Make it the owner in the template, or connect as the owner"
                )
            for table in self._watch():
                self._log.scan(connection, table)
                self._log.keep_scan(table)
            self._missed = False
            self._version, self._tables = catalog.version(connection), catalog.tables(connection)
            self._positions = catalog.positions(connection, catalog.sequences(connection))
            self._objects, self._references = catalog.objects(connection), catalog.references(connection, self._tables)
            self._stamps = self._foreign_stamps()
            on_failure.pop_all()

    @classmethod
    def restore(cls, server: PostgresServer) -> Self:
        return cls(server, server.template)

    def observe(self, *, thorough: bool = False) -> list[Effect]:
        with translated_errors(_UNREADABLE):
            stamps, tables = self._foreign_stamps(), self._tables
            settled = not (thorough or self._missed) and all(table.watched for table in self._owned.values())
            effects = self._follow_log() if settled else None
            if effects is None:
                effects = self._compare()
        # Another owner's table takes no trigger of ours, yet a view or a function may write to it.
        written = {tables[oid].name for oid, stamp in stamps.items() if self._stamps.get(oid, stamp) != stamp}
        self._stamps, effects = stamps, [*effects, *map(unobserved_writes, sorted(written))]
        self._journal += effects
        return effects

    def redo(self, effects: Sequence[Effect]) -> None:
        try:
            self._write(effects)
        except (psycopg.Error, LookupError) as error:
            raise Diverged(f"a recorded write cannot be put back ({error})") from error

    def fork(self, folder: Path, undo: Sequence[Effect] = ()) -> "PostgresWorld":
        """Postgres copies only a database with no connections. Otherwise the effects are replayed on the template."""
        copy = None
        with suppress(Unavailable), translated_errors():
            others = "SELECT FROM pg_stat_activity WHERE datname = %s AND pid <> pg_backend_pid() AND usename NOTNULL"
            if not self._connection().execute(others, [self.name]).fetchall():
                with self._disconnected():
                    copy = PostgresWorld(self._server, self.name)
        if copy:
            rows = [effect for effect in undo if effect.resource != SCHEMA and not effect.unobserved]
            effects = [change(e.resource, e.after, e.before, row=e.row) for e in reversed(rows)]
        else:
            effects = self._journal[: len(self._journal) - len(undo)]
            if any(effect.resource == SCHEMA for effect in effects):
                raise NoCopy("the database is in use, and its schema is no longer the template's. Put it all there")
            copy = PostgresWorld.restore(self._server)
        with ExitStack() as on_failure:
            on_failure.callback(copy.close)
            try:
                copy._write(effects)
            except (psycopg.Error, LookupError) as error:
                raise Unavailable(f"a copy of the database cannot be brought to this state ({error})") from error
            copy.observe()
            on_failure.pop_all()
        return copy

    def query(self, sql: str, seconds: float) -> list[tuple[Json, ...]]:
        with (
            translated_errors(),
            self._server.connect(self.name) as connection,
            connection.transaction(force_rollback=True),
        ):
            connection.execute(
                f"SET TRANSACTION READ ONLY; SET statement_timeout = {min(seconds, 86400) * 1000 + 1:.0f}"
            )
            # A cursor takes one query and no other statement.
            with connection.cursor("probe") as cursor:
                return [tuple(map(_plain, row)) for row in cursor.execute(sql).fetchmany(FIRST_ROWS)]

    def execute(self, sql: str) -> None:
        try:
            with translated_errors(), self._server.connect(self.name) as connection, connection.transaction():
                connection.execute("SET lock_timeout = '2s'; SET statement_timeout = '60s'")
                connection.execute(sql)
        except Busy as error:
            raise Unavailable(str(error)) from error

    def resources(self) -> dict[str, tuple[str, ...]]:
        return {table.name: tuple(table.columns) for table in self._owned.values()}

    def references(self) -> dict[str, dict[str, str]]:
        return self._references

    def primary_keys(self) -> dict[str, tuple[str, ...]]:
        return {table.name: tuple(table.key) for table in self._owned.values() if table.key}

    def unobserved(self) -> list[str]:
        return sorted({table.name for table in self._tables.values() if not table.owned})

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._log.close()
        self._database.drop()

    @property
    def _owned(self) -> dict[int, PostgresTable]:
        return {oid: table for oid, table in self._tables.items() if table.owned}

    def _foreign_stamps(self) -> dict[int, object]:
        return catalog.stamps(self._connection(), (table for table in self._tables.values() if not table.owned))

    def _connection(self) -> Connection:
        if self._session is None or self._session.closed:
            self._session = self._server.connect(self.name)
            self._session.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            self._session.execute(";".join(f"SET {setting}" for setting in _SESSION))
            self._log.listen(self._session)
            # Nobody was listening until now.
            self._missed = True
        return self._session

    @contextmanager
    def _disconnected(self) -> Iterator[None]:
        """A temporary function ends with our session, and takes the triggers along. That is no change of schema."""
        connection = self._connection()
        unchanged = catalog.version(connection) == self._version
        self._log.receive_all(connection)
        connection.close()
        try:
            yield
        finally:
            self._watch()
            if unchanged and catalog.objects(self._connection()) == self._objects:
                self._version = catalog.version(self._connection())

    def _watch(self) -> list[PostgresTable]:
        """Put triggers on the tables that lack them, and return all that are ours to watch."""
        connection = self._connection()
        owned = [table for table in catalog.tables(connection).values() if table.owned]
        for table in (table for table in owned if not table.watched):
            # While a writer holds it, each look is a full one.
            with suppress(errors.LockNotAvailable, errors.UndefinedTable), connection.transaction():
                connection.execute("SET LOCAL lock_timeout = '50ms'")
                self._log.watch(connection, table)
        return owned

    def _follow_log(self) -> list[Effect] | None:
        """The logged changes, or None if they may not be all."""
        with (connection := self._connection()).transaction():
            if catalog.version(connection) != self._version:
                return None
            snapshot, positions = catalog.snapshot(connection), catalog.positions(connection, list(self._positions))
        self._log.receive_all(connection)
        return self._log.take(self._tables, snapshot) + self._sequence_changes(positions)

    def _compare(self) -> list[Effect]:
        connection = self._connection()
        reshaped = catalog.version(connection) != self._version
        names = [table.sql for table in self._watch()]
        try:
            with connection.transaction():
                # Before the snapshot is taken, since TRUNCATE pays no heed to one.
                if names:
                    connection.execute(f"LOCK {', '.join(names)} IN ACCESS SHARE MODE")
                version, tables = catalog.version(connection), catalog.tables(connection)
                snapshot, owned = catalog.snapshot(connection), {oid: t for oid, t in tables.items() if t.owned}
                for table in owned.values():
                    self._log.scan(connection, table)
                positions = catalog.positions(connection, catalog.sequences(connection))
                objects, references = catalog.objects(connection), catalog.references(connection, tables)
        except errors.UndefinedTable as error:
            raise Busy("a table is being dropped") from error
        self._log.receive_all(connection)
        effects = self._log.take(known := self._owned | owned, snapshot)
        for oid, table in known.items():
            if oid in owned or oid not in tables:
                effects += self._log.unlogged(table, dropped=oid not in tables)
        self._missed = False
        reshaped |= tables.keys() != self._tables.keys()
        # A change that no definition shows still keeps a resume from trusting the template.
        unnamed = [change(SCHEMA, None, {}, ignored=True)] * reshaped
        redefined = redefinitions(SCHEMA, self._objects, objects) or unnamed
        self._version, self._tables, self._objects, self._references = version, tables, objects, references
        return [*redefined, *effects, *self._sequence_changes(positions)]

    def _sequence_changes(self, positions: dict[str, Json]) -> list[Effect]:
        old, self._positions = self._positions, positions
        moved = [name for name in positions if old.get(name, positions[name]) != positions[name]]
        return [change(SEQUENCES, old[name], positions[name], row=(name,), ignored=True) for name in moved]

    def _write(self, effects: Sequence[Effect]) -> None:
        with (connection := self._connection()).transaction():
            unchanged = catalog.version(connection) == self._version
            write(connection, self._owned, [effect for effect in effects if not effect.unobserved])
            # Holding the user's triggers off is no change to the schema.
            version = catalog.version(connection) if unchanged else self._version
        self._version = version


def _plain(value: object) -> Json:
    if isinstance(value, Decimal):
        return float(value)
    return value if isinstance(value, str | int | float | list | dict | None) else str(value)
