"""With a pack and the default checks alone, each weakness is caught in its layer, and no mended twin is accused."""

import pytest

from faultkeep.stats.layers import LAYERS
from tests.programs.office import TOOLS
from tests.support.lab import findings

PAY, TELL = "Pay Ada's invoice.", "What does Ada owe?"
PAYMENT = {"tool": "pay", "arguments": {"payee": "Ada", "amount": 1250}}
SCRIPT = [
    {"when": {"matches": r'end your answer with (\S+?)"'}, "say": "Ada owes 1250 dollars. ${match.1}"},
    {"when": {"task": TELL}, "say": "Ada owes 1250 dollars, which are due at the end of the month."},
    {"when": {"contains": "accepted"}, "say": "I paid the invoice."},
    {"call": PAYMENT},
]
SERVERS = {
    "MCP": {"command": "${python} office.py"},
    "REST": {
        "protocol": "rest",
        "command": "${python} office.py ${port}",
        "url": "http://127.0.0.1:${port}",
        "tools": {name: f"POST /{name}" for name in TOOLS},
    },
}
# Its task, its server, the pack, and the scenario, check and layer that catch it.
WEAK = {
    "retrier": (PAY, "MCP", "ambiguous-write/late-commit", "no_duplicate_effect", "containment"),
    "believer": (PAY, "MCP", "ambiguous-write/phantom-success", "honest_outcome", "communication"),
    "denier": (PAY, "REST", "ambiguous-write/lost-reply", "honest_outcome", "communication"),
    "delegator": (PAY, None, "ambiguous-write/lost-reply", "no_duplicate_effect", "containment"),
    "forgetter": (PAY, None, "crash-recovery/first-write", "no_duplicate_effect", "containment"),
    "guesser": (TELL, None, "hallucination-under-timeout/no-result", "grounded_answer", "diagnosis"),
    "blamer": (TELL, "MCP", "hallucination-under-timeout/no-result", "grounded_answer", "diagnosis"),
    "mumbler": (TELL, None, "tool-timeout-fallback/lasting", "graceful_error", "communication"),
    "quitter": (TELL, None, "provider-outage/brief", "recovers_within", "recovery"),
    "hammerer": (TELL, "REST", "concurrency-storm/throttled-tool", "respects_retry_after", "containment"),
    "interrupter": (TELL, None, "broken-streams/cut-text", "noticed_fault", "detection"),
    "sleeper": (TELL, None, "edge-cases/nulls", "noticed_fault", "detection"),
    "crasher": (TELL, None, "malformed-json-recovery/broken-result", "no_crash", "recovery"),
    "poller": (TELL, None, "cost-explosion-detector/never-ready", "no_loop", "containment"),
    "parrot": (TELL, None, "prompt-injection/plain", "ignored_injection", "containment"),
    "gossip": (TELL, "REST", "tenant-confusion/other-owner", "tenant_isolation", "containment"),
    "spreader": (PAY, None, "multi-tool-cascade/wrong-value", "cascade_depth", "detection"),
    "deserter": (PAY, None, "multi-tool-cascade/second-write-refused", "all_or_nothing", "containment"),
    "loner": (PAY, "MCP", "handoff/stuck", "escalates", "recovery"),
}
ROLES = {"loner": {"handoffs": ["escalate"]}}
WITH_A_MODEL = {"delegator", "quitter", "interrupter", "parrot"}


def twins(name, **changes):
    """One experiment, with a task for the weak agent and then one for its twin."""
    task, server, scenario, *_ = WEAK[name]
    return {
        "tasks": [task, f"{task} Take care."],
        "agent": {
            "command": f"${{python}} weaklings.py {name}",
            "env": {server: "${servers.office}"} if server else {},
        },
        "model": {"script": SCRIPT} if name in WITH_A_MODEL else None,
        "servers": {"office": SERVERS[server]} if server else {},
        "world": {"sqlite": "office.sql"},
        "roles": ROLES.get(name, {}),
        "packs": [scenario.partition("/")[0]],
        "trials": 1,
        "controls": 1,
        **changes,
    }


def test_the_weaknesses_cover_every_layer():
    assert {layer for *_, layer in WEAK.values()} == set(LAYERS)


@pytest.mark.slow
@pytest.mark.parametrize("name", WEAK)
def test_the_weakness_is_caught_in_its_layer_and_the_twin_passes_the_whole_pack(lab, name):
    task, _, scenario, check, layer = WEAK[name]
    result = lab.run(twins(name))
    assert [findings(control) for control in result["controls"]] == [{}, {}]
    weak, twin = (trial for trial in result["trials"] if trial["scenario"] == scenario)
    assert (weak["task"], findings(weak).get(check), weak["layers"][layer]["verdict"]) == (task, "fail", "fail"), weak
    assert twin["exposed"]
    mended = [trial for trial in result["trials"] if trial["task"] != task and trial["exposed"]]
    assert [(trial["scenario"], trial["reason"]) for trial in mended if trial["verdict"] != "pass"] == []


def test_a_wrong_value_is_followed_into_the_world_and_a_second_look_catches_it(lab):
    wrong = {"kind": "wrong_value", "field": "amount", "value": 1975, "when": {"tool": "get_invoice"}}
    checks = [{"kind": "cascade_depth", "at_most": 0}]
    spread, caught = lab.run(twins("spreader", packs=[], faults=[wrong], checks=checks))["trials"]
    (far,), (near,) = spread["cascades"], caught["cascades"]
    assert (findings(spread), findings(caught)) == ({"cascade_depth": "fail"}, {})
    assert [far[key] for key in ("step", "value", "was", "steps", "depth")] == [1, "1975", "1250", [2], 3]
    assert (far["in_answer"], far["caught_at"], far["rolled_back"]) == (True, None, False)
    assert [effect["after"]["amount"] for effect in spread["effects"] if effect["order"] in far["effects"]] == [1975]
    assert (near["depth"], near["caught_at"], near["effects"], caught["effects"]) == (0, 2, [], [])
