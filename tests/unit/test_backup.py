import asyncio
import os
import shutil
import sqlite3
from contextlib import AsyncExitStack, closing, contextmanager

import pytest

from faultkeep.core.errors import Unavailable
from faultkeep.evidence.home import Home
from faultkeep.worlds import backup as backups
from faultkeep.worlds import parse_world
from faultkeep.worlds.backup import Backup, put_back_abandoned, reserve
from tests.support.lab import until
from tests.support.worlds import restored

REAL = "CREATE TABLE customers (name); INSERT INTO customers VALUES ('Ada');"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTKEEP_HOME", str(tmp_path / "home"))
    (folder := tmp_path / "project").mkdir()
    (folder / "seed.sql").write_text("CREATE TABLE payments (amount)")
    return folder


def write(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return [*connection.iterdump(), connection.execute("PRAGMA journal_mode").fetchone()]


def tree(folder):
    return {
        path: os.readlink(path) if path.is_symlink() else (path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


@contextmanager
def reserved(folder, **block):
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        try:
            runner.run(reserve(stack, [parse_world(block)], folder))
            yield
        finally:
            runner.run(stack.aclose())


@contextmanager
def trial(folder):
    block = {"sqlite": "seed.sql", "at": "app.db"}
    with reserved(folder, **block), restored(folder, folder.parent, w=block):
        yield


def killed(path):
    """Leave what a worker does that is killed a while after its trial's last write."""
    backup = Backup(path, Home.find())
    assert backup.lock()
    backup.save()
    write(path, "DROP TABLE customers; CREATE TABLE payments (amount)")
    until(lambda: backup.touch() or (backup.folder / "lock").stat().st_mtime_ns > path.stat().st_ctime_ns)
    backup._lock.close()
    return backup


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_a_service_that_holds_the_database_open_sees_the_seed_and_then_its_own_data(folder, mode):
    with closing(sqlite3.connect(path := folder / "app.db")) as service:
        service.executescript(f"PRAGMA journal_mode = {mode}; {REAL}")
        path.chmod(0o640)
        before = dump(path)
        for _ in range(2):
            with trial(folder):
                service.executescript("INSERT INTO payments VALUES (5)")
            assert service.execute("SELECT * FROM customers").fetchall() == [("Ada",)]
        assert dump(path) == before
    assert (path.stat().st_mode & 0o777, sorted(os.listdir(folder))) == (0o640, ["app.db", "seed.sql"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_text("no database" * 99),
        lambda path: write(path, "PRAGMA page_size = 8192; VACUUM; PRAGMA journal_mode = WAL"),
    ],
)
@pytest.mark.parametrize("linked", [False, True])
def test_the_database_comes_back_whatever_the_trial_did_to_it(folder, damage, linked):
    write(real := folder / ("real.db" if linked else "app.db"), REAL)
    if linked:
        (folder / "app.db").symlink_to("real.db")
    before = dump(real), sorted(os.listdir(folder)), linked
    with reserved(folder, sqlite="seed.sql", at="app.db"):
        damage(folder / "app.db")
    assert (dump(real), sorted(os.listdir(folder)), (folder / "app.db").is_symlink()) == before


def test_where_nothing_was_nothing_is_left_and_a_service_keeps_its_connection_between_trials(folder):
    with trial(folder):
        service = sqlite3.connect(folder / "app.db")
        service.executescript("INSERT INTO payments VALUES (1)")
    assert not (folder / "app.db").exists()
    with trial(folder), closing(service):
        service.executescript("INSERT INTO payments VALUES (2)")
        assert [line for line in dump(folder / "app.db") if "VALUES(2)" in line]
    put_back_abandoned(Home.find())
    assert os.listdir(folder) == ["seed.sql"]


def test_a_folder_comes_back_with_its_modes_and_links(folder):
    (data := folder / "data").joinpath("sub", "empty").mkdir(parents=True)
    (data / "sub" / "a").write_text("a")
    (data / "b").write_text("b")
    (data / "b").chmod(0o400)
    (data / "link").symlink_to("sub")
    before = tree(folder)
    with reserved(folder, python="x:X", at="data"):
        shutil.rmtree(data)
        (data / "b" / "new").mkdir(parents=True)
        (data / "sub").symlink_to(folder)
    assert tree(folder) == before


@pytest.mark.parametrize("by_a_trial", [False, True])
@pytest.mark.parametrize("written", [False, True])
def test_after_a_kill_the_original_comes_back_and_later_writes_are_kept(folder, caplog, by_a_trial, written):
    write(path := folder / "app.db", REAL)
    before = dump(path)
    killed(path)
    if written:
        write(path, "INSERT INTO payments VALUES ('real money')")
    if by_a_trial:
        with trial(folder):
            pass
    else:
        put_back_abandoned(Home.find())
    found = list(folder.glob("app.db.faultkeep/found-*/app.db"))
    assert (dump(path), len(found), (folder / "app.db.faultkeep").exists()) == (before, written, written)
    assert all("real money" in str(dump(copy)) and str(copy.parent) in caplog.text for copy in found)


def test_half_a_backup_is_never_put_back_and_a_running_trial_is_left_alone(folder):
    write(path := folder / "app.db", REAL)
    before = dump(path)
    (draft := folder / "app.db.faultkeep" / "draft").mkdir(parents=True)
    (draft / "app.db").write_text("half")
    with trial(folder):
        put_back_abandoned(Home.find())
        assert "customers" not in str(dump(path))
    assert dump(path) == before


def test_a_lock_stops_the_trial_or_delays_the_putting_back_and_loses_nothing(folder, caplog, monkeypatch):
    monkeypatch.setattr(backups, "_LOCK_WAIT", 0)
    with closing(sqlite3.connect(path := folder / "app.db")) as service:
        service.executescript(REAL)
        before = dump(path)
        service.execute("BEGIN EXCLUSIVE")
        with pytest.raises(Unavailable, match="cannot be backed up"), trial(folder):
            pass
        service.rollback()
        with reserved(folder, sqlite="seed.sql", at="app.db"):
            service.executescript("DELETE FROM customers; BEGIN EXCLUSIVE")
        assert f"safe in {path}.faultkeep/original" in caplog.text
    put_back_abandoned(Home.find())
    assert dump(path) == before
