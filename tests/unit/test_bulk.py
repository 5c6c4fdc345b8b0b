"""Bulk writes: nothing is lost in samples, and they give the verdict that every row would."""

import sqlite3
from contextlib import closing

import pytest

from faultkeep.checks import CHECKS
from faultkeep.checks.samples import samples_suffice, with_every_row
from faultkeep.core import bulk
from faultkeep.core.settings import of_kind
from faultkeep.evidence.redaction import Masks
from faultkeep.verdicts.trial import judge
from faultkeep.worlds.sqlite import mirror
from tests.support.histories import insert, tool, trial_of, update
from tests.support.worlds import restored

ROWS, HIDDEN = 150, 77
FILL = (
    "WITH n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < {}) INSERT INTO t (a, b) SELECT i, x'00' FROM n"
)


@pytest.fixture(autouse=True)
def small_stride(monkeypatch):
    monkeypatch.setattr(bulk, "_STRIDE", 50)


def orders(first=1, odd=None, item="tea"):
    rows = [insert("orders", first + n, item=f"{item} {n}", qty=n) for n in range(ROWS)]
    if odd:
        rows[HIDDEN] = insert("orders", first + HIDDEN, **odd)
    return list(bulk.packed(rows))


def numbered(*steps, **more):
    """As `trial_of`, with room in the orders for the rows between samples."""
    trial, order = trial_of(*steps, **more), iter(range(1, 10**6, 100))
    steps = [s.replace(effects=tuple(e.replace(order=next(order)) for e in s.effects)) for s in trial.steps]
    return trial.replace(steps=tuple(steps))


def test_samples_give_back_every_row():
    rows = [insert("orders", n, item=n) for n in range(123)] + [update("orders", n, qty=(n, 0)) for n in range(60)]
    samples = list(bulk.packed(rows))
    assert (len(samples) < 50, bulk.count(samples), list(bulk.every_row(samples))) == (True, 183, rows)
    one_row = [update("orders", 1, qty=(n, n + 1)) for n in range(120)]
    assert list(bulk.packed(one_row)) == one_row


def test_a_secret_between_samples_is_masked(monkeypatch):
    monkeypatch.setattr(bulk, "_STRIDE", 140)
    (masks := Masks()).add("env.KEY", "hunter2hunter2")
    hidden = masks.hide(samples := orders(odd={"item": "hunter2hunter2", "qty": 1}))
    assert ("hunter2" in repr(hidden), masks.reveal(hidden)) == (False, samples)


STORIES = {
    "once": ([orders], True, "pass"),
    "twice": ([orders, lambda: orders(ROWS + 1)], True, "fail"),
    "other words": ([lambda: orders(item="coffee")], True, "unknown"),
    "one other row": ([lambda: orders(odd={"item": "tea 77", "qty": 0})], False, "unknown"),
    "one more row": ([orders, lambda: [insert("orders", 999, item="tea 77", qty=77)]], False, "fail"),
}


@pytest.mark.parametrize("story", STORIES)
def test_samples_give_the_verdict_of_every_row(story):
    batches, suffice, verdict = STORIES[story]
    control = numbered(tool("load", *orders())).replace(control=True)
    trial = numbered(*(tool("load", *batch()) for batch in batches), controls=[control])
    checks = [of_kind({"kind": kind}, CHECKS, "check") for kind in ("no_duplicate_effect", "no_unexpected_effect")]
    quick, slow = (judge(one, checks) for one in (trial, with_every_row(trial)))
    assert (samples_suffice(trial), quick.verdict, quick.outcome) == (suffice, verdict, slow.outcome)
    assert slow.verdict == verdict


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        ({"kind": "effects", "exactly": ROWS}, "pass"),
        ({"kind": "effects", "where": {"qty": 76}, "exactly": 2}, "pass"),
        ({"kind": "no_duplicate_effect", "key": "qty"}, "fail"),
        ({"kind": "no_duplicate_effect", "key": "item"}, "pass"),
        ({"kind": "no_pii"}, "fail"),
    ],
)
def test_checks_see_the_rows_between_samples(check, verdict):
    trial = numbered(tool("load", *orders(odd={"item": "card 4111 1111 1111 1111", "qty": 76})))
    assert judge(trial, [of_kind(check, CHECKS, "check")]).verdict == verdict


def test_a_bulk_write_is_put_back_taken_back_and_limited(tmp_path, monkeypatch):
    (tmp_path / "seed.sql").write_text("CREATE TABLE t (id INTEGER PRIMARY KEY, a, b)")
    block = {"sqlite": "seed.sql", "ignore": "t.b"}
    with restored(tmp_path, w=block) as worlds, restored(tmp_path, w=block) as resumed:
        worlds.live["w"].execute(FILL.format(ROWS))
        filled = worlds.observe()[0]
        assert len(filled) < bulk.count(filled) == ROWS
        worlds.live["w"].execute(f"UPDATE t SET b = 1, a = iif(a = {HIDDEN}, 0, a)")
        changed = worlds.observe()[0]
        assert [effect.row for effect in changed if not effect.ignored] == [(HIDDEN,)]
        resumed.redo(filled)
        assert resumed.observe()[0] == filled
        with closing(worlds.fork(tmp_path / "fork", changed)) as copy:
            assert copy.live["w"].query("SELECT count(*) FROM t WHERE b = x'00' AND a", 5) == [(ROWS,)]

        monkeypatch.setattr(mirror, "MOST_EFFECTS", 200)
        with closing(sqlite3.connect(worlds.live["w"].location, isolation_level=None)) as database:
            database.execute(FILL.format(500))
            worlds.skip()
            database.execute(FILL.format(201))
        with pytest.raises(bulk.TooManyEffects, match="the last of them in t"):
            worlds.observe()
