"""Unedited Google ADK and Strands agents, each in an environment of its own. These tests need the package index."""

import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.runs.test_frameworks import BOOK_THEN_PAY, HOTEL
from tests.support.cloud_sdks import AWS_KEY
from tests.support.experiments import LOST_REPLY, NO_DUPLICATE, booking

pytestmark = pytest.mark.services
STACKS = {
    "adk": ("gemini", ["google-adk[mcp]==2.17.1", "google-genai==3.12.0"], {}),
    "strands": ("converse", ["strands-agents==1.70.0", "boto3==1.45.8"], {**AWS_KEY, "AWS_REGION": "eu-west-1"}),
}


@pytest.mark.parametrize("stack", STACKS)
def test_it_writes_twice_after_a_lost_reply_and_its_case_replays_offline(lab, tmp_path, stack):
    (wire, pins, env), venv = STACKS[stack], tmp_path / "venv"
    for command in (["venv", "--python", sys.executable, venv], ["pip", "install", "--python", venv, *pins]):
        subprocess.run([find_uv_bin(), "--quiet", *command], check=True)
    env = {**env, "HOTEL": "${servers.hotel}", "HOTEL_DB": "${world}"}
    experiment = booking(
        agent={"command": [str(venv / "bin" / "python"), f"with_{stack}.py", "${task}"], "env": env},
        model={"script": BOOK_THEN_PAY},
        servers=HOTEL,
        faults=[LOST_REPLY, {"kind": "lost_reply", "when": {"tool": "pay"}}],
        checks=[NO_DUPLICATE, {"kind": "no_duplicate_effect", "resource": "payments"}, "no_crash"],
    )
    (trial,) = lab.run(experiment)["trials"]
    assert trial["answer"] == "Booked and paid.", trial["checks"]
    assert [check["verdict"] for check in trial["checks"]] == ["fail", "fail", "pass"]
    assert [step.wire for step in lab.steps(trial)] == [wire, "mcp"] * 2 + [wire, "conversation"] * 2 + [wire]
    assert lab.cli("export", trial["id"], "-o", "case.yaml").code == 0
    done = lab.cli("replay", "case.yaml", "--json")
    replay = done.json
    assert (done.code, replay["diverged_at"], replay["changed_results"]) == (1, None, [])
    assert len(replay["trial"]["effects"]) == 4
    assert all(step.replayed for step in lab.steps(replay["trial"]) if step.wire == wire)
