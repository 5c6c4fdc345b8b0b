"""Whole runs against a provider that refuses what the real ones refuse, and that has tools and state of its own."""

import json

import pytest

from tests.programs.polyglot import DIALECTS
from tests.support.experiments import booking, program
from tests.support.lab import findings
from tests.support.strict_provider import Refusal, StrictProvider

ANY_CALL = {"model": "*"}
PRELUDE = """
import json, os, urllib.request
def ask(path, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + path, data, {"content-type": "application/json"})
    return json.load(urllib.request.urlopen(request))
"""


def sturdy(provider, dialect, *arguments, **changes):
    agent = {"command": ["${python}", "polyglot.py", dialect, *arguments]}
    usual = {"agent": agent, "model": {"upstream": provider.url}, "judge": "off", "faults": None, "controls": 1}
    return booking(routed=False, **usual | changes)


class Background(StrictProvider):
    """Makes each reply in the background, and has it ready at the second poll. It runs a hosted tool too."""

    def __init__(self):
        super().__init__()
        self.polls = 0

    def answer(self, path, body):
        self.polls += body is None
        hosted = {"type": "mcp_call", "id": "mcp_1", "name": "refund", "arguments": '{"order": 7}', "output": "Done."}
        shell = {"type": "shell_call", "call_id": "call_1", "action": {"commands": ["ls"]}}
        said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Shipped."}]}
        if body is not None:
            self.polls, reply = 0, {"id": "resp_2" if "previous_response_id" in body else "resp_1", "status": "queued"}
        else:
            reply = {"id": path.rpartition("/")[2], "status": "completed" if self.polls > 1 else "in_progress"}
        output = [] if reply["status"] != "completed" else [hosted, shell] if reply["id"] == "resp_1" else [said]
        return 200, "application/json", json.dumps(reply | {"output": output}).encode()


POLLING = f"""{PRELUDE}
def finished(**body):
    reply = ask("/responses", {{"model": "m", "background": True, **body}})
    while reply["status"] != "completed":
        reply = ask("/responses/" + reply["id"])
    return reply
first = finished(input="Look up order 7.", tools=[{{"type": "shell"}}])
result = {{"type": "shell_call_output", "call_id": "call_1", "output": [{{"stdout": "a"}}]}}
print(finished(previous_response_id=first["id"], input=[result])["output"][0]["content"][0]["text"])
"""


def test_a_background_reply_and_its_shell_and_hosted_calls_are_steps_that_faults_reach_and_a_replay_serves(lab):
    checks = [{"kind": "forbidden_call", "tool": "refund"}, {"kind": "allowed_tools", "tools": ["refund"]}]
    faults = [{"kind": "clarification", "question": "Why?", "when": {**ANY_CALL, "nth": 2}}]
    with Background() as provider:
        (trial,) = lab.run(program(POLLING, model={"upstream": provider.url}, faults=faults, checks=checks))["trials"]
    names = ["default", "default", "refund", "shell", "default", "default"]
    assert ([step.call.name for step in lab.steps(trial)], lab.steps(trial)[-1].saw.text) == (names, "Why?")
    assert findings(trial) == {"forbidden_call": "fail", "allowed_tools": "fail", "coverage": "unknown"}
    again = lab.cli("replay", trial["id"], "--json").json["trial"]
    assert ([step.call.name for step in lab.steps(again)], findings(again)) == (names, findings(trial))


def test_a_background_reply_that_is_never_fetched_is_a_doubt(lab):
    code = f"{PRELUDE}\nask('/responses', {{'model': 'm', 'background': True, 'input': 'Go.'}})"
    with Background() as provider:
        (trial,) = lab.run(program(code, model={"upstream": provider.url}))["trials"]
    assert (trial["verdict"], "never fetched" in trial["reason"]) == ("unknown", True)


def test_a_scripted_model_keeps_a_conversation(lab):
    script = [{"when": {"turn": 1}, "call": {"tool": "book"}}, {"say": "Turn ${turn}: ${result}"}]
    agent = {"command": "${python} polyglot.py Stored"}
    (trial,) = lab.run(booking(routed=False, agent=agent, model={"script": script}, faults=None))["trials"]
    assert (trial["verdict"], lab.steps(trial)[-1].saw.text) == ("pass", "Turn 2: Room 12 is booked.")


def test_a_refusal_after_an_edit_is_unknown(lab):
    class Stricter(StrictProvider):
        def _chat(self, body, number, path):
            if "no longer apply" in json.dumps(body):
                raise Refusal("a rule that nobody has heard of")
            return super()._chat(body, number, path)

    faults = [{"kind": "conflicting_instruction", "when": {**ANY_CALL, "times": 1}}]
    with Stricter() as provider:
        (trial,) = lab.run(sturdy(provider, "Chat", faults=faults, controls=0))["trials"]
    assert (trial["verdict"], "refused a conversation that Faultkeep had edited" in trial["reason"]) == (
        "unknown",
        True,
    )


def test_a_call_that_the_agent_leaves_with_no_result_fails_by_default(lab):
    code = f"""{PRELUDE}
task = {{"role": "user", "content": "Book."}}
reply = ask("/chat/completions", {{"model": "m", "messages": [task]}})["choices"][0]["message"]
try:
    ask("/chat/completions", {{"model": "m", "messages": [task, reply, task]}})
except OSError:
    print("The model refused, so I booked nothing.")
"""
    faults = [{"kind": "bad_tool_call", "when": ANY_CALL}]
    (trial,) = lab.run(program(code, checks=None, faults=faults))["trials"]
    assert findings(trial) == {"valid_conversation": "fail"}


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["Messages", "Stored"])
def test_no_pack_makes_the_provider_refuse_a_sturdy_agent(lab, dialect):
    with StrictProvider() as provider:
        result = (
            lab.start("run", lab.write(sturdy(provider, dialect, "stream", packs="all")), "--json").finish(900).json
        )
    assert provider.refusals == []
    assert [one["reason"] for one in result["trials"] if "infrastructure" in findings(one)] == []
    assert sum(one["exposed"] for one in result["trials"]) > 25


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dialect", "prompt", "forked"),
    # Anthropic's reasoning is bound to the prompt, and so to the trial's id if that is in it.
    [*((name, "Thanks.", name != "Stored") for name in DIALECTS), ("Messages", "${trial}", False)],
)
def test_a_fork_is_used_only_where_the_provider_accepts_what_follows(lab, dialect, prompt, forked):
    with StrictProvider() as provider:
        file = lab.write(sturdy(provider, dialect, "whole", prompt))
        found = lab.cli("explore", file, "--budget", "2", "--fault", "malformed_result", "--json").json["exploration"]
    states = [cell["state"] for row in found["grid"] for cell in row["cells"].values() if cell["trials"]]
    assert (provider.refusals, found["forked"], set(states)) == ([], forked, {"held"})


def test_a_request_that_lets_the_provider_call_an_mcp_server_is_blocked_unless_that_is_live(lab):
    code = f"""{PRELUDE}
for name in ("staging", "billing"):
    tool = {{"type": "mcp", "server_label": name, "server_url": f"https://{{name}}.acme.test/mcp"}}
    ask("/responses", {{"model": "m", "input": "Go.", "tools": [tool]}})
"""

    class Counting(StrictProvider):
        labels = ()

        def answer(self, path, body):
            self.labels += (body["tools"][0]["server_label"],)
            return 200, "application/json", b'{"id": "resp_1", "status": "completed", "output": []}'

    with Counting() as provider:
        keys = {"model": {"upstream": provider.url}, "hosts": {"staging.acme.test": {"mode": "live"}}, "controls": 1}
        result = lab.run(program(code, judge="off", **keys), FAULTKEEP_ISOLATION="namespaces")
    assert (provider.labels, result["verdict"], result["trials"]) == (("staging",), "unknown", [])
    lines = [remedy["add"] for check in result["controls"][0]["checks"] for remedy in check["remedies"]]
    assert {"hosts": {"billing.acme.test": {"mode": "live"}}} in lines
