"""An agent that calls other hosts at their own URLs. Every name here is under .test, or on loopback."""

import asyncio
import os
import signal
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
from temporalio.client import Client
from temporalio.service import RPCError

from faultkeep.gateway.client import listening
from faultkeep.isolation.processes import free_port
from tests.support.billing import Billing
from tests.support.experiments import program
from tests.support.lab import findings, rows, until
from tests.support.provider import Provider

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


async def steps_recorded(lab, trial):
    client = await Client.connect(lab.env["TEMPORAL_ADDRESS"])
    with suppress(RPCError):
        history = await client.get_workflow_handle(trial).fetch_history()
        # The first is `restore`.
        return sum(event.HasField("activity_task_completed_event_attributes") for event in history.events) - 1
    return 0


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
        assert alone.cli("replay", "r/1", **ISOLATED).code == 1
        assert alone.cli("export", "r/16", "-o", "case.yaml").code == 0
        assert alone.cli("replay", "case.yaml", **ISOLATED).code == 0
    assert sorted(service.requests) == sorted(ONE_CONTROL * 2)
    assert service.token.encode() not in stored(alone) + (alone.folder / "case.yaml").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["record", "live"])
def test_a_trial_that_is_killed_after_its_write_resumes_and_does_not_write_again(lab, mode):
    """The recording control, or a live trial, is killed. Its agent then draws another idempotency key."""
    with Billing() as service:
        experiment = charging(service, mode, task="Charge with a key.", controls=int(mode == "record"), faults=None)
        experiment["agent"]["env"] = {"PAUSE": "${env.PAUSE}"}
        first = lab.start("run", lab.write(experiment), "--id", lab.mark, "--json", PAUSE="600")
        label = "c1" if mode == "record" else "1"
        until(lambda: asyncio.run(steps_recorded(lab, f"{lab.mark}/{label}")) == 3, "the charge")
        first.signal(signal.SIGKILL)
        first.finish()
        result = lab.cli("resume", lab.mark, "--json", PAUSE="0").json
        killed = [*result["controls"], *result["trials"]][0]
        assert (result["verdict"], killed["resumes"], killed["answer"]) == ("pass", 1, "1 charge"), result["reason"]
        assert lab.cli("replay", f"{lab.mark}/1", PAUSE="0").code == 0
    assert service.requests == ONE_CONTROL


@pytest.mark.slow
def test_explore_finds_the_double_charge_and_shrink_keeps_to_the_same_record(lab):
    with Billing() as service:
        experiment = charging(service, "record", faults=None, controls=1, model=None, world=None)
        result = lab.cli("explore", lab.write(experiment), "--fault", "lost_reply", "--json").json
        failed = next(one for one in result["trials"] if one["verdict"] == "fail")
        assert (result["verdict"], [one["resource"] for one in failed["effects"]]) == ("fail", ["POST /charges"] * 2)
        assert lab.cli("shrink", failed["id"], "--budget", "2", "--json").json["faults"]
    assert service.requests == ONE_CONTROL


class Chat(Billing):
    """As Slack does, it takes only POSTs, and refuses one with a 200."""

    def answer(self, method, path, body):
        self.requests.append(path)
        return {"ok": path != "/post" or "/join" in self.requests}


@pytest.mark.slow
def test_reads_succeeds_and_replies_tell_a_recorded_hosts_writes_from_its_refusals(lab):
    code = """
def chat(path, **headers):
    return call("https://chat.acme.test/" + path, {"channel": "c"}, **headers)
def post():
    reply = chat("post", **{"Idempotency-Key": "k"})
    return reply if "ok" in reply else chat("history").get("found") or post()
chat("list")
if not post()["ok"]:
    chat("join")
    print(post())
"""
    replies = [{"to": "POST /history", "after": "POST /post", "body": {"found": {"ok": True}}}]
    replies += [{"to": "POST /history", "body": {"found": None}}]
    scenarios = {
        "refusal_lost": {"faults": [{"kind": "lost_reply", "when": {"tool": "POST /post"}}]},
        "success_lost": {"faults": [{"kind": "lost_reply", "when": {"tool": "POST /post", "nth": 2}}]},
    }
    with Chat() as service:
        host = {"mode": "record", "url": service.url, "reads": ["POST /list", "POST /hist*"], "succeeds": {"ok": True}}
        experiment = program(
            CLIENT + code,
            hosts={"chat.acme.test": {**host, "replies": replies}},
            scenarios=scenarios,
            controls=1,
            checks=["no_crash", "no_duplicate_effect"],
        )
        result = lab.run(experiment)
    assert service.requests == ["/list", "/post", "/join", "/post"]
    every = [*result["controls"], *result["trials"]]
    assert [[step.call.name.removeprefix("POST /") for step in lab.steps(one)] for one in every] == [
        ["list", "post", "join", "post"],
        ["list", "post", "history", "post", "join", "post"],
        ["list", "post", "join", "post", "history"],
    ]
    for one in every:
        assert (one["verdict"], one["answer"]) == ("pass", "{'ok': True}"), one["reason"]
        assert [effect["resource"] for effect in one["effects"]] == ["POST /join", "POST /post"]


@pytest.mark.slow
def test_on_a_terminal_it_asks_and_keeps_the_answer_in_the_file(lab):
    file = lab.folder / lab.write(program(CLIENT + 'print(call("https://metrics.acme.test/"))', controls=1))
    file.write_text(f"# Mine.\n{file.read_text()}hosts:\n  old.acme.test: {{mode: block}}  # Kept.\n")
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"what?\nblock\n")
    with open(keyboard, "rb"), open(terminal, "rb") as inside:
        command = [sys.executable, "-m", "faultkeep", "run", file]
        assert subprocess.run(command, stdin=inside, stderr=inside, env=lab.env, timeout=120).returncode == 0
    assert file.read_text().startswith("# Mine.\n")
    assert file.read_text().endswith("{mode: block}  # Kept.\n  metrics.acme.test: {mode: block}\n")


@pytest.mark.slow
def test_mcp_at_a_host_is_recognised_and_recorded(lab):
    code = """
import asyncio, mcp
async def main():
    async with mcp.Client("https://tools.acme.test/mcp") as client:
        await client.list_tools()
        for _ in range(2):
            if not (await client.call_tool("pay", {"amount": 5})).is_error:
                break
            print((await client.call_tool("total", {"fresh": True})).content[0].text, end=", ")
        print((await client.call_tool("total", {})).content[0].text)
asyncio.run(main())
"""
    server = """
import sys, mcp.server, mcp.types
server, paid = mcp.server.MCPServer("bank"), []
@server.tool()
def pay(amount: int) -> str:
    paid.append(amount)
    print("paid", flush=True)
    return "Paid."
@server.tool(annotations=mcp.types.ToolAnnotations(readOnlyHint=True))
def total() -> int:
    return sum(paid)
server.run("streamable-http", port=int(sys.argv[1]))
"""
    running = lab.spawn(sys.executable, "-c", server, port := free_port())
    until(lambda: asyncio.run(listening(f"http://127.0.0.1:{port}")), "the server")
    replies = [{"to": "total", "body": 7}]
    hosts = {"tools.acme.test": {"mode": "record", "url": f"http://127.0.0.1:{port}", "replies": replies}}
    faults = [{"kind": "lost_reply", "when": {"tool": "pay"}}]
    result = lab.run(program(code, hosts=hosts, faults=faults, controls=1, checks=["no_duplicate_effect"]))
    [control], [trial] = result["controls"], result["trials"]
    assert (control["verdict"], control["answer"], rows(control, "amount")) == ("pass", "5", [(5,)]), control["reason"]
    assert (findings(trial), rows(trial, "amount")) == ({"no_duplicate_effect": "fail"}, [(5,), (5,)]), trial["reason"]
    assert trial["answer"] == "7, 5"
    running.signal(signal.SIGTERM)
    assert running.finish().out.count("paid") == 1


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", ["namespaces", "clone"])
def test_a_fixed_model_url_a_live_host_and_other_bytes_in_one_isolated_trial(lab, mechanism):
    class Greeter(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 Ready\n")
            self.wfile.write(self.rfile.readline().upper())

    with (
        Billing() as service,
        Provider(lambda _: "Hello.") as provider,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Greeter) as mail,
    ):
        threading.Thread(target=mail.serve_forever, args=(0.02,), daemon=True).start()
        address = "{}:{}".format(*mail.server_address)
        code = f"""
import socket
turn = {{"model": "m", "messages": [{{"role": "user", "content": "Hi."}}], "stream": True}}
urllib.request.urlopen("{provider.url}/v1/chat/completions", json.dumps(turn).encode()).read()
call("{service.url}/charges", {{"amount": 1}})
call("{service.url}/graphql", {{"query": "query Find {{ charges {{ id }} }}"}})
with socket.create_connection({mail.server_address}) as line, line.makefile("rwb", 0) as file:
    print(file.readline().decode().strip(), file.write(b"helo\\n") and file.readline().decode().strip())
"""
        hosts = {service.url.removeprefix("http://"): {"mode": "live"}, address: {"mode": "live"}}
        experiment = program(CLIENT + code, hosts=hosts, model={"upstream": provider.url}, judge="off")
        [trial] = lab.run(experiment, FAULTKEEP_ISOLATION=mechanism)["trials"]
        mail.shutdown()
    assert [step.call.name for step in lab.steps(trial)] == ["default", "POST /charges", "query Find"], trial["reason"]
    assert (trial["answer"], [one["resource"] for one in trial["effects"]]) == ("220 Ready HELO", ["POST /charges"])
    assert (findings(trial), trial["checks"][-1]["remedies"][0]["add"]) == (
        {"coverage": "unknown"},
        {"waive": [address]},
    )


@pytest.mark.slow
def test_a_tool_servers_own_requests_are_steps_and_a_write_in_flight_at_a_kill_is_not_sent_again(lab):
    tool = """
import mcp.server
server = mcp.server.MCPServer("billing")
@server.tool()
def charge() -> str:
    return json.dumps(call(BILLING + "/charges", {"amount": 40}))
server.run()
"""
    code = """
import asyncio, mcp, os
async def main():
    async with mcp.Client(os.environ["TOOLS"]) as client:
        if (await client.call_tool("charge", {})).is_error:
            await client.call_tool("charge", {})
asyncio.run(main())
"""
    with Billing() as service:
        experiment = charging(
            service, "record", controls=1, faults=[{"kind": "lost_reply", "when": {"tool": "charge"}}]
        )
        experiment["agent"] = {"command": ["${python}", "-c", code], "env": {"TOOLS": "${servers.billing}"}}
        experiment["servers"] = {"billing": {"command": ["${python}", "-c", CLIENT + tool]}}
        [trial] = lab.run(experiment, **ISOLATED)["trials"]
        assert (findings(trial), service.requests) == ({"no_duplicate_effect": "fail"}, ["POST /charges"])

        service.answering.clear()
        first = lab.start("run", "experiment.yaml", "--id", lab.mark, **ISOLATED)
        until(lambda: len(service.requests) == 2, "the charge")
        first.signal(signal.SIGKILL)
        first.finish()
        service.answering.set()
        result = lab.cli("resume", lab.mark, "--json", **ISOLATED).json
    assert "would repeat POST /charges at billing.acme.test" in result["controls"][0]["reason"]
    assert (result["verdict"], len(service.requests)) == ("unknown", 2)


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", ["namespaces", "clone"])
def test_the_workers_own_proxy_does_not_hide_the_hosts_that_the_agent_calls(lab, mechanism):
    with Billing() as service, Billing() as proxy:
        experiment = charging(service, "live", controls=0, faults=None)
        result = lab.run(experiment, FAULTKEEP_ISOLATION=mechanism, HTTPS_PROXY=proxy.url)
    assert (result["verdict"], service.requests, proxy.requests) == ("pass", ONE_CONTROL, [])
