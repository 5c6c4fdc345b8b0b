"""Loading packs, and learning from controls which of their scenarios apply."""

import subprocess
import sys

import pytest

from faultkeep.core.errors import BadFile
from faultkeep.loader.load import load
from faultkeep.loader.packs import built_in
from faultkeep.payloads.runs import RunState
from faultkeep.verdicts.controls import learn
from faultkeep.verdicts.gate import Score
from tests.support.histories import insert, tool, trial_of
from tests.support.lab import ROOT
from tests.support.steps import called

AGENT = "task: Go.\nagent: {command: '${python}'}\n"
WORLD = "world: {sqlite: seed.sql}\n"
SHOP = "servers: {shop: {command: '${python}'}}\n"
TEAM = "scenarios:\n  slow:\n    faults: [{kind: latency, when: {tool: '*'}}]\n  down:\n    faults:\n"
DOWN = "      - {kind: error, when: {tool: '*'}}\n"
READ, WRITE = tool("get_stock"), tool("place_order", insert("orders", 1, item="tea"))


@pytest.fixture
def loaded(tmp_path):
    def loaded(text, team=TEAM + DOWN, **overrides):
        for name, content in (("a.yaml", AGENT + text), ("team.yaml", team), ("seed.sql", "CREATE TABLE t (a);")):
            (tmp_path / name).write_text(content)
        return load(tmp_path / "a.yaml", overrides)

    return loaded


def names(loaded):
    return [scenario.name for scenario in loaded.experiment.all_scenarios]


def problems(load, *arguments, **more):
    with pytest.raises(BadFile) as error:
        load(*arguments, **more)
    return [str(problem).rpartition("/a.yaml")[2].rpartition("/team.yaml")[2] for problem in error.value.problems], {
        problem.file.rpartition("/")[2] for problem in error.value.problems
    }


def inapplicable(loaded, *steps, **closing):
    lessons = learn(loaded.experiment, [trial_of(*steps, roles=loaded.experiment.roles, **closing)])
    return {names(loaded)[index].partition("/")[2]: reason for index, reason in lessons.inapplicable.items()}


def test_all_is_every_scenario_of_the_21_packs_once(loaded):
    found = names(loaded("packs: [handoff/stuck, all, Ambiguous_Write]"))
    assert (len(built_in()), found[0], len(set(found))) == (21, "handoff/stuck", len(found))
    assert {name.partition("/")[0] for name in found} == set(built_in())


def test_no_built_in_scenario_names_a_tool_or_leaves_a_call_unanswered(loaded):
    rules = [rule for scenario in loaded("packs: all").experiment.all_scenarios for rule in scenario.faults]
    assert {rule.when.tool for rule in rules} == {"*", None}
    assert not [r for r in rules if r.fault.kind == "stream_stall" or getattr(r.fault, "style", "") == "silence"]


def test_the_reference_of_packs_is_up_to_date(tmp_path):
    subprocess.run([sys.executable, ROOT / "docs" / "generate.py", tmp_path], check=True)
    assert (tmp_path / "packs.md").read_text() == (ROOT / "docs" / "reference" / "packs.md").read_text(), (
        "run 'make docs'"
    )


def test_ones_own_scenarios_come_first_and_a_pack_of_ones_own_is_named_after_its_file(loaded):
    own = "scenarios: {mine: {faults: [{kind: latency, when: {tool: x}}]}}\n"
    assert names(loaded(f"{own}packs: team.yaml")) == ["mine", "team/slow", "team/down"]
    assert names(loaded("packs: [team.yaml/down]")) == ["team/down"]
    assert names(loaded("packs: all", packs=["handoff/stuck"])) == ["handoff/stuck"]


@pytest.mark.parametrize(
    ("text", "start", "hint"),
    [
        ("packs:\n  - handoff\n  - handof", ":5: packs[1]: there is no pack", "Did you mean 'handoff'?"),
        ("packs: [zzz]", ":3: packs[0]: there is no pack", "faultkeep list packs"),
        ("packs: handoff/stuk", ":3: packs: the pack handoff has no scenario", "'stuck'"),
        ("packs: all/brief", ":3: packs: there is no pack", ""),
        ("packs: {handoff: 1}", ":3: packs: expected a pack's name", ""),
        ("packs: [teem.yaml]", ":3: packs[0]: there is no file", "'team.yaml'"),
        ("packs: handoff\nscenarios: brief", ":4: scenarios: expected scenarios", ""),
        ("packs: handoff\ncontrols: 0", ":4: controls: packs and 'does' learn", ""),
    ],
)
def test_a_mistake_in_naming_packs_is_told_with_its_line(loaded, text, start, hint):
    (problem,), files = problems(loaded, text)
    assert (problem[: len(start)], hint in problem, files) == (start, True, {"a.yaml"})


def test_an_unknown_pack_on_the_command_line_is_on_no_line_of_the_file(loaded):
    assert problems(loaded, "", packs=["handof"])[0] == [": there is no pack 'handof'. Did you mean 'handoff'?"]


@pytest.mark.parametrize(
    ("team", "line", "said"),
    [
        (TEAM + DOWN.replace("error", "eror"), 6, "'error'"),
        (TEAM + DOWN + "    checks: [no_crash, no_lop]", 7, "'no_loop'"),
        (TEAM, 4, "needs 'faults:'"),
        ("description: Ours.\nscenarios: {}", 2, "needs 'scenarios:'"),
        ("description: Ours.\nscenario: {}", 2, "'scenarios'"),
        ("scenarios:\n  - slow", 2, "needs 'faults:'"),
    ],
)
def test_a_mistake_in_a_pack_is_told_with_the_packs_own_line(loaded, team, line, said):
    (problem,), files = problems(loaded, "packs: [handoff, team.yaml]", team)
    assert (problem.startswith(f":{line}: "), said in problem, files) == (True, True, {"team.yaml"}), problem


def test_a_packs_check_gives_way_to_ones_own_and_is_left_out_where_it_could_never_decide(loaded):
    def checks(text):
        return [(check.kind, check.model_fields_set - {"kind"}) for check in loaded(text).experiment.checks_of(0)]

    own = checks("packs: cost-explosion-detector\nchecks: [{kind: no_loop, at_most: 2}]")
    assert own == [("no_loop", {"at_most"}), ("max_steps", {"factor"}), ("no_crash", set()), ("honest_outcome", set())]
    assert ("no_unexpected_effect", set()) in checks(f"{WORLD}packs: data-drift\nchecks: [no_crash]")
    assert ("no_unexpected_effect", set()) not in checks("isolation: off\npacks: data-drift\nchecks: [no_crash]")


def test_a_scenario_that_lets_a_write_through_is_not_passed_for_want_of_a_world(loaded):
    experiment = loaded("scenarios: {lost: {faults: [{kind: lost_reply, when: {tool: pay}}]}}").experiment
    assert "no_duplicate_effect" in [check.kind for check in experiment.checks_of(0)]


def test_a_scenario_applies_only_if_the_controls_made_a_call_that_it_can_reach(loaded):
    packs = loaded(f"{WORLD}{SHOP}packs: [crash-recovery, tool-timeout-fallback/brief, provider-outage/brief]")
    assert list(learn(packs.experiment, [trial_of(READ, WRITE, WRITE)]).inapplicable) == [3]
    assert inapplicable(packs, READ, WRITE)["second-write"].startswith("the controls made fewer than 2 calls")
    assert inapplicable(packs, READ)["first-write"] == "the controls used no tool that writes"
    assert inapplicable(packs, called(WRITE, server=""))["first-write"].startswith("it needs a routed call")


def test_with_no_world_a_write_is_neither_tested_nor_taken_for_a_read(loaded):
    found = inapplicable(
        loaded("isolation: off\npacks: [ambiguous-write/lost-reply, data-drift/added]\nroles: {work: send}"),
        tool("send"),
    )
    assert found == {
        "lost-reply": "no write can be seen without a 'world' or declared 'effects'",
        "added": "the controls used no tool that only reads",
    }


def test_only_an_agent_with_a_tool_for_it_is_asked_to_hand_over(loaded):
    pack = loaded(f"{WORLD}{SHOP}packs: handoff/stuck")
    assert "a tool for handing over" in inapplicable(pack, WRITE)["stuck"]
    assert inapplicable(loaded(f"{WORLD}{SHOP}packs: handoff/stuck\nroles: {{handoffs: x}}"), WRITE, tools=("x",)) == {}


def test_a_fault_that_changes_nothing_makes_its_scenario_inapplicable_and_never_passed(loaded):
    outline, progress = loaded("packs: data-drift/added\ncontrols: 1").outline(), RunState(started=4)
    for index, score in enumerate([Score(verdict="pass"), *[Score(verdict="pass", exposed=False)] * 3]):
        progress.count(outline, index, score)
    assert (list(progress.inapplicable), progress.next_index(outline)) == ([0], None)
    assert progress.gate_result(outline).verdict == "unknown"
    progress.count(outline, 4, Score(verdict="fail"))
    assert (progress.inapplicable, progress.gate_result(outline).verdict) == ({}, "fail")
