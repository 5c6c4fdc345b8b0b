"""The user's server, and the databases that we make on it."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from typing import Any, TypeAlias
from urllib.parse import unquote

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.sql import SQL, Identifier

from faultkeep.core.errors import Unavailable
from faultkeep.core.text import clipped, suggestion
from faultkeep.gateway.client import is_local
from faultkeep.isolation.routes import host_port
from faultkeep.worlds.base import Busy

Connection: TypeAlias = psycopg.Connection[tuple[Any, ...]]
_PREFIX = "faultkeep_"
_OLDEST = 130000
_URL = re.compile(
    r"(?P<scheme>postgres(ql)?)(?P<driver>(\+\w+)?)(?P<server>://([^@/]*@)?[^/?]*)(?P<path>[^?]*)\??(?P<query>.*)"
)
_DATABASE = ("dbname", "database")
_SSL_MODES = {"true": "require", "1": "require", "false": "disable", "0": "disable"}
_PRISMA = {"schema", "sslaccept", "sslidentity", "connection_limit", "pool_timeout", "pgbouncer"}


@contextmanager
def translated_errors(doing: str = "") -> Iterator[None]:
    """Turn psycopg's errors into Busy or Unavailable, whose message starts with `doing`."""
    try:
        yield
    except (errors.LockNotAvailable, errors.DeadlockDetected) as error:
        raise Busy("a table is locked") from error
    except psycopg.Error as error:
        raise Unavailable(doing + clipped(error.diag.message_primary or str(error), 300)) from error


class PostgresServer:
    """`dsn` names the template, which is never connected to. Raises Unavailable if it may not be used."""

    def __init__(self, dsn: str, *, allow_remote: bool = False) -> None:
        self._dsn = dsn
        # Where a trial reaches the server, if not at its own port: the `host` and `port`.
        self.relayed: dict[str, str] = {}
        try:
            parts = self._parameters = _parameters(dsn)
        except psycopg.Error:
            # The error would quote the password.
            raise Unavailable("this is not a Postgres URL such as postgresql://USER@localhost/TEMPLATE") from None
        self.template, self.password = parts.get("dbname", ""), parts.get("password", "")
        if not self.template:
            raise Unavailable("the URL names no template database. End it with /NAME")
        host, address, service = (
            parts.get(key) or os.environ.get(f"PG{key.upper()}", "") for key in ("host", "hostaddr", "service")
        )
        remote = [h for h in f"{host},{address}".split(",") if h and not h.startswith(("/", "@")) and not is_local(h)]
        self._remote = bool(remote or service)
        if self._remote and not allow_remote:
            where = f"{remote[0]} is not" if remote else f"the service '{service}' may not be"
            raise Unavailable(
                f"{where} on this machine, and Faultkeep makes and drops databases there. "
                "If it is a test server, say allow_remote: true"
            )

    def dsn(self, database: str) -> str:
        """The user's DSN, as they spelt it, for another database, and for the place where it is `relayed`."""
        if not (url := _URL.fullmatch(self._dsn)):
            return make_conninfo(self._dsn, dbname=database, **self.relayed)
        server, replaced = url["server"], {*_DATABASE, *self.relayed}
        if self.relayed:
            login, at, _ = server.removeprefix("://").rpartition("@")
            server = f"://{login}{at}{host_port(self.relayed['host'], int(self.relayed['port']))}"
        query = "&".join(pair for pair in url["query"].split("&") if unquote(pair.partition("=")[0]) not in replaced)
        return f"{url['scheme']}{url['driver']}{server}/{database}{'?' * bool(query)}{query}"

    def may_be_plain(self) -> bool:
        """Whether it is on this machine, and neither it nor the user asks for TLS."""
        mode = self._parameters.get("sslmode") or os.environ.get("PGSSLMODE", "prefer")
        if self._remote or mode not in {"disable", "allow", "prefer"}:
            return False
        plain = PostgresServer(make_conninfo("", **self._parameters | {"sslmode": "disable"}))
        with suppress(Unavailable), plain.admin():
            return True
        return False

    def connect(self, database: str, name: str = "faultkeep") -> Connection:
        """A connection to `database`, with `name` as its application name."""
        own = {"dbname": database, "application_name": name, "connect_timeout": "10", "client_encoding": "utf8"}
        connection = psycopg.connect(make_conninfo("", **self._parameters | own), autocommit=True)
        connection.execute(
            "SELECT set_config(name, '0', false) FROM pg_settings "
            "WHERE name IN ('idle_session_timeout', 'statement_timeout')"
        )
        return connection

    def admin(self, name: str = "faultkeep") -> Connection:
        """A connection called `name` for creating databases. One to the template would keep it from being copied."""
        first, *others = (database for database in ("postgres", "template1") if database != self.template)
        with translated_errors("Postgres cannot be reached: "):
            try:
                return self.connect(first, name)
            except psycopg.OperationalError as error:
                if not others or f'"{first}"' not in str(error):
                    raise
                return self.connect(others[0], name)

    def require_template(self) -> None:
        """Raise Unavailable unless the template exists and this role may copy it."""
        with self.admin() as admin, translated_errors():
            if admin.info.server_version < _OLDEST:
                raise Unavailable("a postgres world needs PostgreSQL 13 or newer")
            may_copy: dict[str, bool] = dict(
                admin.execute(
                    "SELECT datname, (rolsuper OR rolcreatedb) AND (datistemplate OR pg_has_role(datdba, 'USAGE')) "
                    "FROM pg_database, pg_roles WHERE rolname = current_user"
                ).fetchall()
            )
        if self.template not in may_copy:
            hint = suggestion(self.template, (name for name in may_copy if not is_ours(name)))
            raise Unavailable(f"the server has no database '{self.template}'. {hint}")
        if not may_copy[self.template]:
            raise Unavailable(
                f"this role may not copy '{self.template}'. Give it CREATEDB, and make it the database's owner"
            )


class Database:
    """A copy of the database `source` on `server`. It is in use while a session with its name is open."""

    def __init__(self, server: PostgresServer, source: str) -> None:
        self.name = _signed(secrets.token_hex(8))
        self._admin = server.admin(self.name)
        with ExitStack() as on_failure, translated_errors(f"the database '{source}' cannot be copied: "):
            on_failure.callback(self.drop)
            self._sweep()
            try:
                self._admin.execute(SQL("CREATE DATABASE {} TEMPLATE {}").format(*map(Identifier, (self.name, source))))
            except errors.ObjectInUse:
                raise Unavailable(
                    f"Postgres cannot copy '{source}' while anyone is connected to it. Close those sessions"
                ) from None
            self._copy_settings(source)
            on_failure.pop_all()

    def drop(self) -> None:
        self._drop(self.name)
        self._admin.close()

    def _drop(self, name: str) -> None:
        # If it fails, the next sweep tries again.
        with suppress(psycopg.Error):
            self._admin.execute(SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(Identifier(name)))

    def _sweep(self) -> None:
        """Drop the copies that this role's killed workers left."""
        unclaimed = self._admin.execute(
            "SELECT datname FROM pg_database WHERE pg_get_userbyid(datdba) = current_user "
            "AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = pg_database.datname)"
        )
        for (name,) in unclaimed.fetchall():
            if is_ours(name):
                self._drop(name)

    def _copy_settings(self, source: str) -> None:
        """What ALTER DATABASE ... SET gave the source, such as a search path, is no part of a copy."""
        settings = self._admin.execute(
            "SELECT unnest(setconfig) FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase "
            "WHERE datname = %s AND setrole = 0",
            [source],
        )
        for name, _, value in (setting.partition("=") for (setting,) in settings.fetchall()):
            # A template is often made read-only to protect it.
            if name != "default_transaction_read_only":
                with suppress(errors.InsufficientPrivilege), self._admin.transaction():
                    self._admin.execute("SELECT set_config(%s, %s, true)", [name, value])
                    self._admin.execute(
                        SQL("ALTER DATABASE {} SET {} FROM CURRENT").format(Identifier(self.name), Identifier(name))
                    )


def _parameters(dsn: str) -> dict[str, str]:
    """libpq's parameters for a DSN, which may be a URL of SQLAlchemy's or Prisma's. A driver's own are left out."""
    if url := _URL.fullmatch(dsn):
        # SQLAlchemy writes a space as a plus sign.
        pairs = (pair.partition("=") for pair in url["query"].replace("+", "%20" if url["driver"] else "+").split("&"))
        query = {unquote(name): unquote(value) for name, _, value in pairs}
        ssl = query.get("ssl", "").lower()
        meant = {"dbname": query.get("database"), "sslmode": _SSL_MODES.get(ssl, ssl) or None}
        if query.keys() & _PRISMA and "sslkey" not in query:
            # To Prisma this is the server's certificate.
            meant["sslrootcert"] = query.pop("sslcert", None)
        if query.get("sslaccept") == "strict" and query.get("sslmode") == "require":
            query["sslmode"], meant["sslrootcert"] = "verify-full", meant.get("sslrootcert") or "system"
        if schema := query.get("schema"):
            path = re.sub(r"[\\\s]", r"\\\g<0>", '"' + schema.replace('"', '""') + '"')
            query["options"] = f"{query.get('options', '')} -c search_path={path}"
        known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
        given = {name: value for name, value in (meant | query).items() if name in known}
        dsn = make_conninfo(f"postgresql{url['server']}{url['path']}", **given)
    return {name: str(value) for name, value in conninfo_to_dict(dsn).items()}


def _signed(token: str) -> str:
    """A name that ends in its own checksum, as no name that a person chose does."""
    return f"{_PREFIX}{token}_{sha256(f'{_PREFIX}{token}'.encode()).hexdigest()[:12]}"


def is_ours(name: str) -> bool:
    """Whether it is the name of a database that Faultkeep made."""
    return name == _signed(name.removeprefix(_PREFIX).partition("_")[0])
