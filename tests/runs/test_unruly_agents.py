"""An agent that hangs, crashes, floods or loops is stopped, judged, and leaves no process behind."""

import pytest

from tests.support.experiments import BOOK, NO_DUPLICATE, booking, program
from tests.support.lab import findings

pytestmark = pytest.mark.isolated

# A daemon in a session of its own, with no environment, whose parent is gone, and that ignores SIGTERM.
DAEMON = """
import os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.run(["/bin/sh", "-c", "sleep 600 &"], start_new_session=True, env={"PATH": os.defpath})
"""


@pytest.mark.parametrize(
    ("code", "limits", "expected", "why"),
    [
        ("time.sleep(600)", {"time": "2s"}, {"limits": "fail", "no_crash": "fail"}, "2s (limits.time)"),
        ("while True: print('x' * 9999)", {}, {"limits": "fail", "no_crash": "fail"}, "limits.output"),
        ("while True: sys.stderr.write('x' * 9999)", {}, {"limits": "fail", "no_crash": "fail"}, "limits.output"),
        (
            "raise ValueError('no rooms')",
            {},
            {"agent_started": "unknown", "no_crash": "fail"},
            "1: ValueError: no rooms",
        ),
        ("os.abort()", {}, {"agent_started": "unknown", "no_crash": "fail"}, "killed by signal 6"),
        ("print('fine')", {}, {}, ""),
    ],
    ids=["hangs", "floods", "floods stderr", "raises", "aborts", "ends"],
)
def test_it_is_judged_and_leaves_nothing(lab, code, limits, expected, why):
    (trial,) = lab.run(program(DAEMON + code, limits=limits, waive="background"))["trials"]
    assert findings(trial) == expected
    assert why in trial["reason"]
    assert len(trial["answer"]) < 10_000
    assert lab.survivors() == []


@pytest.mark.parametrize("routed", [True, False])
def test_an_agent_that_loops_is_stopped_at_the_step_limit_with_its_writes_on_record(lab, routed):
    experiment = booking(routed=routed, model={"script": [{"call": BOOK}]}, faults=None, limits={"steps": 6})
    (trial,) = lab.run(experiment)["trials"]
    assert (trial["step_count"], len(trial["effects"])) == (6, 3)
    assert findings(trial) == {"limits": "fail", "no_duplicate_effect": "fail"}
    assert lab.survivors() == []


def test_an_agent_with_no_timeout_of_its_own_fails_on_silence(lab):
    faults = [{"kind": "lost_reply", "style": "silence", "when": {"tool": "*"}}]
    (trial,) = lab.run(booking(faults=faults, limits={"time": "3s"}))["trials"]
    assert (findings(trial), trial["faults_fired"]) == ({"limits": "fail"}, ["lost_reply"])


def test_a_write_by_a_tool_whose_result_no_model_was_told_is_still_in_the_ledger(lab):
    code = "import booker, desk; booker.think([{'role': 'user', 'content': 'go'}], 1)\n"
    code += "desk.create_booking('Ada', 12); 1 / 0"
    (trial,) = lab.run(program(code, checks=[NO_DUPLICATE, "no_crash"]))["trials"]
    assert ([effect["steps"] for effect in trial["effects"]], findings(trial)) == ([[2]], {"no_crash": "fail"})


def test_a_model_protocol_that_cannot_be_read_is_unknown(lab):
    code = (
        "import os, plumbing; plumbing.post(os.environ['ANTHROPIC_BASE_URL'] + '/v1beta/models/x:generateContent', {})"
    )
    (trial,) = lab.run(program(code))["trials"]
    assert trial["verdict"] == "unknown"
    assert "no model protocol that Faultkeep can read" in trial["reason"]


def test_a_python_function_is_given_the_task_and_answers_with_what_it_returns(lab):
    (lab.folder / "files.py").write_text("def main(task):\n    print('noise')\n    return {'task': task}\n")
    task = "Say ${world}; $(touch owned) 'now'"
    checks = [{"kind": "valid_json", "schema": {"required": ["task"]}}]
    (trial,) = lab.run(program("", agent={"python": "files:main"}, task=task, checks=checks))["trials"]
    assert (trial["verdict"], trial["answer"]) == ("pass", f'{{"task": "{task}"}}')


def test_what_an_agent_says_stays_text_on_a_terminal(lab):
    hostile = "\x1b]0;owned\x07\x1b[2J[bold red]hi[/] \u202eevil café"
    name = lab.write(program(f"print({hostile!r})", checks=[{"kind": "answer", "excludes": "evil"}]))
    done = lab.cli("run", name)
    shown = lab.cli("show", done.out.split()[0] + "/1")
    narrow = lab.cli("show", done.out.split()[0] + "/1", PYTHONIOENCODING="ascii")
    assert (narrow.code, r"caf\xe9" in narrow.out) == (1, True)
    for out in (done.out, shown.out):
        assert r"\x1b]0;owned\x07\x1b[2J[bold red]hi[/] \u202eevil" in out
        assert "(scripted model)" in out


def test_the_summary_keeps_causes_apart_and_mentions_what_no_check_covered(lab):
    (lab.folder / "seed.sql").write_text("CREATE VIRTUAL TABLE notes USING fts5 (a, content = t); CREATE TABLE t (a);")
    code = "import desk, os; desk.create_booking('Ada', 12); exec(os.environ['FAULTKEEP_TASK'])"
    tasks = ["import time; time.sleep(99)", "print('x' * 2000)", "1 / 0"]
    changes = {"task": None, "tasks": tasks, "limits": {"time": "3s", "output": "1KB"}, "checks": [NO_DUPLICATE]}
    out = lab.cli("run", lab.write(program(code, **changes))).out
    assert all(f"({limit})  (1 trial, " in out for limit in ("limits.time", "limits.output"))
    assert "the agent crashed in 1 trial that passed" in out
    assert "changes to notes could not be observed" in out
