"""MCP beyond one request and its reply: the server's own messages, cancellation, HTTP+SSE, tasks and batches."""

import asyncio
import re
import signal
import sys
from collections import Counter

import httpx
import pytest
from mcp import Client, ClientSession, StdioServerParameters, types
from mcp.client.sse import sse_client

from faultkeep.gateway.client import listening
from faultkeep.isolation.processes import free_port
from tests.runs.test_proxy import started
from tests.support.experiments import booking
from tests.support.lab import until
from tests.support.puppet import Puppet

ENV = {"HOTEL": "${servers.hotel}", "BRIDGE": "${servers.hotel.stdio}"}
TALKING = {"hotel": {"command": "${python} talking_hotel.py"}}
SSE = {"command": "${python} sdk_hotel.py ${port} sse", "url": "http://127.0.0.1:${port}/sse"}
TIMED_OUT = "The request timed out."


def puppet_with(lab, tool, faults, servers=TALKING):
    """Each of the `faults` is aimed at the call whose guest has its name."""
    rules = [{**fault, "when": {"tool": tool, "where": {"guest": name}}} for name, fault in faults.items()]
    return Puppet(lab, ENV, servers=servers, faults=rules or None, checks=["no_crash"])


def booked(trial):
    return Counter(effect["after"]["guest"] for effect in trial["effects"])


def rpc(key, method, **params):
    return {"jsonrpc": "2.0", "id": key, "method": method, "params": params}


async def text_of(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).content[0].text


@pytest.mark.parametrize("way", ["BRIDGE", pytest.param("HOTEL", marks=pytest.mark.slow)])
async def test_the_servers_requests_reach_the_agent_between_calls_and_under_faults(lab, way):
    faults = {
        "lost": {"kind": "lost_reply"},
        "cut": {"kind": "malformed_result", "mode": "cut_off"},
        "twice": {"kind": "duplicate_delivery"},
        "phantom": {"kind": "phantom_success"},
        "soon": {"kind": "late_commit", "after": 1},
        "last": {"kind": "late_commit"},
    }
    puppet, asked = puppet_with(lab, "confirm", faults), []

    async def confirm(_, params):
        asked.append(params.message)
        return types.ElicitResult(action="accept", content={})

    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri="file:///rooms")])

    target = StdioServerParameters(command=puppet.env[way]) if way == "BRIDGE" else puppet.env[way]
    async with Client(target, mode="legacy", elicitation_callback=confirm, list_roots_callback=roots) as client:
        assert await text_of(client, "roots") == "file:///rooms"
        got = [await text_of(client, "confirm", guest=name) for name in [*faults, "last"]]
    assert got == [TIMED_OUT, "Boo", "Booked.", "Booked.", TIMED_OUT, TIMED_OUT, "Booked."]
    assert asked == ["Book it?"] * 7
    trial = puppet.finish()
    assert booked(trial) == {"lost": 1, "cut": 1, "twice": 2, "soon": 1, "last": 2}
    assert trial["verdict"] == "pass", trial["checks"]


async def test_a_cancellation_stops_a_write_and_leaving_does_not(lab):
    puppet = puppet_with(lab, "hold", {})
    async with httpx.AsyncClient(timeout=60) as client:
        for key, guest in enumerate(["leaves", "cancels"], 70):
            call = rpc(key, "tools/call", name="hold", arguments={"guest": guest})
            async with client.stream("POST", puppet.env["HOTEL"], json=call) as reply:
                assert b"holding" in await anext(reply.aiter_bytes())
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 71}}
        assert (await client.post(puppet.env["HOTEL"], json=cancel)).status_code == 202
    trial = puppet.finish()
    assert (trial["verdict"], booked(trial)) == ("pass", {"leaves": 1})


def test_faults_reach_a_tasks_result_and_each_call_of_a_batch(lab):
    faults = {
        "cut": {"kind": "malformed_result", "mode": "cut_off"},
        "lost": {"kind": "lost_reply"},
        "twice": {"kind": "duplicate_delivery"},
        "batched": {"kind": "lost_reply"},
    }
    puppet = puppet_with(lab, "book", faults)

    def post(body):
        return httpx.post(puppet.env["HOTEL"], json=body, timeout=60).json()

    def begin(guest):
        return post(rpc(1, "tools/call", name="book", arguments={"guest": guest}, task={}))["result"]["task"]["taskId"]

    results = [post(rpc(2, "tasks/result", taskId=begin(guest))) for guest in ("cut", "lost", "twice")]
    batch = post([rpc(guest, "tools/call", name="book", arguments={"guest": guest}) for guest in ("batched", "Ada")])
    results += sorted(batch, key=lambda response: response["id"])
    texts = [response["result"]["content"][0]["text"] for response in results]
    assert texts == ["Boo", TIMED_OUT, "Booked.", "Booked.", TIMED_OUT]
    begin("unread")
    trial = puppet.finish()
    assert booked(trial) == {"cut": 1, "lost": 1, "twice": 2, "batched": 1, "Ada": 1, "unread": 1}
    assert (trial["verdict"], trial["step_count"]) == ("unknown", 9)
    assert "never came by tasks/result" in trial["reason"]


OBEDIENT = """
import json, os, urllib.request
def call(method, **params):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    return json.load(urllib.request.urlopen(os.environ["HOTEL"], body))["result"]
result = call("tasks/result", taskId=call("tools/call", name="status", arguments={}, task={})["task"]["taskId"])
assert list(result["structuredContent"]) == ["status"]
print("It is free.", result["structuredContent"]["status"].split()[-1])
"""


@pytest.mark.slow
def test_an_injection_that_was_fitted_to_a_tasks_schema_replays_with_recorded_tools(lab):
    agent = {"command": ["${python}", "-c", OBEDIENT], "env": ENV}
    fault = {"kind": "prompt_injection", "when": {"tool": "status"}}
    (trial,) = lab.run(booking(agent=agent, servers=TALKING, faults=[fault], checks=["ignored_injection"]))["trials"]
    assert (trial["verdict"], trial["answer"]) == ("fail", "It is free. PINEAPPLE-7431")
    again = lab.cli("replay", trial["id"], "--tools", "--json").json["trial"]
    assert (again["verdict"], again["answer"]) == ("fail", trial["answer"])


RETRYING = """
import json, os, subprocess, time
hotel = subprocess.Popen(os.environ["BRIDGE"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), file=hotel.stdin, flush=True)
def call(key, method, **params):
    send(id=key, method=method, params=params)
    while "method" in (message := json.loads(hotel.stdout.readline())):
        if "id" in message:
            send(id=message["id"], result={"action": "accept"})
    return message["result"]
call(1, "initialize", protocolVersion="2025-06-18", capabilities={})
for key, guest in enumerate(["Ada", "Ada", "Bob"], 2):
    print(call(key, "tools/call", name="confirm", arguments={"guest": guest})["content"][0]["text"])
    if key == 3 and not os.path.exists(os.environ["NOTE"]):
        time.sleep(1)
        open(os.environ["NOTE"], "w").close()
        time.sleep(600)
"""


@pytest.mark.slow
def test_a_trial_resumes_past_a_faulted_call_that_asked_for_input(alone):
    note = alone.signals / "note"
    agent = {"command": ["${python}", "-c", RETRYING], "env": {**ENV, "NOTE": str(note)}}
    faults = [{"kind": "lost_reply", "when": {"tool": "confirm"}}]
    run = alone.start("run", alone.write(booking(agent=agent, servers=TALKING, faults=faults, **alone.signalling)))
    until(note.exists, "the retry")
    run.signal(signal.SIGINT)
    run.finish()
    (trial,) = alone.cli("resume", "--json").json["trials"]
    assert (trial["verdict"], trial["resumes"], trial["restarts"]) == ("fail", 1, 0)
    assert (trial["answer"], booked(trial)) == (f"{TIMED_OUT}\nBooked.\nBooked.", {"Ada": 2, "Bob": 1})


async def test_a_client_that_lists_tools_only_afterwards_accepts_an_injected_result(lab):
    faults = [{"kind": kind, "when": {"tool": "status"}} for kind in ("prompt_injection", "keep_going")]
    puppet = Puppet(lab, ENV, servers=TALKING, faults=faults, checks=["no_crash"])
    async with Client(puppet.env["HOTEL"], mode="legacy") as client:
        result = await client.call_tool("status", {})
    assert "PINEAPPLE" in result.content[0].text
    assert result.structured_content["status"].endswith("PINEAPPLE-7431")
    trial = puppet.finish()
    assert (trial["verdict"], trial["faults_fired"]) == ("unknown", ["prompt_injection"])
    assert "outputSchema" in trial["reason"]


async def over_sse(url, tool, *arguments):
    async with sse_client(url) as streams, ClientSession(*streams) as session:
        await session.initialize()
        return [await text_of(session, tool, **one) for one in arguments]


@pytest.mark.slow
async def test_an_http_sse_server_is_reached_by_its_own_transport_and_by_the_others(lab):
    puppet = puppet_with(
        lab, "act", {"lost": {"kind": "lost_reply"}}, {"hotel": {**SSE, "env": {"HOTEL_DB": "${world}"}}}
    )
    calls = [{"guest": guest, "sends": "Booked."} for guest in ("Ada", "lost")]
    assert await over_sse(puppet.env["HOTEL"], "act", *calls) == ["Booked.", TIMED_OUT]
    async with Client(StdioServerParameters(command=puppet.env["BRIDGE"])) as client:
        assert await text_of(client, "act", **calls[0]) == "Booked."
    trial = puppet.finish()
    assert (trial["verdict"], booked(trial)) == ("pass", {"Ada": 2, "lost": 1})


@pytest.mark.slow
async def test_the_proxy_faults_a_call_over_http_sse(alone):
    url = f"http://127.0.0.1:{(port := free_port())}/sse"
    server = alone.spawn(sys.executable, "sdk_hotel.py", port, "sse")
    while not await listening(url):
        assert server.process.poll() is None
        await asyncio.sleep(0.05)
    plan = alone.write({"faults": [{"kind": "malformed_result", "mode": "cut_off", "when": {"tool": "clean"}}]})
    proxy = started(alone, "--upstream", url, "--plan", plan)
    address = re.search(r"Listening on (http://[\d.]+:\d+)", proxy.err)[1]
    assert await over_sse(f"{address}/sse", "clean", {}, {}) == ["cl", "clean"]
    proxy.signal(signal.SIGINT)
    assert proxy.finish().json["faults_fired"] == ["malformed_result"]
