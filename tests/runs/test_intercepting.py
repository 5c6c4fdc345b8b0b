"""An agent whose URLs are fixed in its code."""

import pytest

from tests.support.experiments import BOOKED_ONCE, LOST_REPLY, NO_DUPLICATE, program, rest_hotel
from tests.support.lab import findings
from tests.support.provider import Provider

pytestmark = pytest.mark.isolated

POST = """
import json, urllib.request
def post(url, **body):
    try:
        request = urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"})
        return urllib.request.urlopen(request).status
    except OSError as error:
        return getattr(error, "code", "refused")
def ask(host):
    return post(f"https://{host}/v1/chat/completions", model="m", messages=[{"role": "user", "content": "Hi."}])
"""
FAILS_ONCE = [{"kind": "error", "status": 503, "when": {"model": "*"}}]


@pytest.mark.slow
def test_requests_to_an_upstreams_host_are_its_models_steps(lab):
    with Provider(lambda _: "Hello.") as provider:
        model = {"upstream": provider.url.replace("127.0.0.1", "localhost") + "/v1"}
        code = POST + "print(ask('localhost'), ask('localhost'))"
        (trial,) = lab.run(program(code, model=model, intercept=["localhost"], faults=FAILS_ONCE))["trials"]
    assert (trial["verdict"], trial["answer"], len(provider.requests)) == ("pass", "503 200", 1)


@pytest.mark.slow
def test_requests_to_a_servers_host_are_its_tools_steps(lab):
    servers = rest_hotel(url="http://localhost:${port}/api", tools={"create_booking": "POST /bookings"})
    code = POST + "print([post('https://localhost/api/bookings', guest='Ada', room=12) for _ in range(2)])"
    changes = {"servers": servers, "faults": [LOST_REPLY], "checks": [NO_DUPLICATE, BOOKED_ONCE]}
    (trial,) = lab.run(program(code, intercept=["localhost"], **changes))["trials"]
    assert findings(trial) == {"no_duplicate_effect": "fail", "effects": "fail"}, trial["checks"]


def test_a_script_stands_for_the_host_and_any_other_host_is_refused(lab):
    code = POST + "print(ask('api.example.test'), ask('api.example.test'), ask('other.example.test'))"
    changes = {"model": {"script": [{"say": "Hello."}]}, "faults": FAILS_ONCE}
    (trial,) = lab.run(program(code, intercept=["api.example.test"], **changes))["trials"]
    assert (trial["verdict"], trial["answer"], trial["step_count"]) == ("unknown", "503 200 403", 2)
    assert "blocked from other.example.test" in trial["checks"][0]["reason"]


@pytest.mark.slow
def test_a_host_that_nothing_stands_for_is_refused_at_load(lab):
    experiment = program("", model={"upstream": "http://127.0.0.1:9"}, intercept=["api.example.test"])
    done = lab.cli("validate", lab.write(experiment))
    assert done.code == 2
    assert "no server's url has the host api.example.test" in done.err
