"""A SQLite world is observed from outside: its users see nothing of that, and it misses nothing unnoticed."""

import os
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from random import Random

import pytest
import sqlalchemy
from sqlalchemy.ext.automap import automap_base
from sqlalchemy.orm import Session

from faultkeep.checks import CHECKS
from faultkeep.core.errors import Diverged, Unavailable
from faultkeep.core.evidence import Evidence, TrialEnd
from faultkeep.verdicts.trial import judge
from faultkeep.worlds.sqlite.tables import from_json
from faultkeep.worlds.sqlite.world import SqliteWorld
from tests.support.worlds import of_rows, told
from tests.unit.test_sqlite_world import SEED, WAL, contents, fresh, run

STAYS = "CREATE TABLE stays (id INTEGER PRIMARY KEY, room REFERENCES rooms, note);"
QUESTIONS = (
    "SELECT total_changes(), changes(), last_insert_rowid()",
    "SELECT * FROM sqlite_master",
    "SELECT * FROM pragma_schema_version, pragma_data_version, pragma_page_count",
)


def python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def unobserved_twin(folder, seed):
    with closing(sqlite3.connect(folder / "twin.db")) as connection:
        connection.executescript(seed)
    return folder / "twin.db"


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_an_agent_sees_what_it_would_without_faultkeep(tmp_path, mode):
    def session(path, look):
        seen = []
        with closing(sqlite3.connect(path, isolation_level=None, timeout=0)) as connection:
            for sql in (
                f"PRAGMA journal_mode = {mode}",
                "INSERT INTO rooms (name) VALUES ('loft'), ('cellar')",
                "DELETE FROM rooms WHERE id = 1",
                "ALTER TABLE rooms DROP price",
                "VACUUM",
                "PRAGMA journal_mode = delete",
            ):
                seen.append(connection.execute(sql).fetchall())
                look()
                seen += [connection.execute(question).fetchall() for question in QUESTIONS]
        return seen, Path(path).read_bytes()

    with closing(fresh(tmp_path)) as world:
        assert session(world.location, world.observe) == session(unobserved_twin(tmp_path, SEED), list)


def test_sqlalchemy_reflects_and_counts_as_without_faultkeep(tmp_path):
    def session(path):
        engine, base = sqlalchemy.create_engine(f"sqlite:///{path}"), automap_base()
        base.prepare(autoload_with=engine)
        rooms = base.metadata.tables["rooms"]
        with Session(engine) as orm, orm.begin():
            seen = [
                sqlalchemy.inspect(engine).get_table_names(sqlite_include_internal=True),
                orm.execute(rooms.update().values(price=1)).rowcount,
                orm.execute(rooms.insert().values(name="loft").returning(rooms.c.id)).all(),
            ]
            orm.add(base.classes.stays(room=3))
        engine.dispose()
        return seen

    with closing(fresh(tmp_path, seed=SEED + STAYS)) as world:
        assert session(world.location) == session(unobserved_twin(tmp_path, SEED + STAYS))
        assert told(world.observe()) == [
            ("update", "rooms", 1, "attic", 1),
            ("update", "rooms", 2, "suite", 1),
            ("insert", "rooms", 3, "loft", None),
            ("insert", "stays", 1, 3, None),
        ]


DJANGO = """
import django, sys
from django.conf import settings
from django.core.management import call_command
settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1]}},
    INSTALLED_APPS=["django.contrib.contenttypes"],
)
django.setup()
from django.contrib.contenttypes.models import ContentType
call_command("migrate")
call_command("inspectdb")
print(ContentType.objects.create(app_label="inn", model="room").pk, ContentType.objects.update(app_label="hotel"))
"""


def test_django_migrates_and_inspects_as_without_faultkeep(tmp_path):
    with closing(fresh(tmp_path, seed="CREATE TABLE t (a)")) as world:
        assert python(DJANGO, world.location) == python(DJANGO, unobserved_twin(tmp_path, "CREATE TABLE t (a)"))
        assert ("insert", "django_content_type", 2, "hotel", "room") in told(world.observe())


# As SQLite comes with macOS. 1010 is SQLITE_DBCONFIG_DEFENSIVE.
DEFENSIVE = """
import _sqlite3, ctypes, pathlib, sqlite3, sys
from faultkeep.worlds.sqlite.world import SqliteWorld
library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
hook = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)(
    lambda connection, *_: library.sqlite3_db_config(ctypes.c_void_p(connection), 1010, 1, None)
)
if sys.platform != "darwin":
    library.sqlite3_auto_extension(hook)
world = SqliteWorld.restore(*map(pathlib.Path, sys.argv[1:]))
agent = sqlite3.connect(world.location, isolation_level=None)
agent.executescript("PRAGMA writable_schema = ON; INSERT INTO t VALUES (1)")
try:
    agent.execute("DELETE FROM sqlite_master")
except sqlite3.OperationalError:
    print([effect.after for effect in world.observe()], world.query("SELECT name FROM sqlite_master", 5))
"""
LEFT_BY_0_1_0 = """
CREATE TABLE t (a);
PRAGMA writable_schema = ON;
CREATE TABLE IF NOT EXISTS sqlite_faultkeep_log (seq INTEGER PRIMARY KEY, was, now);
CREATE TRIGGER faultkeep_log_0123456789ab_insert AFTER insert ON "t"
BEGIN INSERT INTO sqlite_faultkeep_log (was, now) VALUES ('insert', '0123456789ab'), (NULL, new."a"); END;
"""


def test_in_defensive_mode_even_a_database_with_the_old_change_log_is_a_seed(tmp_path):
    assert python(DEFENSIVE, unobserved_twin(tmp_path, LEFT_BY_0_1_0), tmp_path / "world") == "[{'a': 1}] [('t',)]\n"


WRITER = """
import sqlite3, sys
agent = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=0)
agent.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = {sys.argv[2]}; PRAGMA wal_autocheckpoint = 20")
for n in range(300):
    writes = f"INSERT INTO audit VALUES ({n}); INSERT INTO stays VALUES ({n}, {n}, zeroblob(900))"
    agent.executescript(f"BEGIN; {writes}; COMMIT")
"""


@pytest.mark.parametrize("mode", ["delete", "memory", "wal"])
def test_a_writer_that_never_waits_is_never_refused_and_is_seen_in_whole_transactions(tmp_path, mode):
    seen = Counter()
    with (
        closing(fresh(tmp_path, seed=SEED + STAYS)) as world,
        subprocess.Popen([sys.executable, "-c", WRITER, world.location, mode]) as writer,
    ):
        while True:
            ended = writer.poll()
            seen.update((effect.op, effect.resource) for effect in of_rows(world.observe()))
            assert seen["insert", "audit"] == seen["insert", "stays"]
            assert world.query("SELECT count(*) >= 0 FROM audit", 5) == [(1,)]
            if ended is not None:
                break
    assert (ended, seen) == (0, {("insert", "audit"): 300, ("insert", "stays"): 300})


KILLED = """
import os, sqlite3, sys
agent = sqlite3.connect(sys.argv[1], isolation_level=None)
agent.executescript(f"PRAGMA journal_mode = {sys.argv[2]}; PRAGMA cache_size = 1; INSERT INTO audit VALUES ('kept')")
agent.executescript("BEGIN; UPDATE rooms SET price = 0;" + "INSERT INTO audit VALUES (zeroblob(3000));" * 99)
os._exit(0)
"""


@pytest.mark.parametrize("mode", ["delete", "persist", "wal"])
def test_what_a_killed_writer_had_not_committed_is_no_effect(tmp_path, mode):
    with closing(fresh(tmp_path)) as world:
        python(KILLED, world.location, mode)
        assert told(world.observe()) == [("insert", "audit", "kept")]
        run(world, "INSERT INTO audit VALUES ('next')")
        assert told(world.observe()) == [("insert", "audit", "next")]


def test_a_database_that_is_replaced_deleted_or_spoilt_is_followed(tmp_path):
    with closing(fresh(tmp_path)) as world:
        os.replace(unobserved_twin(tmp_path, SEED + "UPDATE rooms SET price = 1 WHERE id = 1"), world.location)
        assert told(world.observe()) == [("update", "rooms", 1, "attic", 1)]
        os.remove(world.location)
        assert [effect.op for effect in of_rows(world.observe())] == ["delete"] * 2
        Path(world.location).write_text("no database" * 99)
        for _ in range(2):
            with pytest.raises(Unavailable, match="cannot be read"):
                world.observe()


def test_a_moved_rowid_is_no_effect_and_no_obstacle(tmp_path):
    seed = "CREATE TABLE t (a); CREATE TABLE kv (k TEXT PRIMARY KEY, v); INSERT INTO t VALUES (1), (2), (3);"
    seed += "DELETE FROM t WHERE a = 1; INSERT INTO kv VALUES ('a', 1), ('b', 2);"
    with closing(fresh(tmp_path, seed=seed)) as world, closing(fresh(tmp_path, "other", seed)) as other:
        for script in ("VACUUM", "REPLACE INTO kv VALUES ('a', 1)"):
            run(world, script)
            assert world.observe() == []
        run(world, "BEGIN; DELETE FROM t WHERE a = 3; REPLACE INTO kv VALUES ('a', 5); COMMIT")
        effects = world.observe()
        assert told(effects) == [("delete", "t", 3), ("update", "kv", "a", 5)]
        other.redo(effects)
        assert contents(other) == contents(world)


def test_two_recorded_writes_to_one_row_are_seen_as_two_when_put_back(tmp_path):
    with closing(fresh(tmp_path)) as world, closing(fresh(tmp_path, "other")) as other:
        effects = []
        for script in ("INSERT INTO audit VALUES (1)", "UPDATE audit SET what = 2", "DELETE FROM audit"):
            run(world, script)
            effects += world.observe()
        other.redo(effects)
        assert other.observe() == effects


@pytest.mark.parametrize(("options", "seen"), [("content = rooms", False), ("content = ''", True)])
def test_a_full_text_table_with_no_text_of_its_own_is_named_and_not_resumed(tmp_path, options, seen):
    with closing(fresh(tmp_path, seed=f"{SEED} CREATE VIRTUAL TABLE f USING fts5 (name, {options});")) as world:
        run(world, "INSERT INTO f (rowid, name) VALUES (1, 'attic')")
        assert (world.unobserved(), any(not e.ignored for e in world.observe())) == (["f"], seen)
        with pytest.raises(Diverged):
            world.redo([])


def test_an_agents_own_collation_and_function_do_not_hide_its_rows(tmp_path):
    with closing(fresh(tmp_path)) as world, closing(sqlite3.connect(world.location)) as agent:
        agent.create_collation("own", lambda a, b: (a > b) - (a < b))
        agent.create_function("shout", 1, str.upper, deterministic=True)
        agent.executescript("CREATE TABLE t (a COLLATE own UNIQUE, b AS (shout(a))); INSERT INTO t VALUES ('x')")
        assert told(of_rows(world.observe())) == [("insert", "t", "x")]
        agent.executescript("UPDATE t SET a = 'y'")
        assert told(world.observe()) == [("update", "t", "y")]


def test_declared_keys_are_told(tmp_path):
    stays = "CREATE TABLE stays (id INTEGER PRIMARY KEY, room REFERENCES ROOMS, called REFERENCES rooms (NAME));"
    with closing(fresh(tmp_path, seed=SEED + stays)) as world:
        assert world.references() == {"stays": {"room": "rooms.id", "called": "rooms.name"}}
        assert world.primary_keys() == {"rooms": ("id",), 'odd "name': ("a",), "stays": ("id",)}


DEBIT = "UPDATE rooms SET price = price - 10 WHERE id = 1;"
BLIP = "INSERT INTO audit VALUES (1); DELETE FROM audit;"


@pytest.mark.parametrize(
    ("control", "trial", "verdict"),
    [
        (DEBIT, DEBIT, "pass"),
        (DEBIT, DEBIT * 2, "unknown"),
        (DEBIT, DEBIT * 2 + "INSERT INTO audit VALUES (1), (2), (3);", "unknown"),
        (WAL + DEBIT, WAL + DEBIT, "pass"),
        (WAL + DEBIT, WAL + DEBIT * 2, "unknown"),
        (DEBIT, BLIP, "unknown"),
        (DEBIT, DEBIT + BLIP, "unknown"),
        (DEBIT + BLIP, DEBIT + BLIP, "pass"),
    ],
)
def test_summed_transactions_pass_only_as_the_controls_made_them(tmp_path, control, trial, verdict):
    def attempt(name, script, **facts):
        with closing(fresh(tmp_path, name)) as world:
            run(world, script)
            ending = TrialEnd(effects=world.observe(), resources={"default": world.resources()})
        return Evidence(closing=ending, **facts)

    evidence = attempt("trial", trial, controls=(attempt("control", control, control=True),))
    assert judge(evidence, [CHECKS["effects"](at_most=1, resource="rooms")]).verdict == verdict


TABLES = {
    "keyed": "TABLE keyed (k INTEGER PRIMARY KEY, v)",
    "plain": "TABLE plain (k, v)",
    "named": "TABLE named (k TEXT PRIMARY KEY, v)",
    "bare": "TABLE bare (k PRIMARY KEY, v) WITHOUT ROWID",
    "words": "VIRTUAL TABLE words USING fts5 (k, v)",
}
SOME = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {n})"
WRITES = [
    *[SOME + " REPLACE INTO {t} (k, v) SELECT ({k} + i) * {far}, printf('%.*c', {size}, 'a') FROM n"] * 4,
    "UPDATE {t} SET v = substr(v, 1, length(v) - 1) || '{letter}' WHERE k % 7 = {n} % 7",
    "UPDATE {t} SET v = substr(v, 1, length(v) - 1) || '{letter}' WHERE k = (SELECT max(k) FROM {t})",
    "UPDATE {t} SET v = printf('%.*c', {size}, '{letter}') WHERE k BETWEEN {k} AND {k} + {n}",
    "UPDATE {t} SET k = k + 1000 WHERE k % 11 = 0",
    "DELETE FROM {t} WHERE k BETWEEN {k} AND {k} + {n}",
    "DELETE FROM {t} WHERE k % 3 = 0",
    "DELETE FROM {t}",
    "BEGIN; DELETE FROM {t}; ROLLBACK",
    "CREATE INDEX {t}_{letter} ON {t} (v)",
    "DROP INDEX {t}_{letter}",
    "VACUUM",
    "PRAGMA page_size = {page}; VACUUM",
    "PRAGMA wal_checkpoint({checkpoint})",
]


@pytest.mark.parametrize("seed", range(12))
def test_the_effects_are_the_difference_between_full_readings(tmp_path, seed):
    chance = Random(seed)
    schema = f"PRAGMA page_size = 512; PRAGMA auto_vacuum = {seed % 4 // 3}; PRAGMA journal_mode = "
    schema += f"{('delete', 'wal', 'truncate')[seed % 3]};" + "".join(f"CREATE {sql};" for sql in TABLES.values())
    world, rows, agent = fresh(tmp_path, seed=schema), Counter(), None
    for _ in range(30):
        agent = agent or sqlite3.connect(world.location, isolation_level=None)
        agent.executescript(f"PRAGMA synchronous = OFF; PRAGMA secure_delete = {seed % 2}")
        for _ in range(chance.choice([1, 1, 3])):
            choices = {
                "t": list(TABLES), "n": [1, 5, 90], "k": range(-50, 200), "far": [1, 1, 2**55], "letter": "xyz",
                "size": [1, 150, 1200], "page": [512, 1024], "checkpoint": ["PASSIVE", "TRUNCATE"],
            }  # fmt: skip
            with suppress(sqlite3.Error):
                agent.executescript(chance.choice(WRITES).format(**{k: chance.choice(v) for k, v in choices.items()}))
        truth = Counter((table, *row) for table in TABLES for row in agent.execute(f"SELECT * FROM {table}"))
        if chance.random() < 0.3:
            agent = agent.close()
        for effect in of_rows(world.observe()):
            for values, weight in ((effect.before, -1), (effect.after, 1)):
                if values:
                    rows[effect.resource, *map(from_json, values.values())] += weight
        assert rows == truth
    assert world.observe(thorough=True) == []
    with closing(world.fork(tmp_path / "fork")) as fork:
        assert fork.query("PRAGMA integrity_check", 5) == [("ok",)]
    world.close()
    if agent:
        agent.close()


@pytest.mark.parametrize("seed", range(8))
def test_a_mirror_with_holes_shows_what_a_whole_one_does(tmp_path, monkeypatch, seed):
    chance = Random(seed)
    with closing(sqlite3.connect(tmp_path / "seed.db")) as database:
        database.executescript(
            "PRAGMA page_size = 512; CREATE TABLE t (id INTEGER PRIMARY KEY, a, b); CREATE TABLE u (a)"
        )
        rows = [(0, chance.randbytes(chance.choice([9, 90, 1500]))) for _ in range(600)]
        database.executemany("INSERT INTO t (a, b) VALUES (?, ?)", rows)
        database.commit()
    whole = SqliteWorld.restore(tmp_path / "seed.db", tmp_path / "whole")
    for name, value in (("world._LARGE", 0), ("lazy.BLOCK", 2048), ("files.BLOCK", 2048)):
        monkeypatch.setattr(f"faultkeep.worlds.sqlite.{name}", value)
    with closing(whole), closing(SqliteWorld.restore(tmp_path / "seed.db", tmp_path / "lazy")) as lazy:
        assert os.stat(tmp_path / "lazy/.mirror").st_blocks < os.stat(tmp_path / "whole/.mirror").st_blocks
        for _ in range(8):
            row = chance.randint(1, 600)
            statements = [
                f"UPDATE t SET a = a + 1 WHERE id = {row}",
                f"DELETE FROM t WHERE id BETWEEN {row} AND {row + 9}",
                f"INSERT INTO t (a, b) SELECT 1, b FROM t WHERE id = {row}",
                "INSERT INTO u VALUES (1); CREATE TABLE IF NOT EXISTS v AS SELECT * FROM t LIMIT 9",
            ]
            statement = chance.choice(statements)
            for world in (whole, lazy):
                run(world, statement)
            assert lazy.observe() == whole.observe()
        assert lazy.query("SELECT sum(length(b)) FROM t", 5) == whole.query("SELECT sum(length(b)) FROM t", 5)
