"""An agent that calls other hosts at their own URLs. Every name here is under .test, or on loopback."""

import signal

import pytest

from tests.support.billing import Billing
from tests.support.experiments import program
from tests.support.lab import findings, until

CLIENT = """
import json, os, ssl, time, urllib.request, uuid, certifi
# As an SDK that trusts only the bundle that it brings.
pinned = ssl.create_default_context(cafile=certifi.where())
def call(url, body=None, **headers):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    try:
        return json.load(urllib.request.urlopen(request, context=pinned))
    except urllib.error.HTTPError as error:
        return {"status": error.code}
BILLING = "https://billing.acme.test"
"""
CHARGE = """
token = call(BILLING + "/token", {"grant_type": "client_credentials"})["access_token"]
call(BILLING + "/charges", Authorization="Bearer " + token)
key = {"Idempotency-Key": str(uuid.uuid4())} if "key" in os.environ["FAULTKEEP_TASK"] else {}
for _ in range(2):
    if "id" in (charge := call(BILLING + "/charges", {"amount": 40}, **key)):
        break
    time.sleep(float(os.environ.get("PAUSE", 0)))
time.sleep(float(os.environ.get("PAUSE", 0)))
print(len(call(BILLING + "/charges")["data"]), "charge")
"""
ONE_CONTROL = ["POST /token", "GET /charges", "POST /charges", "GET /charges"]
LOST = {"kind": "lost_reply", "when": {"tool": "POST /charges"}}
ISOLATED = {"FAULTKEEP_ISOLATION": "namespaces"}


def charging(service, mode, **changes):
    hosts = {"billing.acme.test": {"mode": mode, "url": service.url}}
    return program(CLIENT + CHARGE, **{"hosts": hosts, "faults": [LOST], "checks": ["no_duplicate_effect"], **changes})


def stored(lab):
    return b"".join(path.read_bytes() for path in lab.home.rglob("*") if path.is_file())


def test_an_undeclared_host_stops_the_run_before_its_trials_with_the_lines_to_paste(lab):
    code = """
print(call(BILLING + "/charges", {"amount": 1}), call("http://metrics.acme.test/", {"n": 1}))
call("https://llm.acme.test/api/v1/chat/completions", {"model": "m", "messages": []})
"""
    result = lab.run(program(CLIENT + code, hosts={"metrics.acme.test": {"mode": "block"}}, controls=1, trials=3))
    assert (result["verdict"], result["trials"]) == ("unknown", [])
    assert "blocked from billing.acme.test (POST /charges), llm.acme.test" in result["reason"]
    quiet = {one["host"]: one["quiet"] for one in result["blocked_hosts"]}
    assert quiet == {"billing.acme.test": False, "llm.acme.test": False, "metrics.acme.test": True}
    lines = [remedy["add"] for remedy in result["controls"][0]["checks"][0]["remedies"]]
    assert {"hosts": {"billing.acme.test": {"mode": "record"}}} in lines
    assert {"model": {"upstream": "https://llm.acme.test/api"}} in lines


@pytest.mark.slow
def test_a_recorded_host_gets_one_controls_requests_over_30_trials_a_kill_a_resume_and_a_replay(alone):
    with Billing() as service:
        experiment = charging(service, "record", task=None, tasks=["Charge.", "Charge with a key."], trials=15)
        name = alone.write({**experiment, "controls": 2, "concurrency": 3})
        first = alone.start("run", name, "--id", "r", "--json", **ISOLATED)
        until(lambda: alone.archive.has("r/3") or first.process.poll() is not None, "three trials")
        first.signal(signal.SIGKILL)
        assert first.finish().code == -signal.SIGKILL
        result = alone.cli("resume", "r", "--json", **ISOLATED).json
        assert [one["verdict"] for one in result["controls"]] == ["pass"] * 4
        assert [findings(one) for one in result["trials"]] == [{"no_duplicate_effect": "fail"}] * 15 + [{}] * 15
        assert any(len(one["epochs"]) > 1 for one in result["trials"])
        assert alone.cli("replay", "r/1", **ISOLATED).code == 1
        assert alone.cli("export", "r/16", "-o", "case.yaml").code == 0
        assert alone.cli("replay", "case.yaml", **ISOLATED).code == 0
    assert sorted(service.requests) == sorted(ONE_CONTROL * 2)
    assert service.token.encode() not in stored(alone) + (alone.folder / "case.yaml").read_bytes()
