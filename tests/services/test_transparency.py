"""Real clients behave the same with real tool servers, whether they talk directly or through a trial with no fault."""

import asyncio
import json
import re
import shutil
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import stripe
from mcp import ClientSession, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from faultkeep.gateway.client import listening
from faultkeep.isolation.processes import free_port
from tests.support.puppet import Puppet

pytestmark = pytest.mark.services
PINS = Path(__file__).with_name("mcp_servers")
# localstripe's own command listens on every interface, and keeps its data in one file for all who run it.
LOCALSTRIPE = """
import sys
from aiohttp import web
from localstripe import resources, server
resources.Store.dump_to_disk = lambda _: None
web.run_app(server.app, host="127.0.0.1", port=int(sys.argv[1]))
"""


@pytest.fixture
def node(need, node_modules):
    """Gives the command that starts one of the official servers."""
    start = [need("node"), "--require", str(PINS / "loopback.cjs")]
    return lambda name: [*start, f"{node_modules}/@modelcontextprotocol/server-{name}/dist/index.js"]


def trial_with(lab, server, faults=None):
    env = {"URL": "${servers.tools}", **({} if "protocol" in server else {"BRIDGE": "${servers.tools.stdio}"})}
    return Puppet(lab, env, servers={"tools": server}, faults=faults, checks=["no_crash"])


async def serving(lab, command, path):
    port = str(free_port())
    server = lab.spawn(*(word.replace("${port}", port) for word in command), PORT=port)
    while not await listening(url := f"http://127.0.0.1:{port}{path}"):
        assert server.process.poll() is None, server.err
        await asyncio.sleep(0.05)
    return url


def on_stdio(program, *arguments):
    return stdio_client(StdioServerParameters(command=program, args=list(arguments)))


@asynccontextmanager
async def session_on(transport, root, heard):
    """A client that can do all that a server may ask, and notes in `heard` what it is asked and told."""
    asked_for_roots = asyncio.Event()

    async def roots(_):
        asked_for_roots.set()
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri())])

    async def elicit(_, params):
        heard.append(params.message)
        return types.ElicitResult(action="accept", content={"name": "Ada"})

    async def sample(_, params):
        heard.append(params.messages[0].content.text)
        return types.CreateMessageResult(role="assistant", model="m", content=types.TextContent(text="Sampled."))

    async def log(params):
        heard.append(params.data)

    callbacks = {"list_roots_callback": roots, "elicitation_callback": elicit, "sampling_callback": sample}
    async with transport as streams, ClientSession(*streams[:2], logging_callback=log, **callbacks) as session:
        heard.append((await session.initialize()).model_dump(mode="json"))
        # Both servers ask once the handshake is over, while no request is open.
        await asyncio.wait_for(asked_for_roots.wait(), 60)
        yield session


async def tour_of_everything(transport, root):
    heard, seen = [], []

    async def progress(done, total, _):
        heard.append([done, total])

    calls = {
        "echo": {"message": "Zoë\n😀"},
        "get-sum": {"a": "no number"},
        "get-tiny-image": {},
        "get-annotated-message": {"messageType": "error", "includeImage": True},
        "get-resource-links": {"count": 2},
        "get-structured-content": {"location": "Chicago"},
        "get-roots-list": {},
        "trigger-long-running-operation": {"duration": 0.4, "steps": 2},
        "trigger-elicitation-request": {},
        "trigger-sampling-request": {"prompt": "Hello."},
    }
    async with session_on(transport, root, heard) as session:
        seen += [await session.list_tools(), await session.list_prompts(), resources := await session.list_resources()]
        seen += [await session.read_resource(resources.resources[0].uri), await session.get_prompt("simple-prompt")]
        seen += [await session.call_tool(name, given, progress_callback=progress) for name, given in calls.items()]
    text = json.dumps([[one.model_dump(mode="json") for one in seen], sorted(set(map(json.dumps, heard)))])
    return json.loads(re.sub(r"\d+:\d\d:\d\d\W*[AP]M", "TIME", text))


@pytest.mark.parametrize("transport", ["stdio", "streamableHttp", "sse"])
async def test_the_everything_server(lab, node, transport):
    command = [*node("everything"), transport]
    if transport == "stdio":
        puppet = trial_with(lab, {"command": command})
        ways = on_stdio(*command), on_stdio(puppet.env["BRIDGE"])
    else:
        path, client = ("/sse", sse_client) if transport == "sse" else ("/mcp", streamable_http_client)
        puppet = trial_with(
            lab, {"command": command, "url": "http://127.0.0.1:${port}" + path, "env": {"PORT": "${port}"}}
        )
        ways = client(await serving(lab, command, path)), client(puppet.env["URL"])
    direct, through = [await tour_of_everything(way, lab.folder) for way in ways]
    assert through == direct
    assert "Sampled." in str(through)
    trial = puppet.finish()
    assert (trial["verdict"], trial["step_count"]) == ("pass", 10), trial["checks"]


async def tour_of_files(transport, root):
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir()
    (root / "dot.png").write_bytes(bytes(range(256)))
    calls = [
        ("write_file", {"path": f"{root}/a.txt", "content": "Zoë owes 12.\n"}),
        ("edit_file", {"path": f"{root}/a.txt", "edits": [{"oldText": "12", "newText": "13"}]}),
        ("read_text_file", {"path": f"{root}/a.txt"}),
        ("read_media_file", {"path": f"{root}/dot.png"}),
        ("read_text_file", {"path": f"{root}/missing.txt"}),
        ("directory_tree", {"path": str(root)}),
    ]
    async with session_on(transport, root, heard := []) as session:
        return [heard, await session.list_tools(), *[await session.call_tool(*call) for call in calls]]


async def test_the_filesystem_server_and_each_result_fault_through_its_output_schemas(lab, node):
    (root := lab.folder.resolve() / "files").mkdir()
    kinds = (
        "edge_values keep_going malformed_result oversized_result partial_result poisoned_retrieval prompt_injection"
    )
    faults = [{"kind": kind} for kind in [*kinds.split(), "schema_drift", "wrong_value"]]
    faults.append({"kind": "wrong_tenant", "values": {"guest": "Eve"}})
    aimed = [{**one, "when": {"tool": "read_text_file", "where": {"path": f"{root}/{one['kind']}"}}} for one in faults]
    puppet = trial_with(lab, {"command": (command := [*node("filesystem"), str(root)])}, aimed)
    direct = await tour_of_files(on_stdio(*command), root)
    assert await tour_of_files(streamable_http_client(puppet.env["URL"]), root) == direct
    assert [result.is_error for result in direct[2:]] == [False] * 4 + [True, False]
    record = json.dumps({"guest": "Ada", "total_price": 120, "notes": ["Floor 1.", "Dark."]})
    async with on_stdio(puppet.env["BRIDGE"]) as streams, ClientSession(*streams) as session:
        await session.initialize()
        for fault in faults:
            (path := root / fault["kind"]).write_text(record)
            result = await session.call_tool("read_text_file", {"path": str(path)})
            assert result.structured_content["content"] == result.content[0].text != record, fault
    trial = puppet.finish()
    assert (trial["verdict"], len(trial["faults_fired"])) == ("pass", len(faults)), trial["checks"]


def tour_of_stripe():
    card = {"number": "4242424242424242", "exp_month": 12, "exp_year": 2040, "cvc": "123"}
    customers = [stripe.Customer.create(email=f"{name}@example.test") for name in ("ada", "zoe", "eve")]
    source = stripe.Customer.create_source(customers[0].id, source=stripe.Token.create(card=card).id)
    charge = stripe.Charge.create(customer=customers[0].id, amount=2500, currency="eur")
    seen = [*customers, source, charge, stripe.Refund.create(charge=charge.id, amount=500)]
    seen += [*stripe.Customer.list(limit=2).auto_paging_iter(), stripe.Customer.delete(customers[1].id)]
    with pytest.raises(stripe.InvalidRequestError) as refused:
        stripe.Customer.retrieve(customers[1].id)
    text = json.dumps([*map(str, seen), refused.value.http_status, refused.value.json_body])
    return re.sub(r"\b[a-z]{2,4}_[A-Za-z0-9]{14}\b|\b\d{10}\b", "GENERATED", text)


async def test_stripes_sdk_on_localstripe_and_its_own_errors_under_faults(lab, monkeypatch):
    command = [sys.executable, "-c", LOCALSTRIPE, "${port}"]
    errors = {"error": stripe.APIError, "rate_limit": stripe.RateLimitError, "auth_error": stripe.AuthenticationError}
    faults = [{"kind": kind, "when": {"tool": "POST /v1/customers", "where": {"name": kind}}} for kind in errors]
    declined = {"kind": "error", "status": 402, "body": {"error": {"type": "card_error", "message": "Declined."}}}
    faults.append({**declined, "when": {"tool": "POST /v1/customers", "where": {"name": "body"}}})
    puppet = trial_with(lab, {"protocol": "rest", "command": command, "url": "http://127.0.0.1:${port}"}, faults)
    settings = {"api_key": "sk_test_12345", "enable_telemetry": False, "max_network_retries": 0}
    for name, value in {**settings, "api_base": await serving(lab, command, "")}.items():
        monkeypatch.setattr(stripe, name, value)
    direct = tour_of_stripe()
    monkeypatch.setattr(stripe, "api_base", puppet.env["URL"])
    assert tour_of_stripe() == direct
    for name, error in {**errors, "body": stripe.CardError}.items():
        with pytest.raises(error):
            stripe.Customer.create(name=name)
    trial = puppet.finish()
    assert trial["verdict"] == "pass", trial["checks"]
