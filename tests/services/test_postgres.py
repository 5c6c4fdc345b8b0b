import subprocess
import sys
import zipfile
from contextlib import ExitStack, closing, contextmanager, suppress
from random import Random

import psycopg
import pytest
import sqlalchemy

from faultkeep.core.errors import BadFile, Diverged, Unavailable
from faultkeep.loader.load import load
from faultkeep.worlds.base import Busy, NoCopy
from faultkeep.worlds.postgres.server import Database, PostgresServer
from faultkeep.worlds.postgres.world import PostgresWorld
from tests.support.experiments import booking, program
from tests.support.lab import findings, until
from tests.support.postgres import PASSWORD, run
from tests.support.worlds import (
    NO_DUPLICATE,
    assert_is_copied_for_faults_and_invariants,
    assert_survives_a_kill,
    at_the_inn,
    of_rows,
    redefined,
    restored,
    told,
)

pytestmark = pytest.mark.services

SEED = """
CREATE TABLE rooms (id serial PRIMARY KEY, name text UNIQUE, price numeric);
CREATE TABLE stays (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, room int REFERENCES rooms ON DELETE CASCADE,
    twice int GENERATED ALWAYS AS (room * 2) STORED);
CREATE TABLE audit (what text);
CREATE SCHEMA "o%d d";
CREATE TABLE "o%d d"."t""t" (t bytea, at timestamptz, tags text[], doc jsonb);
CREATE TABLE events (n int) PARTITION BY RANGE (n);
CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (3);
CREATE TABLE late PARTITION OF events DEFAULT;
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO audit VALUES (old.name); RETURN NULL; END $$;
CREATE TRIGGER audited AFTER DELETE ON rooms FOR EACH ROW EXECUTE FUNCTION note();
INSERT INTO rooms (name, price) VALUES ('attic', 50), ('suite', 200);
INSERT INTO stays (room) VALUES (1);
"""
HOTEL = "CREATE TABLE bookings (id serial PRIMARY KEY, guest text, room int, idempotency_key text)"
ODD = '"o%d d"."t""t"'
ATTIC, SUITE, STAY = ("rooms", 1, "attic", 50), ("rooms", 2, "suite", 200), ("stays", 1, 1, 2)


@pytest.fixture(scope="module")
def template(postgres):
    return postgres.template(SEED)


def as_role(dsn, role):
    return dsn.replace("//tester:", f"//{role}:")


@pytest.fixture
def fresh(template):
    with ExitStack() as stack:
        yield lambda dsn=template: stack.enter_context(closing(PostgresWorld.restore(PostgresServer(dsn))))


def contents(world):
    tables = ("rooms", "stays", "audit", ODD, "events")
    rows = [run(world.location, f"SELECT r::text FROM {table} r ORDER BY 1") for table in tables]
    return rows, run(world.location, "SELECT sequencename, last_value FROM pg_sequences ORDER BY 1")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("UPDATE rooms SET price = price", []),
        ("BEGIN; DELETE FROM rooms; ROLLBACK", []),
        ("BEGIN; SAVEPOINT s; TRUNCATE rooms CASCADE; ROLLBACK TO s; COMMIT", []),
        ("DELETE FROM rooms WHERE id = 1", [("delete", *ATTIC), ("insert", "audit", "attic"), ("delete", *STAY)]),
        ("INSERT INTO audit VALUES ('a'); DELETE FROM audit", [("insert", "audit", "a"), ("delete", "audit", "a")]),
        ("TRUNCATE rooms CASCADE", [("delete", *ATTIC), ("delete", *SUITE), ("delete", *STAY)]),
        ("INSERT INTO events VALUES (7); TRUNCATE events", [("insert", "events", 7), ("delete", "events", 7)]),
        ("UPDATE rooms SET price = 0.10000000000000000001 WHERE id = 1",
         [("update", *ATTIC[:3], "0.10000000000000000001")]),
        (f"SET timezone = 'Asia/Tokyo'; INSERT INTO {ODD} VALUES ('\\x00', '2030-01-01 09:00')",
         [("insert", 'o%d d.t"t', "\\x00", "2030-01-01T00:00:00+00:00", None, None)]),
        ("CREATE TABLE new (x int); INSERT INTO new VALUES (1), (1)", [("insert", "new", 1)] * 2),
        ("CREATE TEMP TABLE mine AS SELECT 1", []),
        ("UPDATE stays SET room = 2; DROP TABLE stays", [("update", "stays", 1, 2, 4), ("delete", "stays", 1, 2, 4)]),
        ("ALTER TABLE rooms ADD x int DEFAULT 0, ADD y int", []),
        ("ALTER TABLE rooms ADD x int; UPDATE rooms SET x = 1 WHERE id = 2", [("update", *SUITE, 1)]),
        ("ALTER TABLE rooms DROP price", [("update", *ATTIC[:3]), ("update", *SUITE[:3])]),
        ("ALTER TABLE audit DISABLE TRIGGER USER; INSERT INTO audit VALUES ('x');"
         "ALTER TABLE audit ENABLE TRIGGER USER",
         [("insert", "audit", "x")]),
        ("VACUUM FULL", []),
        ("INSERT INTO audit VALUES ('a'), ('a'), (repeat('é\n', 9000))",
         [*[("insert", "audit", "a")] * 2, ("insert", "audit", "é\n" * 9000)]),
    ],
)  # fmt: skip
@pytest.mark.parametrize("role", ["tester", "boss"])
def test_the_ledger_shows_what_changed_and_only_that(template, tmp_path, script, expected, role):
    with restored(tmp_path, db={"postgres": as_role(template, role)}) as worlds:
        run(worlds.live["db"].location, script)
        assert told(of_rows(worlds.observe()[0])) == expected
        assert worlds.observe(thorough=True) == ([], True)


DEFINED = """
CREATE UNIQUE INDEX once ON audit (what);
CREATE VIEW cheap AS SELECT name FROM rooms WHERE price < 99;
ALTER TABLE audit ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON audit USING (what = current_user);
"""


@pytest.fixture(scope="module")
def defined(postgres):
    return postgres.template(SEED + DEFINED)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("DROP INDEX once", [("delete", "index", "once")]),
        ("DROP VIEW cheap", [("delete", "view", "cheap")]),
        ("DROP TABLE early", [("delete", "column", "early.n"), ("delete", "table", "early")]),
        ("ALTER TABLE rooms DROP CONSTRAINT rooms_name_key", [("delete", "constraint", "rooms.rooms_name_key")]),
        ("ALTER TABLE rooms ALTER name SET NOT NULL", [("update", "column", "rooms.name")]),
        ("ALTER TABLE rooms DISABLE TRIGGER audited", [("update", "trigger", "rooms.audited")]),
        ("ALTER TABLE audit DISABLE ROW LEVEL SECURITY", [("update", "table", "audit")]),
        ("ALTER POLICY own ON audit USING (true)", [("update", "policy", "audit.own")]),
        ("CREATE OR REPLACE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'",
         [("update", "function", "note()")]),
        ("DROP INDEX once; CREATE UNIQUE INDEX once ON audit (what); REINDEX TABLE rooms; ANALYZE", []),
        ("CREATE TABLE new (x serial PRIMARY KEY); ALTER TABLE rooms ADD x int; CREATE INDEX ON rooms (x)", []),
    ],
)  # fmt: skip
def test_dropping_or_redefining_is_an_effect_and_adding_is_none(defined, tmp_path, script, expected):
    with restored(tmp_path, db={"postgres": defined}) as worlds:
        run(worlds.live["db"].location, script)
        assert redefined(worlds.observe()[0]) == expected
        assert worlds.observe(thorough=True) == ([], True)


def test_a_column_that_is_computed_when_read_makes_no_phantom_change(postgres, fresh):
    newer = postgres.run("SELECT current_setting('server_version_num')::int >= 180000")[0][0]
    column = f"twice int GENERATED ALWAYS AS (n * 2) {'VIRTUAL' if newer else 'STORED'}"
    dsn = postgres.template(f"CREATE TABLE t (n int, {column}); INSERT INTO t VALUES (1)")
    world, other = fresh(dsn), fresh(dsn)
    run(world.location, "UPDATE t SET n = 2")
    other.redo(effects := world.observe(thorough=True))
    assert [(effect.op, effect.values["n"]) for effect in effects] == [("update", 2)]
    assert other.observe(thorough=True) == effects


def test_declared_keys_are_known_and_follow_the_schema(fresh):
    world = fresh()
    assert (world.references(), world.primary_keys()) == (
        {"stays": {"room": "rooms.id"}},
        {"rooms": ("id",), "stays": ("id",)},
    )
    run(world.location, "ALTER TABLE events ADD UNIQUE (n); ALTER TABLE audit ADD event int REFERENCES events (n)")
    world.observe()
    assert world.references()["audit"] == {"event": "events.n"}


def test_a_transaction_that_commits_late_is_seen_when_it_does(fresh):
    world = fresh()
    with psycopg.connect(world.location) as slow:
        slow.execute("INSERT INTO rooms (name) VALUES ('slow')")
        assert slow.execute("SELECT lastval()").fetchone() == (3,)
        run(world.location, "INSERT INTO rooms (name) VALUES ('quick')")
        assert told(world.observe()) == [("insert", "rooms", 4, "quick", None)]
    assert told(world.observe()) == [("insert", "rooms", 3, "slow", None)]


def test_a_look_that_meets_a_lock_loses_nothing(fresh):
    world = fresh()
    run(world.location, "INSERT INTO audit VALUES ('a'); CREATE TABLE new (x int)")
    with psycopg.connect(world.location) as holder:
        holder.execute("LOCK rooms; INSERT INTO new VALUES (1)")
        with pytest.raises(Busy):
            world.observe()
    assert told(of_rows(world.observe())) == [("insert", "audit", "a"), ("insert", "new", 1)]


@pytest.mark.parametrize("role", ["tester", "boss"])
def test_what_is_written_while_our_session_is_gone_is_still_seen(postgres, fresh, template, role):
    world = fresh(as_role(template, role))
    sessions = f"FROM pg_stat_activity WHERE datname = '{world.name}' AND application_name = 'faultkeep'"
    postgres.run(f"SELECT pg_terminate_backend(pid) {sessions}")
    until(lambda: not postgres.run(f"SELECT 1 {sessions}"))
    run(world.location, "INSERT INTO audit VALUES ('a')")
    with pytest.raises(Unavailable):
        world.observe()
    assert told(world.observe()) == [("insert", "audit", "a")]


STATEMENTS = [
    "INSERT INTO rooms (name, price) VALUES ('room {0}', {0}.25)",
    "INSERT INTO stays (room) SELECT max(id) FROM rooms",
    "UPDATE rooms SET price = price + {0}",
    "DELETE FROM rooms WHERE id = {0}",
    "INSERT INTO events VALUES ({0}), ({0})",
    "UPDATE events SET n = 5 - n",
    f"INSERT INTO {ODD} VALUES ('\\xff', now(), '{{{{a%s,NULL}}}}', '[{{0}}, null]')",
    f"DELETE FROM {ODD}",
    "TRUNCATE rooms RESTART IDENTITY CASCADE",
    "BEGIN; INSERT INTO rooms (name) VALUES ('never'); ROLLBACK",
]


@pytest.mark.parametrize("seed", range(3))
def test_redoing_the_ledger_in_a_fresh_world_gives_the_same_rows_and_sequences(fresh, seed):
    first, second, chance = fresh(), fresh(), Random(seed)
    for statement in chance.sample(STATEMENTS * 3, 30):
        with suppress(psycopg.IntegrityError):
            run(first.location, statement.format(chance.randint(1, 4)))
        second.redo(effects := first.observe())
        assert sorted(map(str, second.observe())) == sorted(map(str, effects))
    assert contents(first) == contents(second)
    assert first.observe(thorough=True) == second.observe(thorough=True) == []


def test_what_cannot_be_redone_is_refused_and_changes_nothing(fresh):
    world, other = fresh(), fresh()
    run(world.location, "INSERT INTO audit VALUES ('a'); UPDATE rooms SET price = 1")
    with pytest.raises(Diverged, match="rooms #1 is not as it was"):
        world.redo(world.observe())
    assert world.observe() == []
    run(world.location, "CREATE UNIQUE INDEX ON audit (what)")
    with pytest.raises(Diverged, match="schema changed"):
        other.redo(world.observe())


@pytest.mark.parametrize(("in_use", "role"), [(False, "tester"), (False, "boss"), (True, "tester")])
def test_a_fork_can_take_a_write_back_and_leaves_the_world_alone(fresh, template, tmp_path, in_use, role):
    world = fresh(as_role(template, role))
    run(world.location, "INSERT INTO rooms (name) VALUES ('cellar')")
    world.observe()
    before = contents(world)
    run(world.location, "DELETE FROM rooms WHERE id = 1; INSERT INTO stays (room) VALUES (2)")
    with psycopg.connect(world.location if in_use else world.location.replace(world.name, "postgres")):
        fork = world.fork(tmp_path, world.observe())
    with closing(fork):
        assert contents(fork) == before != contents(world)
        assert fork.observe() == world.observe() == []
    run(world.location, "INSERT INTO audit VALUES ('a'); DELETE FROM audit WHERE what = 'a'")
    assert told(world.observe()) == [("insert", "audit", "a"), ("delete", "audit", "a")]


OWN = "NOT IN ('pg_catalog', 'information_schema')"
LISTINGS = [
    f"SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema {OWN}",
    f"SELECT table_name, column_name FROM information_schema.columns WHERE table_schema {OWN}",
    "SELECT schema_name FROM information_schema.schemata",
    "SELECT relnamespace::regnamespace::text, relname FROM pg_class",
    "SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace",
]
HIDDEN_BY_A_SUPERUSER = [
    "SELECT trigger_name FROM information_schema.triggers",
    "SELECT tgname FROM pg_trigger WHERE NOT tgisinternal",
    f"SELECT routine_name FROM information_schema.routines WHERE routine_schema {OWN}",
]
WORK = [
    "INSERT INTO rooms (name) VALUES ('a'), ('b') RETURNING *",
    "SELECT lastval()",
    "UPDATE rooms SET price = 1",
    "ALTER TABLE rooms DROP price, ALTER name TYPE varchar(9)",
    "BEGIN; DELETE FROM stays; ALTER TABLE stays RENAME TO visits; TRUNCATE rooms CASCADE; COMMIT",
    "SELECT name FROM pg_cursors",
    "DROP TABLE visits",
    "DROP SCHEMA public CASCADE",
]


@pytest.mark.parametrize("role", ["tester", "boss"])
def test_an_agent_sees_what_it_would_in_a_database_that_is_not_observed(postgres, fresh, template, role):
    def seen(dsn):
        found = []
        if role == "boss":
            dump = subprocess.run(["pg_dump", dsn], check=True, capture_output=True, text=True).stdout
            found += [line for line in dump.splitlines() if "restrict " not in line]
        with psycopg.connect(dsn, autocommit=True) as connection:
            connection.add_notice_handler(lambda notice: found.append((notice.message_primary, notice.message_detail)))
            for sql in [*LISTINGS, *HIDDEN_BY_A_SUPERUSER * (role == "boss"), *WORK]:
                cursor = connection.execute(sql)
                found.append((cursor.statusmessage, cursor.description and sorted(cursor.fetchall())))
        return found

    with unobserved_copy(as_role(template, role)) as plain:
        assert seen(fresh(as_role(template, role)).location) == seen(plain)


@contextmanager
def unobserved_copy(dsn):
    server = PostgresServer(dsn)
    database = Database(server, server.template)
    try:
        yield server.dsn(database.name)
    finally:
        database.drop()


DJANGO = """
import django, sys
from django.conf import settings
from django.core.management import call_command
from psycopg.conninfo import conninfo_to_dict

parts = {name.upper().removeprefix("DB"): value for name, value in conninfo_to_dict(sys.argv[1]).items()}
settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", **parts}},
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth"])
django.setup()
call_command("inspectdb")
call_command("migrate")
from django.contrib.auth.models import Group
print(Group.objects.create(name="staff").pk, Group.objects.update(name="crew"), Group.objects.all().delete())
"""


def test_django_inspects_migrates_and_writes_as_it_would_unobserved(fresh, template):
    def output(dsn):
        return subprocess.run([sys.executable, "-c", DJANGO, dsn], check=True, stdout=subprocess.PIPE).stdout

    with unobserved_copy(template) as plain:
        assert output((world := fresh()).location) == output(plain)
    assert "django_migrations" in {effect.resource for effect in world.observe()}


def test_sqlalchemy_gets_its_own_url_back_and_reflects_only_the_users_tables(fresh, template):
    dsn = template.replace("postgresql:", "postgresql+psycopg:") + "?options=-c+work_mem%3D5MB"
    world = fresh(dsn)
    assert world.location == dsn.replace(template.rpartition("/")[2], world.name)
    engine, metadata = sqlalchemy.create_engine(world.location, poolclass=sqlalchemy.NullPool), sqlalchemy.MetaData()
    schemas = sqlalchemy.inspect(engine).get_schema_names()
    assert schemas == ["information_schema", "o%d d", "public"]
    metadata.reflect(engine)
    assert sorted(metadata.tables) == ["audit", "early", "events", "late", "rooms", "stays"]
    with engine.begin() as connection:
        assert connection.execute(metadata.tables["rooms"].insert().values(name="loft")).inserted_primary_key == (3,)
    assert told(world.observe()) == [("insert", "rooms", 3, "loft", None)]


@pytest.mark.parametrize(
    ("scheme", "query", "table"),
    [
        ("postgresql+asyncpg", "ssl=disable&prepared_statement_cache_size=0", "rooms"),
        ("postgresql+psycopg2", "sslmode=prefer", "rooms"),
        ("postgres", "schema=public&connection_limit=5&pgbouncer=true&sslaccept=accept_invalid_certs", "rooms"),
        ("postgresql", "schema=o%25d%20d&pool_timeout=0", '"t""t"'),
    ],
)
def test_an_orms_url_is_understood_and_handed_back_as_it_was_written(template, tmp_path, scheme, query, table):
    dsn = f"{template.replace('postgresql', scheme)}?{query}"
    with restored(tmp_path, db={"postgres": dsn}) as worlds:
        world = worlds.live["db"]
        assert world.location == dsn.replace(template.rpartition("/")[2], world.name)
        assert world.query(f"SELECT count(*) >= 0 FROM {table}", 5) == [(True,)]


@pytest.mark.parametrize("query", ["ssl=true", "ssl=require", "sslmode=require&sslaccept=accept_invalid_certs"])
def test_a_url_that_asks_for_tls_never_connects_without(template, query):
    with pytest.raises(Unavailable, match="SSL was required"):
        PostgresServer(f"{template}?{query}").require_template()


def test_a_database_in_use_with_a_new_schema_has_no_copy(fresh, tmp_path):
    world = fresh()
    with psycopg.connect(world.location, autocommit=True) as connection:
        connection.execute("CREATE TABLE new (x int)")
        world.observe()
        with pytest.raises(NoCopy):
            world.fork(tmp_path)


def test_a_query_cannot_write_or_run_for_ever_and_statements_are_all_or_none(fresh):
    world = fresh()
    assert world.query("SELECT count(*) = 1 FROM rooms WHERE name LIKE 'a%';", 5) == [(True,)]
    for sql in ("DELETE FROM rooms", "SELECT 1; COMMIT; DELETE FROM rooms", "SELECT nextval('rooms_id_seq')"):
        with pytest.raises(Unavailable):
            world.query(sql, 5)
    with pytest.raises(Unavailable, match="timeout"):
        world.query("SELECT pg_sleep(60)", 0.1)
    with pytest.raises(Unavailable, match="division by zero"):
        world.execute("DELETE FROM rooms; SELECT 1 / 0")
    world.execute("INSERT INTO audit VALUES ('100%')")
    assert told(world.observe()) == [("insert", "audit", "100%")]


def test_only_copies_that_nobody_holds_are_swept_away(postgres, fresh):
    held, orphan = fresh(), fresh()
    lookalike = orphan.name[:-1] + ("0" if orphan.name[-1] != "0" else "1")
    postgres.run(f"CREATE DATABASE {lookalike}", role="tester")
    sessions = f"FROM pg_stat_activity WHERE application_name = '{orphan.name}'"
    postgres.run(f"SELECT pg_terminate_backend(pid) {sessions}")
    until(lambda: not postgres.run(f"SELECT 1 {sessions}"))
    fresh()
    assert postgres.databases() & {held.name, orphan.name, lookalike} == {held.name, lookalike}
    postgres.run(f"DROP DATABASE {lookalike}")


def test_a_copy_keeps_the_templates_settings_and_another_roles_table_is_never_silently_missed(postgres, fresh):
    dsn = postgres.template("CREATE SCHEMA app; CREATE TABLE app.t (x int)")
    name = dsn.rpartition("/")[2]
    postgres.run(f"ALTER DATABASE {name} SET search_path = app, public; CREATE TABLE public.theirs (x int)", name)
    world = fresh(dsn)
    assert (world.query("SELECT count(*) FROM t", 5), world.unobserved()) == ([(0,)], ["theirs"])
    pay = "CREATE FUNCTION public.pay() RETURNS void SECURITY DEFINER AS 'INSERT INTO public.theirs VALUES (1)'"
    postgres.run(f"GRANT SELECT ON public.theirs TO tester; {pay} LANGUAGE sql", name)
    (world := fresh(dsn)).execute("SELECT public.pay()")
    assert ([(e.resource, e.unobserved) for e in world.observe()], world.observe()) == ([("theirs", 1)], [])
    postgres.run("GRANT INSERT (x) ON theirs TO tester", name)
    before = postgres.databases()
    with pytest.raises(Unavailable, match="can write to theirs but is not the owner"):
        fresh(dsn)
    assert postgres.databases() == before


def test_a_template_that_cannot_be_copied_is_named_at_load_without_the_password(postgres, template, lab):
    postgres.run("CREATE DATABASE bosses")
    for dsn, message in (
        (template + "x", "Did you mean 'seed_"),
        (postgres.dsn("bosses"), "may not copy 'bosses'"),
        (template.replace(PASSWORD, PASSWORD + "x"), "password authentication failed"),
    ):
        with pytest.raises(BadFile, match=message) as refusal:
            load(lab.folder / lab.write(booking(world={"postgres": dsn})))
        assert PASSWORD not in str(refusal.value)


def test_a_run_leaves_no_copy_no_password_and_the_template_as_it_was(postgres, lab):
    dsn = postgres.template(HOTEL)
    before = postgres.databases()
    conflict = {"kind": "state_conflict", "sql": "INSERT INTO bookings (guest) VALUES ('Bob')"}
    once = {"kind": "invariant", "sql": "SELECT count(*)::int <= 1 FROM bookings WHERE guest ILIKE 'ada'"}
    tells = {"kind": "invariant", "command": ["sh", "-c", "echo $FAULTKEEP_WORLD; exit 1"]}
    experiment = booking(**at_the_inn(lab, {"postgres": dsn}, checks=[NO_DUPLICATE, once, tells], trials=3))
    experiment["faults"] = [{**conflict, "when": {"tool": "create_booking"}}, *experiment["faults"]]
    result = lab.run(experiment)
    for trial in result["trials"]:
        assert [check["verdict"] for check in trial["checks"]] == ["fail"] * 3
        assert [(e["actor"], e["after"]["id"]) for e in trial["effects"]] == [("fault", 1), ("agent", 2), ("agent", 3)]
    assert "${masked:" in result["trials"][0]["checks"][2]["reason"]
    assert postgres.databases() == before
    assert run(dsn, "SELECT (SELECT count(*) FROM bookings), count(*) FROM pg_trigger") == [(0, 0)]
    stored = [str(result).encode()]
    for path in lab.home.rglob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            stored += map(archive.read, archive.namelist())
    assert len(stored) > 3
    assert not any(PASSWORD.encode() in data for data in stored)


def test_a_sturdy_agent_passes(postgres, lab):
    changes = at_the_inn(lab, {"postgres": "${env.HOTEL_DSN}"}, checks=[NO_DUPLICATE])
    assert findings(lab.run(booking("sturdy", **changes), HOTEL_DSN=postgres.template(HOTEL))["trials"][0]) == {}


def test_it_resumes_after_a_killed_worker_whose_copy_is_then_dropped(postgres, lab):
    world = {"postgres": postgres.template(HOTEL)}
    before = postgres.databases()
    assert_survives_a_kill(lab, world, (1, 0))
    assert postgres.databases() <= before


def test_faults_and_invariants_get_copies_of_it(postgres, lab):
    assert_is_copied_for_faults_and_invariants(lab, {"postgres": postgres.template(HOTEL)})


WANDERS = """
import os, psycopg
def count(dsn, **changes):
    try:
        with psycopg.connect(dsn, **changes) as session:
            session.execute("INSERT INTO bookings (guest) VALUES ('Ada')")
            return session.execute("SELECT count(*) FROM bookings").fetchone()[0]
    except psycopg.OperationalError:
        return None
world, real, task = os.environ["FAULTKEEP_WORLD"], os.environ["REAL"], os.environ["FAULTKEEP_TASK"]
tries = {"own": lambda: count(world), "url": lambda: count(real)}
print(tries.get(task, lambda: count(world, dbname=real.rpartition("/")[2]))())
"""


@pytest.mark.parametrize(("mechanism", "by_socket"), [("namespaces", True), ("namespaces", False), ("clone", False)])
def test_an_isolated_trial_reaches_its_own_database_and_no_other(postgres, lab, mechanism, by_socket):
    real, dsn = postgres.template(HOTEL), postgres.template(HOTEL).replace("127.0.0.1", "localhost")
    if by_socket:
        dsn = dsn.replace(f"localhost:{postgres.port}", "") + f"?host={postgres.folder}&port={postgres.port}"
    experiment = program(WANDERS, world={"postgres": dsn}, task=None, tasks=["own", "url", "name"])
    trials = lab.run(experiment, FAULTKEEP_ISOLATION=mechanism, REAL=real)["trials"]
    outcomes = [(trial["answer"], trial["verdict"], len(trial["effects"])) for trial in trials]
    assert outcomes == [("1", "pass", 1), ("None", "unknown", 0), ("None", "unknown", 0)]
    assert run(real, "SELECT count(*) FROM bookings") == [(0,)]
