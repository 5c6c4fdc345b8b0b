"""A resume does again what a fault did to the dialogue or to the agent's process."""

import signal

import pytest
from ruamel.yaml import YAML

from tests.support.provider import Provider
from tests.support.twins import benchmark_agent

pytestmark = pytest.mark.slow
SERVICE, COMMAND, APPENDS = (
    "372-connection-opened-once",
    "113-discovery-failure-swallowed",
    "112-append-after-torn-line",
)
LAST, REFUND = "Thanks.", {"tool": "refund"}


def refunds_once(messages):
    if messages[-1]["content"] == "Refund order A7.":
        return [("refund", {"order": "A7", "amount": "40.00"})]
    return "A tool failed." if '"error"' in messages[-1]["content"] else "Here you are."


def story(trial):
    effects = [(effect["resource"], effect["steps"]) for effect in trial["effects"]]
    return trial["verdict"], trial["answers"], trial["faults_fired"], trial["step_count"], effects


@pytest.mark.parametrize(
    ("agent", "fault"),
    [
        (SERVICE, {"kind": "second_message", "when": REFUND}),
        (SERVICE, {"kind": "second_message", "when": {"model": "*", "nth": 2}}),
        (SERVICE, {"kind": "another_user", "when": REFUND}),
        (SERVICE, {"kind": "user_stop", "say": "Hello?", "when": {"model": "*", "nth": 1}}),
        (SERVICE, {"kind": "error", "when": {**REFUND, "times": "always", "until": "next_turn"}}),
        (COMMAND, {"kind": "user_stop", "say": "Hello?", "when": REFUND}),
        (COMMAND, {"kind": "listing_error"}),
        (APPENDS, {"kind": "agent_crash", "at": "saving", "when": REFUND}),
    ],
)
def test_a_worker_that_is_killed_in_the_last_turn_changes_nothing(lab, agent, fault):
    folder, victims = benchmark_agent(lab, agent), []
    client = folder.parent / "common" / "llm.py"
    client.write_text(client.read_text().replace("stream = False", "stream = True"))

    def policy(messages):
        if messages[-1]["content"] == LAST and victims:
            victims.pop().signal(signal.SIGKILL)
        return refunds_once(messages)

    with Provider(policy) as provider:
        own = {"task": {"turns": ["Refund order A7.", LAST]}, "model": {"upstream": provider.url}, "faults": [fault]}
        settings = YAML(typ="safe").load(folder / "sturdy.yaml") | own | {"controls": 0, "trials": 1, "judge": "off"}
        file = lab.write(settings, folder / "experiment.yaml")
        (unharmed,) = lab.cli("run", file, "--json").json["trials"]
        asked = len(provider.requests)
        victims.append(first := lab.start("run", file, "--id", run := f"talk-{lab.mark}", "--json"))
        first.finish()
        (trial,) = lab.cli("resume", run, "--json").json["trials"]
    assert (trial["resumes"], trial["restarts"], set(trial["faults_fired"])) == (1, 0, {fault["kind"]})
    assert story(trial) == story(unharmed)
    assert len(provider.requests) == 2 * asked + 1
