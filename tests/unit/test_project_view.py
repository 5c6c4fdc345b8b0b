"""The view of the project as a world, under each real mechanism of isolation."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import AsyncExitStack, closing
from pathlib import Path
from tempfile import mkdtemp

import pytest

from faultkeep.core.errors import Unavailable
from faultkeep.evidence.redaction import Masks
from faultkeep.experiment.spec import Experiment
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.mechanisms import MECHANISMS
from faultkeep.isolation.processes import run_to_end
from faultkeep.loader.plugins import Plugins
from faultkeep.trial.environment import TrialEnvironment
from faultkeep.trial.isolation import isolate
from faultkeep.worlds.group import SeedWatch, restore
from faultkeep.worlds.project import view

SEED = "CREATE TABLE orders (id INTEGER PRIMARY KEY, note); INSERT INTO orders VALUES (1, 'old');"
PRELUDE = """import os, pathlib, shutil, sqlite3
def sql(path, text):
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript(text)
    return db
"""


class Trial:
    """The worlds of an epoch, and a way to run Python among them."""

    def __init__(self, trial_env):
        self.trial_env, self.worlds, self.environment = trial_env, trial_env.worlds, trial_env.environment

    async def run(self, code):
        done = await run_to_end(self.environment.launch([sys.executable, "-S", "-c", PRELUDE + code]), 60)
        assert not done.code, done.errors
        return done.answer

    async def did(self, code):
        await self.run(code)
        effects, whole = self.worlds.observe()
        assert whole
        return effects


class Project:
    def __init__(self, root):
        self.root, self.folder, self.stack = root, root / "project", AsyncExitStack()
        for folder in ("project/data", "project/src/deep", "worker"):
            (root / folder).mkdir(parents=True)
        for name in ("src/a.txt", "src/deep/b.txt", "notes.txt"):
            (self.folder / name).write_text("old\n")
        (self.folder / ".gitignore").write_text("*.db\nbuild/\n")
        (self.folder / "seed.sql").write_text(SEED)
        self.database("data/app.db")

    def database(self, name, script=SEED):
        with closing(sqlite3.connect(self.folder / name)) as connection:
            connection.executescript(script)

    def snapshot(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    async def trial(self, **keys):
        data = {"task": "Work.", "agent": {"command": "true"}, **keys}
        experiment = Experiment.model_validate(data, context=Plugins(self.folder))
        scratch, private = (Path(mkdtemp(dir=self.root / "worker")) for _ in range(2))
        environment = Environment(self.folder, Masks(), {"gateway": ""})
        isolation = await isolate(self.stack, experiment, environment, scratch, private)
        environment = Environment(self.folder, Masks(), {}, isolation=isolation)
        worlds = await restore(self.stack, experiment, environment, scratch)
        environment = environment.with_values(worlds.placeholders)
        return Trial(TrialEnvironment(experiment, environment, worlds, {}, {}, {}, scratch, None, None))

    def play(self, story):
        """Run `story`, and see that the real project is as it was."""

        async def whole():
            async with self.stack:
                await story()

        before = self.snapshot()
        asyncio.run(whole())
        assert self.snapshot() == before


@pytest.fixture(params=[one.name for one in MECHANISMS])
def project(request, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTKEEP_ISOLATION", request.param)
    return Project(tmp_path)


def told(effects):
    return [(e.world, e.op, e.label) for e in effects if not e.ignored]


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_databases_are_observed_by_table_put_back_and_copied(project, mode):
    project.database("data/app.db", f"PRAGMA journal_mode = {mode}")
    count = "print(*(sqlite3.connect(p).execute('SELECT count(*) FROM orders').fetchone()[0] for p in PATHS))"
    count = count.replace("PATHS", "('data/app.db', 'new/state')")

    async def story():
        trial = await project.trial()
        assert await trial.did("sql('data/app.db', 'SELECT * FROM orders').close()") == []
        # It ends without closing, so a write-ahead log stays behind.
        first = await trial.did("db = sql('data/app.db', \"INSERT INTO orders VALUES (2, x'00ff')\"); os._exit(0)")
        assert told(first) == [("data/app.db", "insert", "orders #2")]
        second = await trial.did(f"os.mkdir('new'); sql('new/state', {f'PRAGMA journal_mode = {mode};' + SEED!r})")
        assert told(second) == [("new/state", "insert", "orders #1")]
        third = await trial.did("sql('data/app.db', 'DELETE FROM orders WHERE id = 1').close()")
        assert told(third) == [("data/app.db", "delete", "orders #1")]
        assert trial.worlds.observe(thorough=True) == ([], True)

        async with trial.trial_env.temporary_copy(third) as copy:
            other = Trial(copy)
            assert await other.run(count) == "2 1"
            assert len(told(await other.did("sql('data/app.db', 'DELETE FROM orders')"))) == 2
        assert await trial.run(count) == "1 1"

        resumed = await project.trial()
        for effects in (first, second, third):
            resumed.worlds.redo(effects)
            assert [e.after for e in resumed.worlds.observe()[0]] == [e.after for e in effects]
        assert await resumed.run(count) == "1 1"

    project.play(story)


def test_a_log_that_the_real_database_has_not_merged_is_its_starting_state(project):
    with closing(sqlite3.connect(project.folder / "data/app.db", isolation_level=None)) as held:
        held.executescript("PRAGMA journal_mode = WAL; INSERT INTO orders VALUES (2, 'in the log')")

        async def story():
            for ending in ("os._exit(0)", "db.close()"):
                trial = await project.trial()
                effects = await trial.did(f"db = sql('data/app.db', 'INSERT INTO orders VALUES (3, 3)'); {ending}")
                assert told(effects) == [("data/app.db", "insert", "orders #3")]

        project.play(story)


def test_sql_goes_to_the_database_that_has_its_tables(project):
    project.database("other.db", "CREATE TABLE users (id); CREATE TABLE both_ (id)")
    project.database("data/app.db", "CREATE TABLE both_ (id)")

    async def story():
        worlds = (await project.trial()).worlds
        with pytest.raises(Unavailable, match=r"data/app\.db or other\.db"):
            worlds.for_sql("SELECT * FROM both_")
        with pytest.raises(Unavailable, match="no SQLite file"):
            worlds.for_sql("SELECT * FROM nothing_")
        change = "UPDATE orders SET note = 'a;b'; DELETE FROM both_"
        worlds.for_sql(change).execute(change)
        assert told(worlds.observe()[0]) == [("data/app.db", "update", "orders #1")]
        assert worlds.for_sql("SELECT note FROM orders").query("SELECT note FROM orders", 5) == [("a;b",)]
        assert worlds.for_sql("", "other.db").query("SELECT count(*) FROM users", 5) == [(0,)]
        with pytest.raises(Unavailable, match="UNIQUE"):
            worlds.for_sql(change).execute("INSERT INTO orders VALUES (1, 1)")

    project.play(story)


def test_a_real_database_that_changes_meanwhile_is_not_taken_for_the_agents_work(project):
    async def story():
        async with project.stack:
            trial = await project.trial()
            await trial.run("sql('data/app.db', 'DELETE FROM orders')")
            project.database("data/app.db", "INSERT INTO orders VALUES (9, 'real')")
            with pytest.raises(Unavailable, match="another program wrote the real data/app"):
                trial.worlds.observe()

    asyncio.run(story())


def test_other_files_are_observed_as_in_a_directory(project):
    async def story():
        trial = await project.trial()
        caches = "os.makedirs('src/__pycache__'); open('src/__pycache__/a.pyc', 'w'); os.mkdir('.c')\n"
        caches += "open('.c/CACHEDIR.TAG', 'w'); sql('.c/cache', 'CREATE TABLE t (x)'); open('notes.txt', 'a')"
        assert [e for e in await trial.did(caches) if e.values.get("path") != ".c"] == []
        first = await trial.did("open('notes.txt', 'a').write('more'); open('data/new', 'w').write('1')")
        assert [(e.label, e.undeclared) for e in first] == [("data/new", "write"), ("notes.txt", "append")]
        second = await trial.did("shutil.rmtree('src'); os.mkdir('src'); open('src/a.txt', 'w').write('new')")
        assert told(second) == [(".", "delete", "src/deep/b.txt"), (".", "update", "src/a.txt")]
        (built,) = [e for e in await trial.did("os.mkdir('build'); open('build/x', 'w')") if e.unobserved]
        assert built.resource == "build"

        resumed = await project.trial()
        for effects in (first, second):
            resumed.worlds.redo(effects)
            assert told(resumed.worlds.observe()[0]) == told(effects)
        show = "print(sorted(map(str, pathlib.Path('src').rglob('*.txt'))), open('notes.txt').read().split())"
        assert await resumed.run(show) == "['src/a.txt'] ['old', 'more']"
        latest = await resumed.did("os.remove('src/a.txt'); os.rmdir('src'); os.symlink('data', 'src')")
        async with resumed.trial_env.temporary_copy(latest) as copy:
            resumed.environment = copy.environment
            assert await resumed.run(show) == "['src/a.txt'] ['old', 'more']"

    project.play(story)


def test_a_world_at_a_fixed_place_is_private(project):
    async def story():
        trials = [await project.trial(world={"sqlite": "seed.sql", "at": "data/app.db"}) for _ in range(2)]
        for trial in trials:
            assert not trial.trial_env.experiment.serial
            effects = await trial.did("sql('data/app.db', 'PRAGMA journal_mode = WAL; DELETE FROM orders')")
            assert told(effects) == [("default", "delete", "orders #1")]
        async with trial.trial_env.temporary_copy(effects) as copy:
            trial.environment = copy.environment
            assert await trial.run("print(*sql('data/app.db', '').execute('SELECT id FROM orders'))") == "(1,)"

    project.play(story)


SHARED = {"world": {"sqlite": "seed.sql", "at": "app.db"}, "servers": {"shop": {"url": "http://127.0.0.1:9"}}}
# It ends as a stopped process does, with its log not yet moved into the database.
DELETE_IN_LOG = "db = sql('app.db', 'PRAGMA journal_mode = WAL; DELETE FROM orders'); os._exit(0)"


def test_a_running_service_and_a_trial_share_the_log_of_a_database_beside_the_experiment(project):
    serve = "db = sql('app.db', 'PRAGMA journal_mode = WAL; CREATE TABLE real (a)'); print(flush=True); input()\n"
    serve += "print(*db.execute('SELECT count(*) FROM orders').fetchone())"

    async def story():
        async with project.stack:
            trial = await project.trial(**SHARED)
            watch = SeedWatch(trial.trial_env.experiment, project.folder, trial.environment.isolation.view)
            assert told(await trial.did(DELETE_IN_LOG)) == [("default", "delete", "orders #1")]
            assert not watch.doubts()

    command, pipe = [sys.executable, "-S", "-c", PRELUDE + serve], subprocess.PIPE
    with subprocess.Popen(command, cwd=project.folder, stdin=pipe, stdout=pipe, text=True) as service:
        service.stdout.readline()
        asyncio.run(story())
        assert service.communicate("\n")[0] == "0\n"


@pytest.mark.parametrize("project", ["namespaces"], indirect=True)
def test_a_write_that_stays_in_the_trials_own_log_of_a_real_database_is_a_doubt(project):
    async def story():
        async with project.stack:
            trial = await project.trial(**SHARED)
            watch = SeedWatch(trial.trial_env.experiment, project.folder, trial.environment.isolation.view)
            assert not watch.doubts()
            assert told(await trial.did(DELETE_IN_LOG)) == []
            assert ["app.db-wal" in doubt for doubt in watch.doubts()] == [True]

    asyncio.run(story())


@pytest.mark.parametrize(("seed", "most_copied"), [(".", 1000), ("src", 1000), ("src", 1)])
def test_a_directory_world_is_what_is_seen_at_its_own_path(project, monkeypatch, seed, most_copied):
    monkeypatch.setattr(view, "_MOST_COPIED", most_copied)

    async def story():
        trial = await project.trial(world={"directory": seed})
        inner = "/src" * (seed == ".")
        effects = await trial.did(f"open(os.environ['FAULTKEEP_WORLD'] + '{inner}/a.txt', 'w').write('new')")
        assert [(e.world, e.before["content"], e.after["content"]) for e in effects] == [("default", "old\n", "new")]
        async with trial.trial_env.temporary_copy() as copy:
            own, trial.environment = trial.environment, copy.environment
            assert await trial.run("print(open('src/a.txt').read()); os.remove('src/a.txt')") == "new"
            assert [(e.world, e.op) for e in copy.worlds.observe()[0]] == [("default", "delete")]
        trial.environment = own
        assert await trial.run("print(open('src/a.txt').read())") == "new"
        assert trial.worlds.observe(thorough=True) == ([], True)

    project.play(story)
