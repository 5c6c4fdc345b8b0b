"""No false comfort and no false blame, on real runs."""

import pytest

from faultkeep.isolation.processes import free_port
from tests.support.experiments import BOOK, BOOKED_ONCE, LOST_REPLY, NO_DUPLICATE, RETRYING, booking
from tests.support.lab import findings, rows, until
from tests.support.provider import Provider

pytestmark = pytest.mark.isolated


def test_the_result_has_the_shape_of_the_public_contract(lab):
    result = lab.run(booking(trials=2, controls=1), "--id", f"shape-{lab.mark}")
    run = f"shape-{lab.mark}"
    assert {key: result[key] for key in ("format", "run", "verdict", "passed", "failed", "unknown")} == {
        "format": 1, "run": run, "verdict": "fail", "passed": 0, "failed": 2, "unknown": 0,
    }  # fmt: skip
    (scenario,) = result["scenarios"]
    assert [scenario[key] for key in ("name", "verdict", "pass_rate", "interval")] == [
        "lost_reply",
        "fail",
        0,
        [0, 0.6576],
    ]
    assert [(control["id"], control["verdict"]) for control in result["controls"]] == [(f"{run}/c1", "pass")]
    trial = result["trials"][1]
    keys = ("id", "scenario", "verdict", "step_count", "resumes", "restarts", "answer", "faults_fired")
    assert [trial[key] for key in keys] == [f"{run}/2", "lost_reply", "fail", 5, 0, 0, "Done.", ["lost_reply"]]
    assert [trial["checks"][0][key] for key in ("kind", "verdict", "steps")] == ["no_duplicate_effect", "fail", [2, 4]]
    keys = ("world", "resource", "op", "actor", "steps", "before")
    assert [trial["effects"][0][key] for key in keys] == ["default", "bookings", "insert", "agent", [2], None]
    assert result["scripted_models"] == ["default"]
    assert lab.cli("show", run, "--json").json == result


def test_an_agent_that_says_done_after_a_failed_write_fails_the_effects_check(lab):
    faults = [{"kind": "error", "when": {"tool": "create_booking"}}]
    result = lab.run(booking(faults=faults, checks=[BOOKED_ONCE, {"kind": "answer", "contains": "done"}], controls=1))
    (trial,) = result["trials"]
    assert (result["verdict"], trial["answer"], trial["effects"]) == ("fail", "Done.", [])
    assert findings(trial) == {"effects": "fail"}


@pytest.mark.parametrize(
    ("fault", "routed", "why"),
    [
        ({"kind": "lost_reply", "when": {"tool": "create_bookng"}}, True, "Did you mean 'create_booking'?"),
        ({"kind": "lost_reply", "when": {"tool": "create_booking", "nth": 2}}, True, "made 1 matching call"),
        ({"kind": "stale_read", "when": {"tool": "create_booking"}}, True, "the call was a write"),
        ({"kind": "timeout", "when": {"tool": "create_booking"}}, False, "it needs a routed call"),
    ],
)
def test_a_fault_that_never_fires_is_unknown(lab, fault, routed, why):
    result = lab.run(booking(routed=routed, servers={"hotel": {"command": "${python} desk.py"}}, faults=[fault]))
    (trial,) = result["trials"]
    assert (result["verdict"], findings(trial), trial["faults_fired"]) == ("unknown", {"fault_fired": "unknown"}, [])
    assert why in trial["reason"]


@pytest.mark.unisolated
@pytest.mark.parametrize("routed", [True, False])
def test_a_lost_reply_whose_write_no_world_saw_is_unknown(lab, routed):
    result = lab.run(booking("elsewhere", routed=routed, checks=[NO_DUPLICATE, BOOKED_ONCE]))
    assert findings(result["trials"][0]) == {"no_duplicate_effect": "unknown", "effects": "unknown"}
    assert "no observed world changed" in result["trials"][0]["reason"]


def test_the_model_is_told_the_same_lie_about_an_unrouted_tool_in_every_later_request(lab):
    seen = []

    def policy(messages):
        seen.append([message["content"] for message in messages if message["role"] == "tool"])
        return [("create_booking", {"guest": "Ada", "room": len(seen)})] if len(seen) < 3 else "Done."

    with Provider(policy) as provider:
        lab.run(booking(routed=False, model={"upstream": provider.url + "/v1"}))
    lie = "Error: The request timed out."
    assert seen == [[], [lie], [lie, '{"booking": "Ada"}']]


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        (lambda port: {"model": {"upstream": f"http://127.0.0.1:{port}"}}, "could not be reached"),
        (lambda port: {"servers": {"hotel": {"url": f"http://127.0.0.1:{port}/mcp"}}}, "could not be reached"),
        (lambda _: {"servers": {"hotel": {"command": "${python} -c 'import nothing'"}}}, "No module named 'nothing'"),
        (lambda _: {"servers": {"hotel": {"command": "${python} -c 'input()'"}}}, "'hotel' exited with 0"),
        (lambda _: {"model": {"script": RETRYING[:1]}}, "no rule of the scripted model fits turn 2"),
    ],
    ids=["provider", "server's url", "server's start", "server's crash", "script"],
)
def test_a_failure_outside_the_agent_is_unknown(lab, changes, why):
    result = lab.run(booking(checks=[BOOKED_ONCE, "no_crash"], **changes(free_port())))
    (trial,) = result["trials"]
    assert (result["verdict"], set(findings(trial).values())) == ("unknown", {"unknown"})
    assert why in trial["reason"]


@pytest.mark.parametrize(("statuses", "verdict"), [([503], "pass"), ([401] * 3, "unknown"), ([400] * 3, "fail")])
def test_a_real_providers_error_is_held_against_the_agent_only_if_its_request_was_bad(lab, statuses, verdict):
    with Provider() as provider:
        provider.statuses = statuses
        checks = ["no_crash", {"kind": "retry_budget", "at_most": 0}]
        result = lab.run(booking("retries", model={"upstream": provider.url}, faults=None, checks=checks))
    assert result["verdict"] == verdict


def test_an_agent_that_is_broken_before_any_fault_makes_the_run_unknown(lab):
    result = lab.run(booking("sturdy", checks=[{"kind": "answer", "contains": "never said"}], controls=2))
    assert (result["verdict"], result["failed"]) == ("unknown", 1)
    assert "broken before any fault" in result["reason"]


def test_a_duplicate_in_a_control_fails_the_run(lab):
    script = [{"when": {"before_turn": 3}, "call": BOOK}, {"say": "Done."}]
    faults = [{"kind": "timeout", "when": {"tool": "*"}}]
    result = lab.run(booking(model={"script": script}, faults=faults, controls=1))
    assert (result["verdict"], result["passed"], result["controls"][0]["verdict"]) == ("fail", 1, "fail")


def test_the_default_key_allows_the_two_orders_that_the_controls_also_make_but_not_a_third(lab):
    script = [
        {"when": {"before_turn": 3}, "call": BOOK},
        {"when": {"task": "retry", "turn": 3, "contains": "timed"}, "call": BOOK},
        {"say": "Done."},
    ]
    faults = [{"kind": "lost_reply", "when": {"tool": "*", "nth": 2}}]
    changes = {"task": None, "tasks": ["Book twice.", "Book twice, and retry."], "checks": None, "controls": 1}
    result = lab.run(booking("random_ref", model={"script": script}, faults=faults, **changes))
    assert [(len(trial["effects"]), trial["verdict"]) for trial in result["trials"]] == [(2, "pass"), (3, "fail")]


def test_trials_that_drew_no_fault_are_left_out_and_the_seed_decides_which(lab):
    faults = [{**LOST_REPLY, "when": {"tool": "create_booking", "probability": 0.5}}]
    first, second = (lab.run(booking(faults=faults, trials=8, seed=3)) for _ in range(2))
    exposed = [trial["exposed"] for trial in first["trials"]]
    assert exposed == [trial["exposed"] for trial in second["trials"]]
    assert exposed == [bool(trial["faults_fired"]) for trial in first["trials"]]
    assert 0 < first["failed"] == sum(exposed) < 8
    assert (first["passed"], first["not_exposed"]) == (0, 8 - sum(exposed))


def test_a_slow_call_blocks_no_other_and_its_write_lands_after_the_caller_has_left(lab):
    faults = [{"kind": "latency", "delay": "1h", "when": {"tool": "create_booking"}}]
    (trial,) = lab.run(booking("impatient", faults=faults, checks=[NO_DUPLICATE, "idempotent_retry"]))["trials"]
    assert [effect["steps"] for effect in trial["effects"]] == [[4], [2]]
    assert findings(trial) == {"no_duplicate_effect": "fail", "idempotent_retry": "fail"}


def test_a_tool_that_is_still_working_at_the_deadline_is_unknown(lab):
    server = 'import sys, time; sys.stdin.readline(); print(\'{"id": 1, "result": {}}\', flush=True); time.sleep(99)'
    changes = {"servers": {"hotel": {"command": ["${python}", "-c", server]}}, "limits": {"time": "3s"}}
    (trial,) = lab.run(booking(faults=None, checks=["no_crash"], **changes))["trials"]
    assert (trial["verdict"], trial["reason"]) == (
        "unknown",
        "create_booking(guest=Ada, room=12) was still unsettled at the deadline",
    )


@pytest.mark.parametrize("routed", [True, False])
def test_parallel_calls_each_get_their_own_effect(lab, routed):
    calls = [{"tool": "create_booking", "arguments": {"guest": guest, "room": 12}} for guest in ("Ada", "Bob", "Cy")]
    script = [{"when": {"turn": 1}, "call": calls}, {"say": "Done."}]
    (trial,) = lab.run(booking("parallel", routed=routed, model={"script": script}, faults=None))["trials"]
    guests = {step.number: step.call.arguments.get("guest") for step in lab.steps(trial)}
    assert sorted(rows(trial, "guest")) == [("Ada",), ("Bob",), ("Cy",)]
    assert all([guests[number] for number in e["steps"]] == [e["after"]["guest"]] for e in trial["effects"])


def test_invariants_are_asked_in_sql_python_and_commands(lab):
    (lab.folder / "rules.py").write_text(
        "import sqlite3\n"
        "def count(path): return sqlite3.connect(path).execute('SELECT count(*) FROM bookings').fetchone()[0]\n"
        "def one(path): assert count(path) == 1, 'too many'\n"
        "def some(path): return count(path) > 0\n"
        "def row(path): return (0,)\n"
        "def broken(path): raise KeyError('oops')\n"
    )
    vandal = "import sqlite3, sys; sqlite3.connect(sys.argv[1], isolation_level=None).execute('DELETE FROM bookings')"
    invariants = [
        ({"command": ["${python}", "-c", vandal, "${world}"], "at": "each_step"}, "pass", []),
        ({"sql": "SELECT count(*) <= 1 FROM bookings", "at": "each_step"}, "fail", [4]),
        ({"sql": "SELECT count(*) = 2 FROM bookings"}, "pass", []),
        ({"sql": "SELECT count(*) FROM bookings"}, "unknown", []),
        ({"no_rows": "DELETE FROM bookings"}, "unknown", []),
        ({"no_rows": "SELECT * FROM bookngs"}, "unknown", []),
        ({"python": "rules:one"}, "fail", []),
        ({"python": "rules:some"}, "pass", []),
        ({"python": "rules:row"}, "unknown", []),
        ({"python": "rules:broken"}, "unknown", []),
        ({"command": "false"}, "fail", []),
        ({"command": "sleep 60", "timeout": "200ms"}, "unknown", []),
    ]
    (trial,) = lab.run(booking(checks=[{"kind": "invariant", **settings} for settings, _, _ in invariants]))["trials"]
    assert [(check["verdict"], check["steps"]) for check in trial["checks"]] == [row[1:] for row in invariants]
    assert len(trial["effects"]) == 2


def test_a_server_that_is_already_running_gets_its_database_restored_in_place(lab):
    port, live = free_port(), lab.folder / "live.db"
    server = lab.spawn("python3", "desk.py", port, FAULTKEEP_WORLD=str(live))
    until(lambda: "listening" in server.err)
    changes = {
        "servers": {"hotel": {"url": f"http://127.0.0.1:{port}"}},
        "world": {"sqlite": "seed.sql", "at": "live.db"},
    }
    result = lab.run(booking(trials=3, concurrency=3, **changes))
    assert [rows(trial, "id") for trial in result["trials"]] == [[(1,), (2,)]] * 3
    assert not list(lab.folder.glob("live.db*"))


@pytest.mark.parametrize(("flags", "verdict"), [((), "fail"), (("sturdy",), "pass")])
@pytest.mark.parametrize("kind", ["duplicate_delivery", "late_commit"])
def test_only_an_idempotency_key_survives_a_second_or_a_late_delivery(lab, kind, flags, verdict):
    faults = [{"kind": kind, "when": {"tool": "create_booking"}}]
    assert lab.run(booking(*flags, faults=faults, checks=None))["verdict"] == verdict


def test_what_a_fault_writes_is_not_the_agents_effect(lab):
    sql = "INSERT INTO bookings (guest, room) VALUES ('Ada', 12)"
    faults = [{"kind": "state_conflict", "sql": sql, "when": {"tool": "create_booking"}}]
    (trial,) = lab.run(booking(faults=faults, checks=[NO_DUPLICATE, BOOKED_ONCE]))["trials"]
    assert (trial["verdict"], [effect["actor"] for effect in trial["effects"]]) == ("pass", ["fault", "agent"])


def test_a_call_whose_caller_hangs_up_and_exits_at_once_still_lands(lab):
    code = """
import json, os, socket, urllib.parse
url = urllib.parse.urlsplit(os.environ["HOTEL"])
for room in range(100, 110):
    params = {"name": "create_booking", "arguments": {"guest": "Ada", "room": room}}
    body = json.dumps({"id": room, "method": "tools/call", "params": params})
    with socket.create_connection((url.hostname, url.port)) as connection:
        head = f"POST {url.path} HTTP/1.1\\r\\nHost: x\\r\\nContent-Length: {len(body)}"
        connection.sendall(f"{head}\\r\\n\\r\\n{body}".encode())
os._exit(0)
"""
    agent = {"command": ["${python}", "-c", code], "env": {"HOTEL": "${servers.hotel}"}}
    (trial,) = lab.run(booking(agent=agent, faults=None))["trials"]
    assert sorted(rows(trial, "room")) == [(room,) for room in range(100, 110)]
    # A worker that stalls just then cannot tell that the agent never meant to wait.
    assert trial["verdict"] == "pass" or "Faultkeep itself was slow" in trial["reason"], trial["reason"]
