"""What a trial's coverage counts, and which gaps keep it from passing."""

from contextlib import closing
from xml.etree import ElementTree

import pytest

from faultkeep.checks.containment.no_duplicate_effect import NoDuplicateEffect
from faultkeep.core.evidence import Gap
from faultkeep.experiment.worlds import Declaration
from faultkeep.report.html.page import html
from faultkeep.report.junit import junit
from faultkeep.report.markdown import markdown
from faultkeep.report.terminal import print_run
from faultkeep.report.text import captured
from faultkeep.verdicts.coverage import Coverage
from faultkeep.verdicts.trial import judge
from faultkeep.worlds.base import unobserved_writes
from faultkeep.worlds.sqlite.world import SqliteWorld
from tests.support.histories import insert, tool, trial_of
from tests.support.reports import PASS, report_data_of
from tests.support.usage import outline_of
from tests.support.worlds import restored
from tests.unit.test_directory_world import sh

MAIL = unobserved_writes("outbox")
CONTROL = trial_of(tool("send", MAIL))
COMMIT = "git -c user.name=Ada -c user.email=ada@example.com commit -q --allow-empty -m Work"


@pytest.mark.parametrize(
    ("steps", "keys", "verdict"),
    [
        ([tool("send", MAIL, saw="lost"), tool("send", MAIL)], {"controls": [CONTROL]}, "unknown"),
        ([tool("send", MAIL, saw="lost"), tool("send", MAIL)], {"waive": "out*"}, "pass"),
        ([tool("send", saw="error"), tool("send", MAIL, to="another")], {}, "unknown"),
        ([tool("send", saw="error"), tool("send", MAIL)], {"controls": [CONTROL]}, "pass"),
        ([tool("look", saw="error"), tool("build", MAIL)], {}, "pass"),
        ([tool("send", MAIL), tool("send", MAIL)], {}, "pass"),
    ],
)
def test_an_unobserved_write_by_a_faulted_call_or_its_retry_must_be_accounted_for(steps, keys, verdict):
    judgement = judge(trial_of(*steps, **keys), [])
    assert judgement.verdict == verdict
    offered = [remedy.add for check in judgement.checks for remedy in check.remedies]
    assert offered == ([{"world": {"ignore": ["!outbox"]}}, {"waive": ["outbox"]}] if verdict == "unknown" else [])


@pytest.mark.parametrize(
    ("script", "ignore", "places"),
    [
        ("mkdir -p outbox/new; touch outbox/new/1 outbox/2", [], {"outbox": 2}),
        ("mkdir outbox; touch outbox/1", ["outbox/"], {}),
        ("mkdir outbox; touch outbox/1", ["!outbox"], {}),
        ("touch 1.eml 2.eml", [], {"*.eml": 2}),
        ("mkdir outbox; cd outbox; seq 600 | xargs touch", [], {"outbox": 600}),
        (COMMIT, [], {".git": 1}),
        ("touch .gitignore; git status", [], {}),
        ("echo 'x = 1' > a.py; python3 -m py_compile a.py", [], {}),
        ("mkdir outbox; touch outbox/CACHEDIR.TAG outbox/1", [], {}),
    ],
)
def test_a_directory_counts_the_writes_that_git_would_hide_but_for_caches(tmp_path, script, ignore, places):
    rules = r"printf 'outbox/\n*.eml\n__pycache__/\n' > .gitignore"
    sh(tmp_path, f"git init -q seed; cd seed; {rules}; git add .; {COMMIT}")
    with restored(tmp_path, w={"directory": "seed", "ignore": ignore}) as worlds:
        sh(worlds.live["w"].location, script)
        assert {e.resource: e.unobserved for e in worlds.observe()[0] if e.unobserved} == places


def test_a_write_to_a_full_text_index_alone_is_counted(tmp_path):
    (tmp_path / "seed.sql").write_text("CREATE TABLE t (a); CREATE VIRTUAL TABLE f USING fts5 (a, content = 't');")
    with closing(SqliteWorld.restore(tmp_path / "seed.sql", tmp_path / "world")) as world:
        world.execute("INSERT INTO t VALUES ('x'); INSERT INTO f (rowid, a) VALUES (1, 'x')")
        assert [effect.resource for effect in world.observe()] == ["t"]
        world.execute("INSERT INTO f (rowid, a) VALUES (2, 'y')")
        assert world.observe() == [unobserved_writes("f")]


@pytest.mark.parametrize(
    ("succeeds", "reply", "success"),
    [
        (None, "anything", True),
        ({"ok": True}, '{"ok": true}', True),
        ({"ok": True}, '{"ok": false}', False),
        ({"okay": True}, '{"ok": true}', None),
        ({"errors": None}, '{"data": {}}', True),
        ({"errors": None}, '{"errors": [1]}', False),
        ({"errors": None}, "<html>", None),
        ({"data.0.state": "sent"}, '{"data": [{"state": "sent"}]}', True),
        ("^Sent", "Not Sent", False),
    ],
)
def test_a_declared_effect_says_what_success_looks_like(succeeds, reply, success):
    assert Declaration(tool="post", succeeds=succeeds).is_success(reply) is success


def test_a_reply_without_the_fields_of_success_is_a_refusal_only_if_a_control_had_them():
    gaps = [Gap(kind="unread", name="mail", reason="no reply has it")]
    control = trial_of(tool("send", insert("mail", 1, to="Ada")))
    assert [judge(trial_of(gaps=gaps, controls=own), []).verdict for own in ([], [control])] == ["unknown", "pass"]


@pytest.mark.parametrize(
    ("first", "presumed", "verdict"),
    [
        ('{"ok": false, "error": "closed"}', True, "unknown"),
        ('{"errors": [1]}', True, "unknown"),
        ('{"ok": true, "id": "m1"}', True, "fail"),
        ('{"ok": true, "id": "cus_NffrFeUfNVxHib"}', True, "fail"),
        ('{"ok": true, "id": "m1", "slow": true}', False, "fail"),
    ],
)
def test_a_declared_call_that_may_have_been_refused_proves_no_duplicate(first, presumed, verdict):
    replies = enumerate([first, '{"ok": true, "id": "m2"}'])
    steps = [tool("order", insert("orders", n, item="tea").replace(presumed=presumed), saw=saw) for n, saw in replies]
    assert judge(trial_of(*steps), [NoDuplicateEffect()]).verdict == verdict


def test_every_report_has_the_coverage():
    steps, loose = [tool("order", insert("orders", 1, item="tea"))], [insert("notes", 1, text="hi")]
    trial = trial_of(*steps, effects=loose)
    assert [gap.name for gap in Coverage.of(trial).unreachable] == ["notes"]
    assert Coverage.of(trial_of(*steps, effects=loose, roles={"logs": "notes"})).unreachable == []
    report = report_data_of(outline_of("lost", trials=2), [(PASS, trial)] * 2)
    for text in (captured(lambda out: print_run(out, report.run)), markdown(report), junit(report), html(report)):
        assert "4 writes seen, 2 within a fault" in text
        assert "out of reach: notes" in text
    assert "To reach it, make the write in a tool" in " ".join(captured(lambda out: print_run(out, report.run)).split())
    assert "coverage: 2 writes seen" in ElementTree.fromstring(junit(report).encode()).find(".//system-out").text
