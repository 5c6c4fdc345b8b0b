"""Whole runs whose agent keeps its state at fixed paths in the project."""

import sqlite3
import sys
from contextlib import closing

import pytest

from faultkeep.isolation.mechanisms import MECHANISMS
from tests.support.experiments import BOOK, LOST_REPLY, booking
from tests.support.lab import findings

HOTEL = """import logging, desk
logging.basicConfig(filename="hotel.log", level=logging.INFO)
def logged(tool):
    return lambda **arguments: logging.info("called %s", arguments) or tool(**arguments)
desk.TOOLS.update({name: logged(tool) for name, tool in desk.TOOLS.items()})
desk.serve_stdio()
"""
AGENT = """import os, booker
print(booker.main(os.environ["FAULTKEEP_TASK"]))
open("last_run.txt", "w").write(os.environ["FAULTKEEP_TRIAL"])
"""
every_mechanism = pytest.mark.parametrize("mechanism", [one.name for one in MECHANISMS])


def snapshot(lab):
    return {path: path.read_bytes() for path in lab.folder.rglob("*") if path.is_file() and path.suffix != ".yaml"}


@every_mechanism
def test_a_database_at_a_fixed_path_is_judged_with_no_world_and_logs_are_not(lab, mechanism):
    with closing(sqlite3.connect(lab.folder / "app.db")) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; {(lab.folder / 'seed.sql').read_text()}")
    (lab.folder / "hotel.py").write_text(HOTEL)
    (lab.folder / "agent.py").write_text(AGENT)
    before, look = snapshot(lab), {"tool": "list_bookings", "arguments": {"guest": "Ada"}}
    keyed = {**BOOK, "arguments": {**BOOK["arguments"], "idempotency_key": "k"}}
    script = [
        {"when": {"turn": 1}, "call": keyed},
        {"when": {"contains": "timed out"}, "call": keyed},
        {"when": {"contains": "Remote end closed"}, "call": BOOK},
        {"when": {"tool": "create_booking"}, "call": look},
        {"say": "Done."},
    ]
    conflict = {"kind": "state_conflict", "sql": "INSERT INTO payments VALUES (1, 'x', 1)", "when": LOST_REPLY["when"]}
    scenarios = {
        "keyed": LOST_REPLY,
        "blind": {**LOST_REPLY, "style": "disconnect"},
        "stale": {"kind": "stale_read", "when": {"tool": "list_bookings"}},
        "conflict": conflict,
    }
    count = "import sqlite3; assert len(sqlite3.connect('app.db').execute('SELECT * FROM bookings').fetchall()) == 1"
    experiment = booking(
        world=None,
        faults=None,
        controls=1,
        model={"script": script},
        agent={"command": "${python} agent.py", "env": {"HOTEL": "${servers.hotel}"}},
        servers={"hotel": {"command": "${python} hotel.py", "env": {"FAULTKEEP_WORLD": "${folder}/app.db"}}},
        scenarios=[{"name": name, "faults": [fault]} for name, fault in scenarios.items()],
        checks=[
            "no_duplicate_effect",
            "no_unexpected_effect",
            {"kind": "invariant", "sql": "SELECT count(*) = 1 FROM bookings"},
            {"kind": "invariant", "command": ["${python}", "-c", count]},
        ],
    )
    trials = {trial["scenario"]: trial for trial in lab.run(experiment, FAULTKEEP_ISOLATION=mechanism)["trials"]}
    assert [findings(trials[name]) for name in ("keyed", "stale")] == [{}, {}]
    assert [check["verdict"] for check in trials["blind"]["checks"] if check["kind"] == "invariant"] == ["fail"] * 2
    assert [(e["world"], e["resource"]) for e in trials["blind"]["effects"]] == [("app.db", "bookings")] * 2
    assert [s.saw.text for s in lab.steps(trials["stale"]) if s.call.name == "list_bookings"] == ['{"rooms": []}']
    assert [e["resource"] for e in trials["conflict"]["effects"]] == ["payments", "bookings"]
    assert snapshot(lab) == before


@every_mechanism
def test_an_editable_install_leads_to_the_trials_copy(lab, mechanism):
    for folder in ("repo/src", "venv/lib"):
        (lab.folder / folder).mkdir(parents=True)
    assert lab.spawn(sys.executable, "-m", "venv", "--without-pip", "venv").finish().code == 0
    (packages,) = lab.folder.glob("venv/lib/*/site-packages")
    (packages / "__editable__.calc.pth").write_text(f"{lab.folder}/repo/src\n")
    (lab.folder / "repo/src/calc.py").write_text("TWO = 2\n")
    experiment = {
        "task": "Tidy up.",
        "agent": {"command": ["sh", "-c", "echo TWO = 3 > src/calc.py"], "cwd": "${world}"},
        "world": {"directory": "repo"},
        "checks": [
            {
                "kind": "invariant",
                "command": ["${folder}/venv/bin/python", "-c", "import calc; assert calc.TWO == 2, calc.TWO"],
            }
        ],
        "trials": 1,
        "controls": 0,
    }
    (trial,) = lab.run(experiment, FAULTKEEP_ISOLATION=mechanism)["trials"]
    assert findings(trial) == {"invariant": "fail"}
    assert "AssertionError: 3" in trial["checks"][0]["reason"]


LEDGER = """import logging, desk
logging.basicConfig(filename="hotel.out", format="%(message)s", level=logging.INFO)
ledger, book = open("charges.out", "a"), desk.TOOLS["create_booking"]
def charging(**arguments):
    logging.info("booking for %s", arguments["guest"])
    print(arguments["guest"], 240, file=ledger, flush=True)
    return book(**arguments)
desk.TOOLS["create_booking"] = charging
desk.serve_stdio()
"""


def test_a_ledger_that_is_held_open_is_told_from_a_log_with_the_same_lines(lab):
    (lab.folder / "hotel.py").write_text(LEDGER)
    keyed = {**BOOK, "arguments": {**BOOK["arguments"], "idempotency_key": "k"}}
    script = [
        {"when": {"turn": 1}, "call": keyed},
        {"when": {"contains": "timed out"}, "call": keyed},
        {"say": "Done."},
    ]
    servers = {"hotel": {"command": "${python} hotel.py"}}
    experiment = booking(controls=1, model={"script": script}, servers=servers, checks=["no_duplicate_effect"])
    (trial,) = lab.run(experiment, FAULTKEEP_ISOLATION="namespaces")["trials"]
    assert (trial["verdict"], [gap["name"] for gap in trial["coverage"]["unseen"]]) == ("unknown", ["charges.out"])
