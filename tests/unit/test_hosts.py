"""Naming requests to other hosts, their settings, and answering from a record."""

import asyncio
import json
from urllib.parse import urlsplit

import pytest
from pydantic import ValidationError

from faultkeep.core.exchange import Request
from faultkeep.core.step import Delivery, HostCall
from faultkeep.experiment.hosts import Host, key_for
from faultkeep.gateway.server import Gateway
from faultkeep.gateway.tunnel import Tunnel
from faultkeep.protocols import protocol_for
from faultkeep.protocols.api import ApiCall
from faultkeep.trial.hosts import known
from faultkeep.trial.hosts.record import HostRecord

FORM = {"content-type": "application/x-www-form-urlencoded"}
TWO_OPERATIONS = 'fragment F on A { id } query Look($a: In = {b: "mutation {"}) { a } mutation Pay { pay { ...F } }'
UUIDS = ["0b5a1c1e-7c1d-4e0a-9d53-6f1f1b1f0a0" + last for last in "12"]


@pytest.mark.parametrize(
    ("line", "body", "headers", "name", "reads"),
    [
        ("GET /v1/customers/cus_NffrFeUfNVxHib", "", {}, "GET /v1/customers/{id}", True),
        ("POST /v1/billing_portalConfigurations", "", {}, "POST /v1/billing_portalConfigurations", False),
        ("POST /oauth/token", "grant_type=client_credentials", FORM, "POST /oauth/token", True),
        ("POST /search", {"query": "mutation rates in {mice}", "limit": 1}, {}, "POST /search", False),
        ("POST /graphql", {"query": "{ me: viewer { id } }"}, {}, "query viewer", True),
        ("POST /graphql", {"query": "# query\nmutation($a: ID) { pay(a: $a) }"}, {}, "mutation pay", False),
        ("POST /graphql", {"query": TWO_OPERATIONS, "operationName": "Look"}, {}, "query Look", True),
        ("POST /graphql", {"query": TWO_OPERATIONS, "operationName": "Pay"}, {}, "mutation Pay", False),
        ("POST /", {}, {"x-amz-target": "DynamoDB_20120810.PutItem"}, "PutItem", False),
        ("POST /", "Action=Publish&Version=2010-03-31", FORM, "Publish", False),
        ("POST /service/S/operation/PutData", "", {"smithy-protocol": "rpc-v2-cbor"}, "PutData", False),
        ("POST /", {"jsonrpc": "2.0", "id": 1, "method": "eth_send"}, {}, "eth_send", False),
        ("POST /", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, {}, "tools/list", True),
        ("POST /", {"jsonrpc": "2.0", "id": 1, "method": "tasks/send"}, {}, "tasks/send", False),
        ("POST /", {"jsonrpc": "2.0", "id": 1, "method": "resources/delete"}, {}, "resources/delete", False),
        ("POST /", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "pay"}}, {}, "pay", False),
    ],
)
def test_a_request_is_named_and_read_by_its_protocol(line, body, headers, name, reads):
    data = body if isinstance(body, str) else json.dumps(body)
    call = ApiCall.of(Request(*line.split(), headers, data.encode()))
    assert (call.name, call.reads) == (name, reads)


def test_a_graphql_error_is_no_success():
    wire = ApiCall.of(Request("POST", "/", {}, b'{"query": "mutation { pay }"}')).wire
    replies = [{"data": {"pay": None}, "errors": [{}]}, {"data": {"pay": 1}, "errors": [{}]}]
    assert [wire.outcome(200, json.dumps(one).encode()).ok for one in replies] == [False, True]


def test_the_most_exact_key_covers_an_address():
    keys = ["*.acme.test", "api.acme.test", "api.acme.test:8443", "localhost:6379"]
    asked = ["api.acme.test:443", "a.b.acme.test:80", "api.acme.test:8443", "api.acme.test:22", "::1:6379"]
    assert [key_for(one, keys) for one in asked] == [keys[1], keys[0], keys[2], None, keys[3]]


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"url": "http://127.0.0.1:9"}, "give a stand-in's command, or a mode"),
        ({"command": "fake ${port}", "mode": "live"}, "not both"),
        ({"command": "fake"}, "Tell it its port"),
        ({"mode": "block", "reads": ["POST /a"]}, "mode: block does not use reads"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, error):
    with pytest.raises(ValidationError, match=error):
        Host.model_validate(settings)


def test_only_the_known_paths_of_a_shared_host_are_quiet():
    assert known.is_lookup("raw.githubusercontent.com", "/BerriAI/litellm/main/prices.json")
    assert not known.is_lookup("raw.githubusercontent.com", "/acme/policies/main/refunds.md")
    assert not known.is_telemetry("api.openai.com", "/v1/responses")


async def test_a_connection_that_waits_for_a_greeting_ends_if_its_host_is_refused():
    async def refuse(address, secure):
        raise ConnectionRefusedError

    async with Gateway() as gateway:
        with gateway.tunnel(Tunnel(bool, print, print, dial=refuse)) as proxy:
            reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(proxy).port)
            writer.write(b"CONNECT mail.acme.test:25 HTTP/1.1\r\n\r\n")
            assert await reader.read() == b"HTTP/1.1 200 Connection established\r\n\r\n"
            writer.close()


def call(line, reply=None, key="", status=200, **arguments):
    delivery = Delivery(status=status, body=json.dumps(reply))
    fields = {"name": line, "literal": line, "arguments": arguments, "key": key, "reply": delivery}
    return HostCall(server="host", writes=not line.startswith("GET"), refused=status >= 400, **fields)


def asking(*recorded, task=""):
    record = HostRecord(recorded, task)

    def ask(line, key="", *, lands=True, rewind=False, **arguments):
        reply = record.answer(call(line, key=key, **arguments), lands=lands, rewind=rewind)
        return reply and json.loads(reply.body)

    return ask


def test_a_read_is_answered_as_of_the_writes_that_have_landed():
    ask = asking(call("GET /a", []), call("POST /a", {}, n=1), call("GET /a", [1]), call("GET /b", "later"))
    assert [ask("GET /a"), ask("GET /b"), ask("POST /a", n=2)] == [[], None, None]
    assert [ask("POST /a", lands=False, n=1), ask("GET /a")] == [{}, []]
    assert [ask("POST /a", n=1), ask("GET /a"), ask("GET /a", rewind=True), ask("GET /b")] == [{}, [1], [], "later"]


def test_a_read_from_before_a_write_does_not_answer_for_after_it():
    ask = asking(call("GET /a", []), call("POST /a", {}))
    assert [ask("POST /a"), ask("GET /a")] == [{}, None]


@pytest.mark.parametrize("made", ["ch_NffrFeUfNV2Hib", UUIDS[0], 7])
def test_a_repeated_write_gets_a_new_id_unless_its_key_is_the_same(made):
    reply = {"id": made, "count": 7, "customer_id": "cus_1"}
    ask = asking(call("POST /a", reply, "k0", customer="cus_1"), call(f"GET /a/{made}", reply))
    first, again, second, third = (ask("POST /a", key, customer="cus_1") for key in ("k1", "k1", "k2", ""))
    assert first == again == reply
    assert len({one["id"] for one in (first, second, third)}) == 3
    assert {**second, "id": made} == reply
    assert ask(f"GET /a/{second['id']}") == second


def test_an_id_that_the_agent_made_up_may_differ_but_not_one_that_it_was_given():
    recorded = call("POST /a", {"ref": UUIDS[0]}, ref=UUIDS[0])
    assert asking(recorded)("POST /a", ref=UUIDS[1]) == {"ref": UUIDS[1]}
    assert asking(recorded, task=f"Pay {UUIDS[0]}.")("POST /a", ref=UUIDS[1]) is None


def test_writes_that_share_a_key_get_the_replies_that_the_host_gave():
    ask = asking(call("POST /a", "one", "k", n=1), call("POST /a", "two", "k", n=2))
    assert [ask("POST /a", "new", n=n) for n in (1, 1, 2, 1, 2)] == ["one", "one", "two", "one", "two"]
    ignoring = asking(call("POST /a", {"id": 1}, "k"), call("POST /a", {"id": 2}, "k"))
    assert [ignoring("POST /a", "new") for _ in range(2)] == [{"id": 1}, {"id": 2}]
    apart = asking(call("POST /a", {"id": 1}, "k1"), call("POST /a", {"id": 2}, "k2"))
    assert [apart("POST /a", key) for key in "xxy"] == [{"id": 1}, {"id": 1}, {"id": 2}]


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize(
    ("name", "values"),
    [("start", ["2031-03-01T10:00", "2031-03-01T11:00"]), ("phone", [2125550100, 2125550199]), ("request_id", "ab")],
)
def test_requests_that_differ_in_what_looks_like_a_time_or_a_key_keep_their_own_replies(method, name, values):
    ask = asking(*(call(f"{method} /a", n, **{name: value}) for n, value in enumerate(values, 1)))
    assert [ask(f"{method} /a", **{name: values[n]}) for n in (1, 0, 0)] == [2, 1, 1]


def test_a_refused_write_is_refused_until_the_writes_that_let_it_succeed_have_landed():
    recorded = call("POST /post", "no", status=403), call("POST /join", "in"), call("POST /post", "yes")
    early, late = asking(*recorded), asking(*recorded)
    assert [early(f"POST /{path}") for path in ("post", "post", "join", "post")] == ["no", "no", "in", "yes"]
    assert [late(f"POST /{path}") for path in ("join", "post")] == ["in", "yes"]
    flaky = asking(recorded[0], recorded[2])
    assert [flaky("POST /post") for _ in range(2)] == ["no", "yes"]


def test_polls_get_their_replies_in_turn_and_an_outage_is_left_out():
    ask = asking(call("GET /a", "down", status=503), call("GET /a", "busy"), call("GET /a", "done"))
    assert [ask("GET /a") for _ in range(3)] == ["busy", "done", "done"]


URL = "https://mcp.acme.test/sse"


@pytest.mark.parametrize(
    ("path", "body", "servers"),
    [
        ("/v1/responses", {"tools": [{"type": "web_search"}, {"type": "mcp", "server_url": URL}]}, [URL]),
        ("/v1/responses", {"tools": [{"type": "mcp", "connector_id": "connector_gmail"}]}, ["connector_gmail"]),
        ("/v1/messages", {"mcp_servers": [{"type": "url", "url": URL, "name": "a"}]}, [URL]),
        (
            "/v1beta/models/m:generateContent",
            {"tools": [{"mcpServers": [{"streamableHttpTransport": {"url": URL}}]}]},
            [URL],
        ),
        ("/v1/chat/completions", {"tools": [{"type": "function", "function": {"name": "mcp"}}]}, []),
    ],
)
def test_each_protocol_names_the_servers_that_its_provider_would_call(path, body, servers):
    assert protocol_for(Request("POST", path, {}, json.dumps(body).encode())).remote_servers(body) == servers
