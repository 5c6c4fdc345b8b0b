"""The manual's kind of world, added from outside the package."""

import re
import runpy

import pytest

import faultkeep
from faultkeep.core.errors import BadFile
from faultkeep.loader.load import load
from faultkeep.loader.schema import schema
from faultkeep.worlds import kinds
from tests.manual.pages import example
from tests.support.experiments import program
from tests.support.lab import findings

pytestmark = pytest.mark.isolated

SOURCE = example("class Outbox")


@pytest.fixture
def outbox(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    yield faultkeep.register(runpy.run_path(str(tmp_path / "mine.py"))["Outbox"])
    kinds.cache_clear()


def test_an_installed_kind_is_restored_observed_and_judged(lab):
    (lab.folder / "mine.py").write_text(SOURCE)
    (package := lab.folder / "mine-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[faultkeep.world_kinds]\noutbox = mine:Outbox\n")
    code = "import os; print('hello', 'again', sep=os.linesep, file=open(os.environ['FAULTKEEP_WORLD'], 'a'))"
    checks = [{"kind": "effects", "resource": "mail", "exactly": 1}]
    trial = lab.run(program(code, world={"outbox": "mail"}, checks=checks), PYTHONPATH=str(lab.folder))["trials"][0]
    assert [effect["after"] for effect in trial["effects"]] == [{"text": "hello"}, {"text": "again"}]
    assert findings(trial) == {"effects": "fail"}


@pytest.mark.parametrize(
    ("block", "error"),
    [
        ("outbx: mail", ":4: world: unknown key 'outbx'. Did you mean 'outbox'?"),
        ("outbox: [mail]", ":4: world.outbox: expected text"),
        ("outbox: mail\n  at: x", ":5: world.at: a outbox world takes no 'at'. It is for these kinds: sqlite, command"),
        ("outbox: mail\n  postgres: x", "python, outbox; it has postgres and outbox."),
        ("- outbox", ":3: world: expected a mapping"),
    ],
)
def test_a_registered_kind_gets_errors_with_their_lines(outbox, tmp_path, block, error):
    (file := tmp_path / "e.yaml").write_text(f"task: t\nagent: {{command: echo}}\nworld:\n  {block}\n")
    with pytest.raises(BadFile, match=re.escape(error)) as raised:
        load(file)
    assert len(raised.value.problems) == 1


def test_a_registered_kind_loads_beside_other_kinds_defaults_and_is_in_the_schema(outbox, tmp_path):
    world = "{outbox: mail, sqlite: null, at: null, env: {}, timeout: 1m}"
    (file := tmp_path / "e.yaml").write_text(f"task: t\nagent: {{command: echo}}\nworld: {world}\n")
    assert load(file).experiment.world == outbox(outbox="mail")
    assert "outbox" in schema()["properties"]["worlds"]["anyOf"][0]["additionalProperties"]["properties"]


def test_a_kind_that_is_incomplete_or_takes_a_name_is_refused(outbox):
    for base, members, error in (
        (faultkeep.WorldKind, {}, "needs a method 'restore'"),
        (outbox, {"kind": "inbox"}, "a key of that name"),
        (outbox, {}, "clashes with the outbox world"),
    ):
        with pytest.raises(ValueError, match=error):
            faultkeep.register(type("Other", (base,), {"__module__": __name__, **members}))
