"""A real Postgres server on loopback, with a role that is no superuser."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from glob import glob
from pathlib import Path

import psycopg

from faultkeep.isolation.processes import free_port
from tests.support.lab import until

PASSWORD = "tr0ub4dor-and-3"


@dataclass
class Postgres:
    port: int
    folder: str

    def dsn(self, database, role="tester"):
        return f"postgresql://{role}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def run(self, sql, database="postgres", role="boss"):
        return run(self.dsn(database, role), sql)

    def template(self, seed):
        """The DSN of a new database that holds `seed`."""
        name = f"seed_{secrets.token_hex(4)}"
        self.run(f"CREATE DATABASE {name}", role="tester")
        self.run(seed, name, "tester")
        return self.dsn(name)

    def databases(self):
        return {name for (name,) in self.run("SELECT datname FROM pg_database")}


def run(dsn, sql):
    with psycopg.connect(dsn, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def postgres_server():
    # Debian keeps the server's programs off the PATH.
    initdb = shutil.which("initdb") or max(glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    assert initdb, "this test needs Postgres's 'initdb' on PATH; .ci/run installs it"
    # Postgres refuses to run as root.
    nobody = pwd.getpwnam("nobody")
    who = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, Path(folder, "password")) if who else ():
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        setup = [initdb, "data", "-U", "boss", "--pwfile=password", "-A", "password", "-E", "UTF8", "--locale=C", "-N"]
        subprocess.run(setup, cwd=folder, check=True, stdout=subprocess.DEVNULL, **who)
        postgres = Postgres(free_port(), folder)
        start = [Path(initdb).resolve().with_name("postgres"), "-D", "data", "-F", "-h", "127.0.0.1", "-k", folder]
        server = subprocess.Popen([*start, "-p", str(postgres.port)], cwd=folder, stderr=subprocess.DEVNULL, **who)
        try:
            until(lambda: server.poll() is not None or _is_up(postgres), "Postgres")
            postgres.run(f"CREATE ROLE tester LOGIN CREATEDB PASSWORD '{PASSWORD}'")
            yield postgres
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()


def _is_up(postgres):
    try:
        return postgres.run("SELECT 1")
    except psycopg.OperationalError:
        return False
