import sqlite3
from collections import Counter
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultkeep.core.errors import Diverged
from faultkeep.worlds.sqlite.tables import quoted
from faultkeep.worlds.sqlite.world import SqliteWorld
from tests.support.worlds import of_rows, redefined, restored, told

SEED = """
CREATE TABLE rooms (id INTEGER PRIMARY KEY, name TEXT UNIQUE, price);
CREATE TABLE "odd ""name" (a TEXT, b, PRIMARY KEY (a)) WITHOUT ROWID;
CREATE TABLE audit (what);
CREATE TRIGGER audited AFTER DELETE ON rooms BEGIN INSERT INTO audit VALUES (old.name); END;
INSERT INTO rooms VALUES (1, 'attic', 50), (2, 'suite', 200);
"""
WAL = "PRAGMA journal_mode = WAL;"


def fresh(folder, name="world", seed=SEED):
    (folder / "seed.sql").write_text(seed)
    return SqliteWorld.restore(folder / "seed.sql", folder / name)


def run(world, script):
    with closing(sqlite3.connect(world.location, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        connection.executescript(script)


def contents(world):
    return Counter((t, *row) for t in world.resources() for row in world.query(f"SELECT * FROM {quoted(t)}", 5))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("UPDATE rooms SET price = price", []),
        ("BEGIN; DELETE FROM rooms; ROLLBACK", []),
        ("INSERT OR IGNORE INTO rooms VALUES (9, 'attic', 1)", []),
        ("REPLACE INTO rooms VALUES (1, 'attic', 50)", []),
        ("REPLACE INTO rooms (name, price) VALUES ('attic', 60)", [("update", "rooms", 3, "attic", 60)]),
        ("DELETE FROM rooms WHERE id = 1", [("delete", "rooms", 1, "attic", 50), ("insert", "audit", "attic")]),
        (WAL + "INSERT INTO audit VALUES (1); DELETE FROM audit", [("insert", "audit", 1), ("delete", "audit", 1)]),
        (WAL + "UPDATE rooms SET price = 1 WHERE id = 1; UPDATE rooms SET price = 2 WHERE id = 1",
         [("update", "rooms", 1, "attic", 1), ("update", "rooms", 1, "attic", 2)]),
        ("ALTER TABLE rooms DROP price", []),
        ("PRAGMA page_size = 512; VACUUM; UPDATE rooms SET price = 1 WHERE id = 1",
         [("update", "rooms", 1, "attic", 1)]),
        ('INSERT INTO "odd ""name" VALUES (\'k\', x\'00ff\')', [("insert", 'odd "name', "k", {"base64": "AP8="})]),
        ("INSERT INTO audit VALUES (9e999)", [("insert", "audit", {"real": "inf"})]),
        ("CREATE TABLE new (x); INSERT INTO new VALUES (1), (1)", [("insert", "new", 1)] * 2),
        ("DROP TABLE rooms", [("delete", "rooms", 1, "attic", 50), ("delete", "rooms", 2, "suite", 200)]),
        ("ALTER TABLE rooms ADD x DEFAULT 0; UPDATE rooms SET x = id - 1", [("update", "rooms", 2, "suite", 200, 1)]),
        ("VACUUM", []),
        ("CREATE VIRTUAL TABLE search USING fts5 (body); INSERT INTO search VALUES ('x')", [("insert", "search", "x")]),
        ("CREATE VIRTUAL TABLE map USING rtree (id, a, b); INSERT INTO map VALUES (7, 1, 2)",
         [("insert", "map", 7, 1, 2)]),
    ],
)  # fmt: skip
def test_the_ledger_shows_what_changed_and_only_that(tmp_path, script, expected):
    world = fresh(tmp_path)
    with closing(sqlite3.connect(world.location, isolation_level=None)) as connection:
        connection.executescript(script)
        assert told(of_rows(world.observe())) == expected
    assert world.observe(thorough=True) == []
    world.close()


DEFINED = SEED + "CREATE UNIQUE INDEX once ON audit (what); CREATE VIEW cheap AS SELECT * FROM rooms WHERE price < 99;"
LOOSER = "DROP INDEX once; CREATE INDEX once ON audit (what)"


@pytest.mark.parametrize(
    ("script", "ignore", "expected"),
    [
        ("DROP INDEX once", [], [("delete", "index", "once")]),
        ("DROP VIEW cheap; DROP TRIGGER audited", [], [("delete", "trigger", "audited"), ("delete", "view", "cheap")]),
        ("DROP TABLE audit", [], [("delete", "table", "audit"), ("delete", "index", "once")]),
        ("DROP TABLE audit", ["audit"], []),
        ("DROP TABLE audit", ["sqlite_schema"], []),
        (LOOSER, [], [("update", "index", "once")]),
        ("DROP INDEX once; CREATE UNIQUE INDEX once ON audit (what)", [], []),
        ("DROP TABLE audit; CREATE TABLE audit (what NOT NULL)", [],
         [("update", "table", "audit"), ("delete", "index", "once")]),
        ("CREATE TABLE new (x); CREATE INDEX fast ON rooms (price)", [], []),
        ("CREATE TABLE new (x)", ["!sqlite_schema"], [("insert", "table", "new")]),
        ('ALTER TABLE rooms ADD x; ALTER TABLE rooms ADD y INT; ALTER TABLE "odd ""name" ADD b2', [], []),
        ("ALTER TABLE rooms ADD x", ["!sqlite_schema"], [("update", "table", "rooms")]),
    ],
)  # fmt: skip
def test_dropping_or_redefining_is_an_effect_and_adding_is_none(tmp_path, script, ignore, expected):
    (tmp_path / "seed.sql").write_text(DEFINED)
    with restored(tmp_path, w={"sqlite": "seed.sql", "ignore": ignore}) as worlds:
        run(worlds.live["w"], script)
        assert redefined(worlds.observe()[0]) == expected


statements = st.lists(
    st.builds(
        str.format,
        st.sampled_from(
            [
                "INSERT INTO rooms (name, price) VALUES ('{0}', {1})",
                "REPLACE INTO rooms VALUES ({1}, '{0}', 0)",
                "UPDATE OR REPLACE rooms SET name = '{0}' WHERE id = {1}",
                "UPDATE rooms SET price = price + {1}",
                "DELETE FROM rooms WHERE id = {1}",
                'REPLACE INTO "odd ""name" VALUES (\'{0}\', {1})',
                "CREATE TABLE {0} (x); INSERT INTO {0} VALUES ({1})",
                "INSERT INTO {0} VALUES ({1})",
            ]
        ),
        st.sampled_from(["attic", "suite", "cellar"]),
        st.integers(1, 4),
    ),
    max_size=6,
)


@given(script=statements)
def test_redoing_the_ledger_in_a_fresh_world_gives_the_same_world(tmp_path_factory, script):
    folder = tmp_path_factory.mktemp("worlds")
    first, second = fresh(folder, "first"), fresh(folder, "second")
    for statement in script:
        with suppress(sqlite3.Error):
            run(first, statement)
        second.redo(first.observe())
        second.observe()
    assert contents(first) == contents(second)
    assert first.observe(thorough=True) == []
    first.close()
    second.close()


def test_a_write_cannot_be_redone_in_a_world_that_differs(tmp_path):
    world = fresh(tmp_path)
    run(world, "UPDATE rooms SET price = 1")
    with pytest.raises(Diverged, match="rooms #1 is not as it was"):
        world.redo(world.observe())
    world.close()


def test_a_fork_can_take_a_write_back_and_leaves_the_world_alone(tmp_path):
    world = fresh(tmp_path)
    before = contents(world)
    run(world, "DELETE FROM rooms WHERE id = 1; UPDATE rooms SET price = 7")
    fork = world.fork(tmp_path / "fork", world.observe())
    assert contents(fork) == before != contents(world)
    fork.close()
    world.close()


def test_a_seed_database_is_read_with_its_log_and_never_written(tmp_path):
    (tmp_path / "own").mkdir()
    with closing(sqlite3.connect(tmp_path / "own" / "seed.db", isolation_level=None)) as seed:
        seed.executescript("PRAGMA journal_mode = WAL;" + SEED)
        before = {path: path.read_bytes() for path in (tmp_path / "own").glob("*[!m]")}
        world = SqliteWorld.restore(tmp_path / "own" / "seed.db", tmp_path / "world")
        run(world, "UPDATE rooms SET price = 0")
        assert len(world.observe()) == 2
        world.close()
        assert {path: path.read_bytes() for path in before} == before


def test_ignored_tables_and_columns_stay_out_of_the_ledger(tmp_path):
    (tmp_path / "seed.sql").write_text(SEED)
    with restored(tmp_path, w={"sqlite": "seed.sql", "ignore": ["aud*", "rooms.price"]}) as worlds:
        run(worlds.live["w"], "UPDATE rooms SET price = 0")
        assert told(worlds.observe()[0]) == []
        run(worlds.live["w"], "DELETE FROM rooms WHERE id = 1")
        assert told(worlds.observe()[0]) == [("delete", "rooms", 1, "attic", 0)]


@pytest.mark.parametrize(("ignore", "seen"), [([], set()), (["!writes"], {"writes"})])
def test_what_langgraph_checkpoints_is_ignored_unless_asked_for(tmp_path, ignore, seen):
    from langgraph.checkpoint.base import empty_checkpoint
    from langgraph.checkpoint.sqlite import SqliteSaver

    (tmp_path / "seed.sql").write_text("")
    with restored(tmp_path, w={"sqlite": "seed.sql", "ignore": ignore}) as worlds:
        with SqliteSaver.from_conn_string(worlds.live["w"].location) as saver:
            saved = saver.put({"configurable": {"thread_id": "1", "checkpoint_ns": ""}}, empty_checkpoint(), {}, {})
            saver.put_writes(saved, [("messages", "hello")], "task")
        assert {effect.resource for effect in worlds.observe()[0] if not effect.ignored} == seen
        assert worlds.resources()["w"].keys() == {*seen, "sqlite_schema"}


def test_a_table_that_only_shares_a_checkpoint_tables_name_is_observed(tmp_path):
    (tmp_path / "seed.sql").write_text("CREATE TABLE writes (thread_id, body); CREATE TABLE checkpoints (name);")
    with restored(tmp_path, w={"sqlite": "seed.sql"}) as worlds:
        run(worlds.live["w"], "INSERT INTO writes VALUES (1, 'a'); INSERT INTO checkpoints VALUES ('gate')")
        assert told(worlds.observe()[0]) == [("insert", "writes", 1, "a"), ("insert", "checkpoints", "gate")]


def test_a_database_that_was_restored_in_place_keeps_nothing_of_ours(tmp_path):
    (tmp_path / "seed.sql").write_text(SEED)
    names = "SELECT name FROM sqlite_master ORDER BY name"
    with closing(sqlite3.connect(tmp_path / "live.db")) as server, closing(sqlite3.connect(":memory:")) as plain:
        world = SqliteWorld.restore(tmp_path / "seed.sql", tmp_path / "world", at=tmp_path / "live.db")
        server.executescript("DELETE FROM rooms")
        world.close()
        plain.executescript(SEED)
        server.executescript("INSERT INTO rooms VALUES (3, 'loft', 1)")
        assert server.execute(names).fetchall() == plain.execute(names).fetchall()
        assert server.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
