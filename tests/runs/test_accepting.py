"""From an unknown verdict to a decided one, with no second run of the agent."""

import pytest

import faultkeep
from faultkeep.api.hosts import declare_hosts
from faultkeep.core.errors import BadInput
from faultkeep.loader.acceptance import with_outcome
from faultkeep.loader.document import read
from faultkeep.loader.draft import proposed_roles

AGENT = """
import os, sqlite3, faultkeep
def book(room):
    sqlite3.connect(os.environ["FAULTKEEP_WORLD"], isolation_level=None).execute(
        "INSERT INTO bookings (guest, room) VALUES ('Ada', ?)", (room,))
try:
    faultkeep.call("book", book, room=14 if os.environ["FAULTKEEP_TRIAL"].endswith("c2") else 12)
except faultkeep.InjectedError:
    faultkeep.call("book", book, room=16)
"""
FILE = """# Rooms for Ada.
task: Book room 12 for Ada, or else 14 or 16.   # any of them
agent: {command: "${python} rooms.py"}
world: {sqlite: seed.sql}
faults: [{kind: error, when: {tool: book}}]
checks: [no_unexpected_effect]
trials: 1
controls: 2
# The end.
"""


@pytest.mark.slow
def test_controls_that_disagree_and_a_fallback_are_decided_by_accepting_them(lab, monkeypatch):
    (lab.folder / "rooms.py").write_text(AGENT)
    (path := lab.folder / "rooms.yaml").write_text(FILE)
    run = f"rooms-{lab.mark}"
    done = lab.cli("run", path, "--id", run)
    assert (done.code, "the controls disagree. None has a majority" in done.out) == (3, True)
    assert f"(guest=Ada, room=12), run:  faultkeep accept {run}/c1" in done.out

    assert "+  - {resource: bookings, op: insert, values: {guest: Ada, room: 12}}" in lab.cli("accept", f"{run}/c1").out
    result = lab.cli("judge", run, path, "--json").json
    assert [(one["outcome"], one["verdict"]) for one in (*result["controls"], *result["trials"])] == [
        ("complete", "pass"),
        ("different", "unknown"),
        ("different", "unknown"),
    ]
    assert result["trials"][0]["checks"][0]["remedies"][-1]["command"] == f"faultkeep accept {run}/1"

    monkeypatch.setenv("FAULTKEEP_HOME", lab.env["FAULTKEEP_HOME"])
    client = faultkeep.Client()
    assert [bool(client.accept(f"{run}/1").diff) for _ in range(2)] == [True, False]
    assert [trial.verdict for trial in client.judge(run, path).trials] == ["pass"]
    assert path.read_text().startswith(FILE)
    refused = lab.cli("accept", f"{run}/1", lab.folder / "none.yaml")
    assert (refused.code, "no such file" in refused.err) == (2, True)


ROWS = [{"resource": "t", "values": {"code": "007", "day": "2027-01-04", "note": "a: b\n#c", "on": "true"}}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "task: x  # one\ntrials: 1"),
        ("a.yaml", "task: x  # one\r\naccepted:\r\n# two\r\ntrials: 1\r\n"),
        ("a.yaml", "task: x\naccepted:\n- - {resource: u}  # one\n\n# two\ntrials: 1\n"),
        ("a.yaml", "task: x\naccepted: [[{resource: u}]]  # one\ntrials: 1\n...\n"),
        ("a.yaml", "---\ntask: x  # one\ntrials: 1\n...\n"),
        ("a.yaml", "{task: x,  # one\n trials: 1}\n"),
        ("a.json", '{\n\t"task": "x", "trials": 1}'),
    ],
)
def test_an_outcome_is_appended_and_all_else_is_kept(tmp_path, name, text):
    (path := tmp_path / name).write_bytes(text.encode())
    before = read(path).data
    path.write_bytes((new := with_outcome(text, path, "accepted", None, ROWS)).encode())
    assert read(path).data == before | {"accepted": [*(before.get("accepted") or ()), ROWS]}
    assert [new.count(comment) for comment in ("# one", "# two")] == [text.count("# one"), text.count("# two")]
    assert ("\n" in new.replace("\r\n", "")) == ("\r" not in text)


@pytest.mark.parametrize("key", ["expect", "accepted"])
@pytest.mark.parametrize("start", ["", "KEY:  # one\n# two\n", "KEY: {}  # one\n", "KEY:\n  b: []  # one\n  # two\n"])
def test_each_task_has_outcomes_of_its_own(tmp_path, key, start):
    path, text = tmp_path / "a.yaml", f"tasks: [a, b]\n{start.replace('KEY', key)}trials: 1\n"
    for task, rows in (("a: x\ny", []), ("b", ROWS), ("a: x\ny", ROWS), ("b", [])):
        text = with_outcome(text, path, key, task, rows)
    path.write_text(text)
    wanted = {"a: x\ny": ROWS, "b": []} if key == "expect" else {"a: x\ny": [[], ROWS], "b": [ROWS, []]}
    assert read(path).data == {"tasks": ["a", "b"], key: wanted, "trials": 1}
    assert [text.count(comment) for comment in ("# one", "# two")] == [start.count("# one"), start.count("# two")]


def test_a_task_of_any_length_can_have_its_outcome(tmp_path):
    path, text, task = tmp_path / "a.yaml", "trials: 1\n", "Refund order 7. " * 100
    for key, rows in (("expect", []), ("expect", ROWS), ("accepted", []), ("accepted", ROWS)):
        text = with_outcome(text, path, key, task, rows)
    path.write_text(text)
    assert read(path).data == {"trials": 1, "expect": {task: ROWS}, "accepted": {task: [[], ROWS]}}


@pytest.mark.parametrize(
    ("key", "text"),
    [("accepted", "x-a: &a [[]]\naccepted: *a\n"), ("expect", "expect: &a [{resource: u}]\nx-a: *a\n")],
)
def test_an_edit_that_an_alias_would_break_is_refused(tmp_path, key, text):
    with pytest.raises(BadInput, match="Write it out in full"):
        with_outcome(text, tmp_path / "a.yaml", key, None, ROWS)


@pytest.mark.parametrize("hosts", ["", "hosts:\n  # a.test: {mode: live}\n", "hosts: ~\n", "hosts:\n  a.test: {}\n"])
def test_a_host_is_added_to_those_of_the_file(tmp_path, hosts):
    (path := tmp_path / "a.yaml").write_text(f"{hosts}trials: 1\n")
    before = read(path).data.get("hosts") or {}
    declare_hosts(path, {"b.test": "block"})
    assert read(path).data == {"hosts": before | {"b.test": {"mode": "block"}}, "trials": 1}
    assert path.read_text().count("#") == hosts.count("#")


def test_init_proposes_roles_only_as_comments():
    assert proposed_roles(["main", "get_logs", "orders"]) == []
    assert proposed_roles(["audit_log", "escalate", "create_booking", "cancel_booking"])[1:] == [
        "#   logs: [audit_log]",
        "#   handoffs: [escalate]",
        "#   undoes: {cancel_booking: create_booking}",
    ]
