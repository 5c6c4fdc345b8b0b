"""Cases and experiments under pytest, and the same from Python."""

import json
import shutil
import sys
from xml.etree import ElementTree

import pytest

import faultkeep
from tests.runs.test_replay import edit, make_idempotent, recorded
from tests.support.experiments import booking
from tests.support.provider import Provider

USES_THE_FIXTURE = """
import sys

def test_nothing_is_loaded_until_it_is_used():
    assert not {"temporalio", "pydantic", "faultkeep.api"} & sys.modules.keys()

def test_the_fixture(faultkeep):
    assert faultkeep.run("experiment.yaml", trials=2).failed == 2
"""


def pytest_in(lab, *arguments, **env):
    own = ["-p", "faultkeep.pytest_plugin", "-p", "no:cacheprovider", "-W", "error", "-q"]
    return lab.spawn(
        sys.executable, "-m", "pytest", *own, *arguments, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **env
    ).finish(400)


def test_pytest_finds_the_plugin_by_itself(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("faultkeep.pytest_plugin")


def test_on_ci_where_the_summary_is_not_trimmed_a_failure_is_still_told_once(lab):
    lab.write(booking(trials=1), "test_fragile.yaml")
    done = pytest_in(lab, "--junitxml=junit.xml", CI="true")
    told, summary = done.out.split("short test summary info")
    assert told.count("FAIL  no_duplicate_effect") == 1
    assert [line.split()[0] for line in summary.splitlines()[1:]] == ["FAILED", "1"], summary
    failure = ElementTree.parse(lab.folder / "junit.xml").find(".//failure")
    assert ("\n" in failure.get("message"), "<- duplicate" in failure.text) == (False, True)


@pytest.mark.slow
def test_files_are_collected_by_what_they_are_and_unknown_is_no_pass(lab):
    lab.write(booking())
    lab.write(booking("sturdy"), "test_sturdy.yaml")
    lab.write(booking(faults=[{"kind": "timeout", "when": {"tool": "no_such"}}]), "z.faultkeep.yaml")
    (lab.folder / "test_data.yaml").write_text("agent: Smith\n")
    (lab.folder / "test_a.py").write_text(USES_THE_FIXTURE)
    done = pytest_in(lab)
    assert (done.code, "1 failed, 3 passed" in done.out) == (1, True), done.out
    assert "FAILED z.faultkeep.yaml::experiment - Failed: unknown" in done.out


@pytest.mark.slow
def test_a_case_fails_twenty_times_in_twenty_and_then_passes_or_diverges(alone, tmp_path):
    with Provider() as provider:
        alone.cli("export", recorded(alone, provider), "-o", "cases/0.json")
    shutil.move(alone.folder, other := tmp_path / "other")
    alone.folder, home = other, {"FAULTKEEP_HOME": str(other / "home")}
    for number in range(1, 20):
        shutil.copy(other / "cases" / "0.json", other / "cases" / f"{number}.json")
    done = pytest_in(alone, "cases", **home)
    assert ("20 failed" in done.out, done.out.count("FAIL  no_duplicate_effect")) == (True, 20), done.out
    make_idempotent(other)
    assert "1 passed" in pytest_in(alone, "cases/0.json", **home).out
    edit(other / "booker.py", '"content": task}', '"content": task + " Be brief."}')
    done = pytest_in(alone, "cases/0.json", **home)
    assert (done.code, "diverged at step 1" in done.out, "+ user: Book room 12 for Ada. Be brief." in done.out) == (
        1,
        True,
        True,
    )
    assert alone.survivors() == []


async def test_a_client_takes_a_mapping_even_where_a_loop_is_running(lab, monkeypatch):
    for name in ("FAULTKEEP_HOME", "TEMPORAL_ADDRESS"):
        monkeypatch.setenv(name, lab.env[name])
    monkeypatch.chdir(lab.folder)
    client = faultkeep.Client()
    result = client.run(booking(), trials=2)
    assert (result.verdict, [run.name for run in client.runs()]) == ("fail", [result.run])
    assert json.loads(client.result(result.run).model_dump_json()) == lab.cli("show", result.run, "--json").json
    with pytest.raises(faultkeep.BadInput, match="credential written out"):
        client.run(booking(agent={"command": "python", "env": {"API_KEY": "0123456789"}}))
