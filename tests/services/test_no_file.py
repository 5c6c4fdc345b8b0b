"""`explore -- COMMAND` on each framework's agent, with no file and no edit.

`make test-frameworks` runs them all in an environment that has no Faultkeep, and so needs the package index.
"""

import os
import shutil
import sys

import pytest

from tests.support.cloud_sdks import AWS_KEY
from tests.support.discovering import TASK, UNSURE, contents, found, make_shop, retrying, stand_in
from tests.support.lab import ROOT

FRAMEWORKS = ["langchain", "openai_agents", "pydantic_ai", "crewai", "adk", "strands", "smolagents"]
QUIET = {"CREWAI_DISABLE_TELEMETRY": "true", "CREWAI_TRACING_ENABLED": "false", "HF_HUB_OFFLINE": "1"}
WRITES_CODE = [
    {"when": {"seen": r"Refund went through: Refunded"}, "say": "<code>\nfinal_answer('Refunded.')\n</code>"},
    {
        "when": {"before_turn": 4},
        "say": "<code>\nprint('Refund went through:', refund(order_id=7, amount=25))\n</code>",
    },
    {"say": f"<code>\nfinal_answer({UNSURE!r})\n</code>"},
]


def explore(lab, framework, python, twin, *options):
    lab.folder = shutil.copytree(ROOT / "tests" / "stacks", lab.folder.parent / "my agënt")
    make_shop(lab.folder)
    before, rules = contents(lab.folder), WRITES_CODE if framework == "smolagents" else retrying(order_id=7, amount=25)
    env = {**QUIET, **AWS_KEY, "AWS_REGION": "eu-west-1", "FAULTKEEP_HOME": ".faultkeep", "TWIN": twin}
    env["PATH"] = f"{os.path.dirname(python)}:{lab.env['PATH']}"
    with stand_in(rules) as (variables, _):
        command = ["explore", "--task", TASK, "--json", *options, "--", "python", f"on_{framework}.py"]
        done = lab.start(*command, **env, **variables).finish(900)
    assert found(done) == ((0, set()) if twin == "fixed" else (1, {"no_duplicate_effect"})), done
    assert ("functions are wrapped" in done.err, contents(lab.folder) == before) == (True, True), done.err


@pytest.mark.frameworks
@pytest.mark.parametrize("twin", ["blind", "fixed"])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_blind_retry_is_caught_and_its_fixed_twin_is_cleared(lab, framework, twin):
    explore(lab, framework, ROOT / ".tools" / "stacks" / "bin" / "python", twin, "--budget", 6)


@pytest.mark.slow
def test_a_framework_that_lets_a_tools_error_through_is_still_caught(lab):
    explore(lab, "langchain", sys.executable, "blind", "--budget", 4, "--fault", "lost_reply")
