"""Worlds as a trial has them, and one hotel that can live in any kind."""

from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp

from faultkeep.evidence.redaction import Masks
from faultkeep.isolation.environment import Environment
from faultkeep.worlds import kinds, parse_world
from faultkeep.worlds.group import Worlds
from tests.support.crashes import Case, play
from tests.support.experiments import booking
from tests.support.lab import findings

PROGRAMS = {name: f"${{python}} inn.py {name}" for name in ("restore", "observe", "load")}
INNS = {"directory": {"directory": "rooms"}, "command": {"command": PROGRAMS}, "python": {"python": "inn:Inn"}}
SCHEMAS = {kind.schema_resource for kind in kinds().values()}
NO_DUPLICATE = {"kind": "no_duplicate_effect", "resource": "bookings"}


def restored(folder, scratch=None, **blocks):
    settings = {name: parse_world(block) for name, block in blocks.items()}
    return closing(Worlds.restore(settings, Environment(folder, Masks(), {}), Path(mkdtemp(dir=scratch or folder))))


def told(effects):
    return [(e.op, e.resource, *e.values.values()) for e in effects if not e.ignored]


def of_rows(effects):
    return [effect for effect in effects if effect.resource not in SCHEMAS]


def redefined(effects):
    own = [effect for effect in effects if effect.resource in SCHEMAS and not effect.ignored]
    return [(effect.op, effect.values["type"], effect.values["object"]) for effect in own]


def at_the_inn(lab, world, **changes):
    """The changes that move the booking experiment into `world`."""
    (lab.folder / "rooms" / "bookings").mkdir(parents=True, exist_ok=True)
    env = {"KIND": next(iter(world))}
    return {"world": world, "servers": {"hotel": {"command": "${python} inn.py serve", "env": env}}, **changes}


def assert_survives_a_kill(lab, world, recovery):
    """Killed just after its second commit, a fragile agent still books twice, and a sturdy one once."""
    for sturdy in (False, True):
        changes = at_the_inn(lab, world, checks=[NO_DUPLICATE, "no_crash"])
        outcome = play(lab, Case("routed", sturdy, "after_commit", 2), **changes)
        trial = outcome.trial
        assert len(outcome.blows) == 1
        assert (trial["resumes"], trial["restarts"]) == recovery, trial["epochs"]
        assert findings(trial) == ({} if sturdy else {"no_duplicate_effect": "fail"})
        assert [effect["op"] for effect in trial["effects"]] == ["insert"] * (1 if sturdy else 2)
        assert trial["answer"] == "Done."


def assert_is_copied_for_faults_and_invariants(lab, world):
    look = {"tool": "list_bookings", "arguments": {"guest": "Ada"}}
    moves = [{"tool": "create_booking", "arguments": {"guest": "Ada", "room": room}} for room in (1, 2, 3)]
    script = [{"when": {"turn": turn}, "call": call} for turn, call in enumerate([*moves, look, look], 1)]
    faults = [
        {"kind": "phantom_success", "when": {"tool": "create_booking", "nth": 2}},
        {"kind": "stale_read", "when": {"tool": "list_bookings"}},
    ]
    vandal = {"kind": "invariant", "command": f"${{python}} inn.py vandalise {next(iter(world))}", "at": "each_step"}
    changes = at_the_inn(lab, world, model={"script": [*script, {"say": "Done."}]}, faults=faults, checks=[vandal])
    trial = lab.run(booking(**changes))["trials"][0]
    assert [step.saw.text for step in lab.steps(trial) if step.call.name == "list_bookings"] == [
        '{"rooms": [1]}',
        '{"rooms": [1, 3]}',
    ]
    assert len(trial["effects"]) == 2
    assert findings(trial) == {"invariant": "fail"}
    assert "2 bookings" in trial["checks"][0]["reason"]
