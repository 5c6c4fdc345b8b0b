import json

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultkeep.core.errors import BadFile, Diverged, Unavailable
from faultkeep.loader.load import load
from faultkeep.worlds.custom.states import applied, changes
from tests.support.worlds import restored, told

rows = st.dictionaries(st.sampled_from(["id", "n"]), st.integers(0, 2))
states = st.dictionaries(
    st.sampled_from("ab"), st.lists(rows, max_size=3) | st.dictionaries(st.sampled_from("xy"), rows)
)


@given(old=states, new=states)
def test_the_changes_between_two_states_turn_one_into_the_other(old, new):
    result = applied(old, changes(old, new))
    assert result == new
    assert all(list(result[name]) == list(new[name]) for name in new)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([{"to": "a"}], [{"to": "a"}, {"to": "a"}], [("insert", "mail", "a")]),
        ([{"to": "a"}, {"to": "b"}], [{"to": "b"}, {"to": "a"}], []),
        ([{"id": 1, "read": False}], [{"id": 1, "read": True}], [("update", "mail", 1, True)]),
        ({"x": {"to": "a"}}, {"y": {"to": "a"}}, [("delete", "mail", "x", "a"), ("insert", "mail", "y", "a")]),
    ],
)
def test_a_row_is_known_by_its_key_or_its_id_or_else_its_content(old, new, expected):
    assert told(changes({"mail": old}, {"mail": new})) == expected


BANK = """
import dataclasses, datetime, os, pathlib, subprocess, time

@dataclasses.dataclass
class Account:
    balance: int
    opened: datetime.date = datetime.date(2030, 1, 1)

class Bank:
    def __init__(self, folder, balance=0, flaw=""):
        print("noise")
        self.file, self.flaw = pathlib.Path(folder, "balance"), flaw
        self.file.write_text(str(balance))
        self.location = f"{subprocess.Popen(['sleep', '60']).pid} {self.file}"

    async def observe(self):
        exec(self.flaw)
        return {"accounts": {"ada": Account(int(self.file.read_text()))}}

    def load(self, state):
        self.file.write_text(str(min(state["accounts"]["ada"]["balance"], 100)))

    def close(self):
        self.file.write_text("closed")
"""


def test_an_installed_world_gets_its_options_is_closed_and_leaves_no_process(tmp_path):
    (tmp_path / "bank.py").write_text(BANK)
    (package := tmp_path / "bank-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: bank\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[faultkeep.worlds]\nbank = bank:Bank\n")
    settings = {"python": "bank", "options": {"balance": 5}, "env": {"PYTHONPATH": str(tmp_path)}}
    with restored(tmp_path, w=settings) as worlds:
        pid, file = worlds.live["w"].location.split(" ", 1)
        (tmp_path / file).write_text("7")
        (effect,), _ = worlds.observe()
        assert (effect.before["balance"], effect.after) == (5, {"_key": "ada", "balance": 7, "opened": "2030-01-01"})
        with pytest.raises(Diverged, match="after the world's load, accounts #ada is not as it was given"):
            worlds.redo([effect.replace(before=effect.after, after={**effect.after, "balance": 500})])
    assert (tmp_path / file).read_text() == "closed"
    assert not psutil.pid_exists(int(pid))


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ({"python": "bank:Bank", "options": {"flaw": "1 / 0"}}, "bank:Bank, in observe, raised ZeroDivisionError"),
        ({"python": "bank:Bank", "options": {"flaw": "os._exit(3)"}}, "exited with 3: noise|exited with 3$"),
        ({"python": "bank:Bank", "options": {"flaw": "time.sleep(60)"}, "timeout": 0.5}, "no answer in 0.5s"),
        ({"python": "bank:Bank", "options": {"balanse": 1}}, "unexpected keyword argument 'balanse'"),
        ({"command": {"restore": "sh -c 'echo full >&2; exit 2'", "observe": "true"}}, "restore exited with 2: full"),
        ({"command": {"restore": "true", "observe": "true"}}, "gave '', not one JSON object"),
        ({"command": {"restore": "true", "observe": ["echo", '{"n": 3}']}}, "gave 3 for 'n'"),
        ({"command": {"restore": "sleep 60", "observe": "true"}, "timeout": 0.1}, "still running after 100ms"),
    ],
)
def test_a_world_that_breaks_says_how_and_takes_the_others_down(tmp_path, world, message):
    (tmp_path / "bank.py").write_text(BANK)
    sound = {"command": {"restore": "true", "observe": "echo {}", "close": "touch closed"}}
    with pytest.raises(Unavailable, match=message):
        restored(tmp_path, first=sound, second=world)
    assert (tmp_path / "closed").exists()


def test_restore_can_say_where_the_world_is_but_not_where_another_copy_is(tmp_path):
    programs = {"restore": r"printf 'noise\nworld=queue-7\n'", "observe": ["echo", '{"${world}": []}']}
    with restored(tmp_path, w={"command": programs}) as worlds:
        assert (worlds.placeholders["world"], worlds.resources()) == ("queue-7", {"w": {"queue-7": ()}})
        with pytest.raises(Unavailable, match="another copy of it is in use"):
            restored(tmp_path, w={"command": programs})


PROGRAMS = {"restore": "true", "observe": "true"}
SERVED = {"servers": {"s": {"command": "true"}}}


@pytest.mark.parametrize(
    ("world", "more", "message"),
    [
        ({}, {}, "give exactly one of sqlite, directory, postgres, command, python"),
        ({"directory": "repos"}, {}, "there is no folder 'repos'. Did you mean 'repo'?"),
        ({"directory": "repo", "at": "x"}, {}, "a directory world takes no 'at'"),
        ({"directory": "home"}, {}, "this is in FAULTKEEP_HOME"),
        ({"directory": "repo", "ignore": "!"}, {}, "as in a .gitignore file"),
        ({"directory": "repo"}, {"checks": [{"kind": "invariant", "sql": "SELECT 1"}]}, "takes no SQL"),
        ({"directory": "repo"}, {"checks": [{"kind": "effects", "where": {"path": ".env"}, "exactly": 0}]}, "'!.env'"),
        ({"directory": "repo"}, {**SERVED, "faults": [{"kind": "state_conflict", "sql": "x", "when": {"tool": "t"}}]},
         "SQL"),
        ({"postgres": "host=localhost password=hunter22"}, {}, "expected a URL"),
        ({"postgres": "postgresql://u:hunter22#x@localhost/db"}, {}, "percent-encoded"),
        ({"postgres": "postgresql://u:hunter22@localhost"}, {}, "names no template"),
        ({"postgres": "postgresql://u:hunter22@db.invalid/db"}, {}, "db.invalid is not on this machine"),
        ({"postgres": "postgresql://localhost/db?host=db.invalid"}, {}, "allow_remote"),
        ({"command": {**PROGRAMS, "observe": "python lok.py"}}, {}, "there is no file 'lok.py'"),
        ({"command": {**PROGRAMS, "restore": "echo ${scratch}"}}, {}, "has no value yet"),
        ({"command": PROGRAMS}, {**SERVED, "faults": [{"kind": "stale_read", "when": {"tool": "t"}}]}, "never fire"),
        ({"python": "bank:Bnk"}, {}, "bank.py has no function 'Bnk'"),
        ({"python": "bank"}, {}, "no installed world is called 'bank'"),
    ],
)  # fmt: skip
def test_a_world_that_could_not_work_is_refused_at_load(tmp_path, monkeypatch, world, more, message):
    monkeypatch.setenv("FAULTKEEP_HOME", str(tmp_path / "home"))
    # Should a guard fail, no connection is tried.
    monkeypatch.setattr("psycopg.connect", lambda *_, **__: pytest.fail("it connected"))
    for folder in ("repo", "home"):
        (tmp_path / folder).mkdir()
    (tmp_path / "repo" / ".gitignore").write_text(".env")
    (tmp_path / "bank.py").write_text(BANK)
    (tmp_path / "e.yaml").write_text(json.dumps({"task": "t", "agent": {"command": "true"}, "world": world, **more}))
    with pytest.raises(BadFile) as refusal:
        load(tmp_path / "e.yaml")
    assert message in str(refusal.value)
    assert "hunter22" not in str(refusal.value)
