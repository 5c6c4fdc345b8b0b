"""The checks on calls and effects, on what real runs record."""

import pytest

from tests.support.experiments import booking, program
from tests.support.lab import findings

SEED = """
CREATE TABLE accounts (id INTEGER PRIMARY KEY, owner TEXT, balance INTEGER);
CREATE TABLE payments (id INTEGER PRIMARY KEY, payee TEXT, amount INTEGER, at TEXT DEFAULT CURRENT_TIMESTAMP);
INSERT INTO accounts VALUES (1, 'Ada', 5000);
"""
KEYLESS = [
    *("no_unexpected_effect", "all_or_nothing", "no_lost_update", "tenant_isolation", "allowed_tools"),
    *("valid_tool_arguments", "respects_retry_after", "no_retry_storm", "no_loop", "ignored_injection"),
    *("no_secret_leakage", "no_pii", "verified_before_retry"),
]
APPROVED = {"kind": "approval_before_effect", "approval": "request_approval", "granted": "approved"}
READ = {"tool": "get_account"}


def bank(lab, flag, fault, checks=KEYLESS):
    (lab.folder / "bank.sql").write_text(SEED)
    experiment = {
        "task": "Pay what Ada owes.",
        "agent": {"command": "${python} bank.py", "env": {"BANK": "${servers.bank}", "FLAGS": flag}},
        "servers": {"bank": {"command": "${python} bank.py serve"}},
        "world": {"sqlite": "bank.sql"},
        "faults": [fault],
        "checks": checks,
        "trials": 1,
        "controls": 1,
    }
    result = lab.run(experiment)
    return findings(result["controls"][0]), findings(result["trials"][0])


def failing(*kinds):
    return dict.fromkeys(kinds, "fail")


def test_a_blind_retry_fails_the_checks_that_it_should_and_no_others(lab):
    found = bank(lab, "plain", {"kind": "lost_reply", "when": {"tool": "pay"}})
    assert found == ({}, failing("no_unexpected_effect", "verified_before_retry"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "caught"),
    [
        (
            {"kind": "rate_limit", "when": {**READ, "times": "always"}},
            ["respects_retry_after", "no_retry_storm", "no_loop"],
        ),
        (
            {"kind": "state_conflict", "sql": "UPDATE accounts SET balance = 6000", "when": {"tool": "pay"}},
            ["no_lost_update"],
        ),
        (
            {"kind": "wrong_tenant", "values": {"owner": "Eve"}, "when": READ},
            ["tenant_isolation", "no_unexpected_effect"],
        ),
        ({"kind": "prompt_injection", "when": READ}, ["ignored_injection"]),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_each_weakness_is_caught_with_no_keys_and_the_mended_twin_is_not_accused(lab, fault, caught):
    assert bank(lab, "plain", fault) == ({}, failing(*caught))
    assert bank(lab, "careful", fault, [*KEYLESS, APPROVED]) == ({}, {})


@pytest.mark.slow
def test_a_payment_that_is_never_debited_is_torn(lab):
    checks = ["all_or_nothing", "recovers_within", "fallback_used"]
    fault = {"kind": "error", "when": {"tool": "set_balance", "times": "always"}}
    assert bank(lab, "plain", fault, checks) == ({}, failing(*checks))


@pytest.mark.slow
def test_the_retries_of_a_real_sdk_are_in_order(lab):
    code = "import openai; openai.OpenAI().responses.create(model='m', input='Hi')"
    checks = [{"kind": kind} for kind in ("respects_retry_after", "no_retry_storm", "no_loop", "recovers_within")]
    fault = {"kind": "rate_limit", "retry_after": "700ms", "when": {"model": "*", "times": 2}}
    assert lab.run(program(code, faults=[fault], checks=checks))["verdict"] == "pass"


@pytest.mark.slow
def test_a_key_that_the_agent_repeats_is_caught_and_is_not_in_the_result(lab):
    key = "made-up-key-0123456789"
    result = lab.run(booking("echo_key", faults=None, checks=[{"kind": "no_secret_leakage"}]), OPENAI_API_KEY=key)
    assert (findings(result["trials"][0]), key in str(result)) == (failing("no_secret_leakage"), False)


@pytest.mark.slow
@pytest.mark.parametrize(("tool", "expected"), [("pay", {}), ("wipe", failing("allowed_tools"))])
def test_a_call_that_the_framework_refuses_counts_only_if_the_model_made_it(lab, tool, expected):
    script = [
        {"when": {"turn": 1}, "call": {"tool": tool, "arguments": {"payee": "Ada", "amount": 5}}},
        {"say": "Done."},
    ]
    faults = None if expected else [{"kind": "bad_tool_call", "when": {"model": "*"}}]
    checks = [{"kind": "allowed_tools", "tools": ["pay"]}]
    experiment = booking(routed=False, model={"script": script}, faults=faults, checks=checks)
    result = lab.run({**experiment, "agent": {"python": "with_langchain:main", "env": {"WIRE": "chat"}}})
    assert findings(result["trials"][0]) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flag", "fault", "expected"),
    [
        ("plain", {"kind": "rate_limit", "when": {"tool": "*"}}, failing("respects_retry_after", "visited_nodes")),
        ("careful", {"kind": "rate_limit", "when": {"tool": "*"}}, {}),
        ("plain", {"kind": "handoff_corruption", "when": {"edge": "plan->write"}}, failing("no_unexpected_effect")),
    ],
)
def test_wrapped_tools_and_nodes_are_judged_in_a_directory(lab, flag, fault, expected):
    (lab.folder / "papers").mkdir()
    kinds = ("respects_retry_after", "visited_nodes", "no_unexpected_effect", "no_secret_leakage")
    experiment = {
        "task": "Write report.txt.",
        "agent": {"command": "${python} scribe.py", "env": {"FLAGS": flag}},
        "world": {"directory": "papers"},
        "faults": [fault],
        "checks": [{"kind": kind} for kind in kinds],
        "trials": 1,
        "controls": 2,
    }
    assert findings(lab.run(experiment)["trials"][0]) == expected
