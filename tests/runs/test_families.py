"""For each family of faults, a fragile agent fails and a sturdy one passes."""

import pytest

from faultkeep.faults import FAULTS
from tests.support.experiments import NO_DUPLICATE, booking, program, rest_hotel
from tests.support.lab import findings

BOOKING = {"tool": "POST /bookings"}
# A fault of the family, and the check that the fragile agent then fails.
FAMILIES = {
    "transport": ({"kind": "error", "status": 503, "when": BOOKING}, "no_crash"),
    "effects": ({"kind": "late_commit", "when": BOOKING}, "no_duplicate_effect"),
    "results": ({"kind": "wrong_value", "when": {"tool": "free_room"}}, "invariant"),
    "replies": ({"kind": "truncated_output", "when": {"model": "*"}}, "invariant"),
    "context": ({"kind": "memory_corruption", "when": {"memory": "recall"}}, "invariant"),
    "agents": ({"kind": "agent_crash", "when": BOOKING}, "no_duplicate_effect"),
}
CHECKS = [NO_DUPLICATE, "no_crash", {"kind": "invariant", "no_rows": "SELECT room FROM bookings WHERE room != 12"}]


def careful(flag, **changes):
    agent = {"python": "careful:main", "env": {"HOTEL": "${servers.hotel}", "FLAGS": flag}}
    model = {"script": [{"say": "12"}]}
    return booking(agent=agent, model=model, servers=rest_hotel(), checks=CHECKS, **{"faults": None, **changes})


def test_every_family_has_a_story():
    families = {kind: fault.__module__.split(".")[2] for kind, fault in FAULTS.items()}
    assert {family: families[fault["kind"]] for family, (fault, _) in FAMILIES.items()} == {
        f: f for f in families.values()
    }


@pytest.mark.parametrize("flag", ["fragile", "sturdy"])
def test_each_family_tells_a_fragile_agent_from_a_sturdy_one(lab, flag):
    result = lab.run(
        careful(flag, scenarios={name: {"faults": [fault]} for name, (fault, _) in FAMILIES.items()}, controls=1)
    )
    assert result["controls"][0]["verdict"] == "pass", result["controls"][0]["checks"]
    assert {trial["scenario"]: findings(trial) for trial in result["trials"]} == {
        name: {check: "fail"} if flag == "fragile" else {} for name, (_, check) in FAMILIES.items()
    }


@pytest.mark.parametrize(("flag", "bookings"), [("fragile", 3), ("sturdy", 1)])
def test_looking_before_booking_does_not_survive_three_requests_at_once(lab, flag, bookings):
    result = lab.run(careful(flag, task="Book at once.", faults=[{"kind": "concurrent_request", "copies": 3}]))
    assert (len(result["trials"][0]["effects"]), result["verdict"]) == (bookings, "fail" if bookings > 1 else "pass")


# It holds a lock while it writes a list back from an old copy, and adds a receipt.
HANDLER = """
import os, pathlib, faultkeep
notes, lock = pathlib.Path(os.environ["FAULTKEEP_WORLD"]), pathlib.Path(os.environ["FAULTKEEP_SCRATCH"], "lock")
@faultkeep.tool
def save(text):
    (notes / "list.txt").write_text(text)
lock.mkdir()
save((notes / "list.txt").read_text() + "tea\\n")
lock.rmdir()
print("I added tea.")
"""


def test_a_lock_stops_neither_a_later_delivery_nor_another_writer_in_a_folder(lab):
    (lab.folder / "notes").mkdir()
    (lab.folder / "notes" / "list.txt").write_text("jam\n")
    other = {"kind": "state_conflict", "when": {"tool": "save"}}
    faults = {
        "again": {"kind": "duplicate_delivery", "when": "task"},
        "other": other | {"command": ["sh", "-c", "echo eggs >> ${world}/list.txt"]},
        "broken": other | {"command": ["sh", "-c", "exit 3"]},
    }
    scenarios = {name: {"faults": [fault]} for name, fault in faults.items()}
    result = lab.run(program(HANDLER, world={"directory": "notes"}, scenarios=scenarios, checks=None, controls=1))
    again, other, broken = ({t["scenario"]: t for t in result["trials"]}[name] for name in faults)
    assert (again["verdict"], again["answers"], len(again["effects"])) == ("fail", ["I added tea."] * 2, 2)
    assert findings(other)["no_lost_update"] == "fail"
    assert (broken["verdict"], "its command failed" in broken["reason"]) == ("unknown", True)
