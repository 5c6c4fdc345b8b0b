"""A Postgres database as a world: each trial gets its own, made from a template.

Triggers announce each changed row with NOTIFY, which the server delivers exactly when the change commits, in order.
So the database holds no schema, table or sequence of ours. The rows go into a mirror in this process, which the tables
are compared with when the schema changes and once at the end.

Nothing needs a superuser. Logical decoding would: it takes a server setting, a restart and the REPLICATION right.
Comparing snapshots would need no trigger, but would miss a row that came and went, and read every table at each look.
"""

import os
import re
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from faultkeep.core.data import JsonObject
from faultkeep.core.errors import Unavailable
from faultkeep.core.placeholders import fill, names_in
from faultkeep.core.settings import FieldError
from faultkeep.evidence.redaction import SHORTEST_SECRET
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.programs import FileChecker
from faultkeep.worlds.base import LiveWorld, WorldKind


def _dsn(value: str) -> str:
    # In any other spelling a password would not be recognised, and so would reach the history.
    if not re.fullmatch(r"\$\{[^{}]+\}[^@\s]*|postgres(ql)?(\+\w+)?://([^@/?#\[\]\s]*@)?[^@#\s]*", value):
        raise ValueError(
            "expected a URL such as postgresql://USER:PASSWORD@localhost/TEMPLATE, with special characters "
            "percent-encoded; or ${env.NAME}."
        )
    return value


class PostgresKind(WorldKind):
    """`postgres` is the URL of the template database. The modules that need psycopg are imported on first use."""

    kind, rank, schema_resource = "postgres", 3, "pg_catalog"
    takes_sql, templates = True, ("postgres",)

    postgres: Annotated[str, AfterValidator(_dsn)]

    def restore(self, name: str, folder: Path, environment: Environment, *, allow_remote: bool) -> LiveWorld:
        _require_psycopg()
        from faultkeep.worlds.postgres.relay import open_relay
        from faultkeep.worlds.postgres.server import PostgresServer
        from faultkeep.worlds.postgres.world import PostgresWorld

        server = PostgresServer(dsn := environment.fill(self.postgres), allow_remote=allow_remote)
        # A short password may be an ordinary word, so it is masked only where it stands in a URL.
        if len(server.password) > SHORTEST_SECRET:
            environment.masks.add(f"password.{name}", server.password)
        elif login := re.search(r"://[^@/]*:[^@/]+@", dsn):
            environment.masks.add(f"password.{name}", login[0])
        if environment.isolation.name != "off":
            open_relay(server, environment)
        world = PostgresWorld.restore(server)
        environment.masks.add(f"worlds.{name}", world.name)
        return world

    def preflight(self, checker: FileChecker, checks: Sequence[JsonObject]) -> Iterator[FieldError]:
        # On another machine, or with a value that is not known yet, the worker does this check.
        if not checker.here or not all(n.startswith("env.") and n[4:] in os.environ for n in names_in(self.postgres)):
            return
        try:
            _require_psycopg()
            from faultkeep.worlds.postgres.server import PostgresServer

            dsn = fill(self.postgres, lambda name: os.environ[name[4:]])
            PostgresServer(dsn, allow_remote=checker.allow_remote).require_template()
        except Unavailable as error:
            yield ("postgres",), f"{error}{'' if str(error).endswith(('.', '?')) else '.'}"


def _require_psycopg() -> None:
    if find_spec("psycopg") is None:
        raise Unavailable("a postgres world needs psycopg. Install it with: pip install 'faultkeep[postgres]'")
