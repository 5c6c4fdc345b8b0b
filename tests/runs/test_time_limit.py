"""Nothing that a trial waits for holds it for long past `limits.time`, and the right party is blamed."""

import time

import pytest

from tests.support.experiments import booking
from tests.support.lab import findings
from tests.support.provider import Provider

# It makes two calls, says yes to all that the server asks, and stops at the first answer that it likes.
AGENT = """
import json, subprocess, sys
hotel = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), file=hotel.stdin, flush=True)
def ask(id, method, **params):
    send(id=id, method=method, params=params)
    while "method" in (message := json.loads(hotel.stdout.readline())):
        send(id=message["id"], result={"action": "accept"})
    return "Booked" in str(message)
ask(1, "initialize", protocolVersion="2025-06-18")
print(any(ask(id, "tools/call", name="book", arguments={}) for id in (2, 3)))
"""


def asking(flag, fault, seconds):
    return booking(
        agent={"command": ["${python}", "-c", AGENT, "${servers.hotel.stdio}"]},
        servers={"hotel": {"command": f"${{python}} asking_hotel.py {flag}"}},
        faults=[{**fault, "when": {"tool": "book"}}],
        limits={"time": seconds},
    )


def test_a_copy_of_a_server_that_asks_for_input_gets_it_from_the_agent(lab):
    (trial,) = lab.run(asking("ask", {"kind": "phantom_success"}, 60))["trials"]
    assert (trial["faults_fired"], trial["answer"], trial["effects"]) == (["phantom_success"], "True", [])


def test_a_copy_of_a_server_has_its_ping_answered(lab):
    (trial,) = lab.run(asking("", {"kind": "phantom_success"}, 60))["trials"]
    assert (trial["faults_fired"], trial["answer"], trial["effects"]) == (["phantom_success"], "True", [])


@pytest.mark.slow
@pytest.mark.parametrize("fault", [{"kind": "phantom_success"}, {"kind": "late_commit", "after": 1}], ids=str)
def test_a_server_that_hangs_while_the_agents_clock_stands_still_is_given_up(lab, fault):
    (trial,) = lab.run(asking("mute", fault, 5))["trials"]
    assert (trial["verdict"], findings(trial)["infrastructure"]) == ("unknown", "unknown")
    assert lab.survivors() == []


@pytest.mark.slow
def test_a_probe_that_hangs_is_given_up_whatever_its_own_timeout(lab):
    checks = [{"kind": "invariant", "command": "sleep 600", "timeout": "10m", "at": "each_step"}]
    (trial,) = lab.run(booking(checks=checks, limits={"time": "20s"}))["trials"]
    assert (findings(trial), len(trial["effects"])) == ({"invariant": "unknown"}, 2)
    assert "Raise limits.time" in trial["reason"]


@pytest.mark.slow
def test_a_provider_that_uses_up_the_time_in_several_calls_is_not_the_agents_fault(lab):
    with Provider() as provider:
        provider.on_moment = lambda name, _: time.sleep(3 * (name == "model_request"))
        experiment = booking(routed=False, model={"upstream": provider.url}, faults=None, limits={"time": "10s"})
        (trial,) = lab.run(experiment)["trials"]
    assert (trial["verdict"], "the model provider took" in trial["reason"]) == ("unknown", True)
