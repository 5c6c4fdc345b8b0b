import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from faultkeep.checks import CHECKS
from faultkeep.faults import FAULTS
from tests.support.experiments import booking
from tests.support.lab import ROOT
from tests.support.provider import Provider


def test_bad_input_exits_with_2_before_any_model_call_or_server(alone):
    with Provider() as provider:
        name = alone.write({**booking(model={"upstream": provider.url}), "trails": 3})
        done, as_json = alone.cli("run", name), alone.cli("validate", name, "--json")
    line = (alone.folder / name).read_text().splitlines().index("trails: 3") + 1
    assert (done.code, done.out, done.err) == (2, "", f"{name}:{line}: unknown key 'trails'. Did you mean 'trials'?\n")
    assert (as_json.code, as_json.json["problems"][0]["line"]) == (2, line)
    assert (provider.requests, alone.home.exists()) == ([], False)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "experimnt.yaml"], "Did you mean 'experiment.yaml'?"),
        (["run", "experiment.yaml", "--id", "../up"], "cannot be the id of a run"),
        (["show", "nothing"], "there is no run 'nothing'"),
        (["resume"], "no run is unfinished"),
        (["prune"], "name the runs to delete"),
    ],
)
def test_a_bad_argument_exits_with_2(alone, arguments, said):
    alone.write(booking())
    done = alone.cli(*arguments)
    assert (done.code, said in done.err, "Traceback" in done.err) == (2, True, False)


@pytest.mark.slow
def test_an_id_is_never_used_twice(lab):
    first = lab.run(booking(), "--trials", 2)
    again = lab.cli("run", "experiment.yaml", "--id", first["run"])
    assert (len(first["trials"]), again.code) == (2, 2)
    assert lab.cli("show", first["run"], "--json").json == first
    assert "trials are 1 to 2" in lab.cli("show", f"{first['run']}/3").err


def test_list_names_every_fault_and_check(alone):
    for things, kinds in (("faults", FAULTS), ("checks", CHECKS)):
        assert [entry["name"] for entry in alone.cli("list", things, "--json").json] == list(kinds)


def test_the_references_in_the_docs_are_what_the_code_says(alone):
    assert alone.spawn(sys.executable, ROOT / "docs" / "generate.py", alone.folder).finish().code == 0
    for name in ("faults.md", "checks.md", "api.md"):
        assert (alone.folder / name).read_text() == (ROOT / "docs" / "reference" / name).read_text(), "run 'make docs'"


@pytest.mark.slow
def test_a_terminal_shows_progress(lab):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "faultkeep", "run", lab.write(booking(trials=4, concurrency=1))]
    screen = b""
    with subprocess.Popen(command, cwd=lab.folder, env={**lab.env, "TERM": "xterm"}, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert b"0/4" in screen.partition(b"failed")[0]
    assert any(b"%d failed" % count in screen for count in (1, 2, 3))


def test_the_demo_catches_the_fragile_agent_and_passes_the_sturdy_one(alone):
    done = alone.cli("demo")
    fragile, sturdy = done.out.split("The sturdy agent")
    assert done.code == 0
    assert all(text in fragile for text in ("(scripted model)", "<- duplicate", "verdict: FAIL"))
    assert "verdict: PASS" in sturdy
    assert alone.survivors() == []
