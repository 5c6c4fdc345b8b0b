"""The user's own faults, checks and protocols, with no change to Faultkeep."""

import sys

import pytest

import faultkeep
from tests.manual.pages import example
from tests.support.experiments import BOOK, booking, program
from tests.support.lab import ROOT, findings

pytestmark = pytest.mark.isolated

MINE = example("class Shouting")
ECHO = {"script": [{"when": {"turn": 1}, "call": BOOK}, {"say": "It said ${result}"}]}


def using(fault, check):
    return booking(model=ECHO, faults=[{"kind": fault, "when": {"tool": "*"}}], checks=[{"kind": check, "words": 3}])


def assert_both_worked(result):
    (trial,) = result["trials"]
    assert (trial["answer"], list(findings(trial).values())) == ('It said {"BOOKING": "ADA"}', ["fail"])


def test_by_module_and_the_run_is_read_without_them(lab):
    (lab.folder / "mine.py").write_text(MINE)
    result = lab.run(using("mine:Shouting", "mine:Brief"))
    assert_both_worked(result)
    (lab.folder / "mine.py").unlink()
    assert lab.cli("show", result["run"], "--json").json == result


@pytest.mark.slow
def test_by_entry_point_and_they_are_listed(lab, tmp_path):
    (package := tmp_path / "site" / "mine-1.dist-info").mkdir(parents=True)
    (package.parent / "installed.py").write_text(MINE)
    (package / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[faultkeep.faults]\nshouting = installed:Shouting\n[faultkeep.checks]\nbrief = installed:Brief\n"
    )
    path = {"PYTHONPATH": str(package.parent)}
    assert_both_worked(lab.run(using("shouting", "brief"), **path))
    assert lab.cli("list", "faults", "--json", **path).json[-1]["summary"] == "The result comes in capitals."


@pytest.mark.slow
def test_registered_in_a_copy_of_the_worker(lab):
    named = "\nclass A(Shouting):\n    kind: str = 'shouting'\nclass B(Brief):\n    kind: str = 'brief'\n"
    code = f"{MINE}{named}import faultkeep\nfaultkeep.register(A)\nfaultkeep.register(B)\n"
    (lab.folder / "worker.py").write_text(code + (ROOT / "worker.py").read_text())
    assert_both_worked(
        lab.spawn(sys.executable, "worker.py", "run", lab.write(using("shouting", "brief")), "--json").finish().json
    )


ACME = example("class Acme")
ON_ACME = """
import json, os, urllib.request
turns = [{"role": "user", "content": os.environ["ACME_KEY"]}]
while turns[-1]["role"] != "assistant":
    body = json.dumps({"model": "a1", "turns": turns}).encode()
    turns.append(json.load(urllib.request.urlopen(os.environ["ACME_URL"] + "/generate", body)))
    turns += [{"role": "tool", "call": call[0], "content": "Booked."} for call in turns[-1]["calls"]]
print(turns[-1]["content"])
"""


@pytest.mark.parametrize("how", ["entry point", pytest.param("register", marks=pytest.mark.slow)])
def test_a_protocol_from_outside_gets_steps_and_faults(lab, tmp_path, how):
    faults = [
        {"kind": "keep_going", "message": "Wait.", "when": {"tool": "create_booking"}},
        {"kind": "degraded_output", "when": {"model": "a1"}},
    ]
    script = [ECHO["script"][0], {"when": {"contains": "Wait."}, "say": "Still waiting."}]
    file = lab.write(program(ON_ACME, model={"script": script, "provider": "acme"}, faults=faults))
    if how == "register":
        (lab.folder / "worker.py").write_text(
            f"{ACME}import faultkeep\nfaultkeep.register(Acme)\n" + (ROOT / "worker.py").read_text()
        )
        result = lab.spawn(sys.executable, "worker.py", "run", file, "--json").finish().json
    else:
        (package := tmp_path / "site" / "mine-1.dist-info").mkdir(parents=True)
        (package.parent / "mine.py").write_text(ACME)
        (package / "METADATA").write_text("Name: mine\nVersion: 1\n")
        (package / "entry_points.txt").write_text("[faultkeep.protocols]\nacme = mine:Acme\n")
        result = lab.cli("run", file, "--json", PYTHONPATH=str(package.parent)).json
    (trial,) = result["trials"]
    assert trial["answer"] == "Sitll wiating."
    assert [step.wire for step in lab.steps(trial)] == ["acme", "conversation", "acme"]
    assert lab.cli("show", result["run"], "--json").json == result


def test_a_protocol_that_is_incomplete_or_takes_a_name_is_refused():
    exec(ACME, mine := {})
    with pytest.raises(ValueError, match="already a protocol 'chat'"):
        faultkeep.register(type("Other", (mine["Acme"],), {"name": "chat"}))
    with pytest.raises(ValueError, match="Bare needs 'name'"):
        faultkeep.register(type("Bare", (faultkeep.ModelProtocol,), {}))


def test_a_bug_in_one_is_named_and_not_blamed_on_the_agent(lab):
    (lab.folder / "mine.py").write_text(
        MINE.replace("return text.upper()", "pass").replace("return passed()", "return True")
    )
    experiment = using("mine:Shouting", "mine:Brief")
    experiment |= {"checks": [{"kind": "mine:Brief"}, "no_crash"], "controls": 1}
    result = lab.run(experiment)
    (control,), (trial,) = result["controls"], result["trials"]
    assert (findings(control), "judge() must return passed()" in control["reason"]) == ({"mine:Brief": "unknown"}, True)
    assert (trial["verdict"], trial["resumes"]) == ("unknown", 0)
    assert (
        trial["reason"] == "the fault mine:Shouting itself failed: TypeError: change() must return text, not NoneType"
    )


def test_one_that_cannot_be_used_is_refused_with_the_reason(lab):
    (lab.folder / "mine.py").write_text(MINE + "\nclass Lazy(Check):\n    pass\n")
    experiment = booking(
        faults=[{"kind": kind, "when": {"tool": "*"}} for kind in ("mine:Brief", "yours:X")], checks=["mine:Lazy"]
    )
    done = lab.cli("validate", lab.write(experiment))
    assert done.code == 2
    for flaw in ("not a subclass of faultkeep.Fault", "No module named 'yours'", "needs a method 'judge'"):
        assert flaw in done.err
