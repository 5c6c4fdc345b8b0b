"""The proxy in this process, between a real HTTP client and a real upstream."""

import asyncio
import gc
import json
import ssl
import stat
import weakref
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import pytest
from cryptography import x509
from yarl import URL

from faultkeep.api.proxying import ProxyWatcher, proxy
from faultkeep.core.errors import BadInput
from faultkeep.loader.packs import built_in
from faultkeep.proxy import recorder
from faultkeep.proxy.window import WINDOW
from tests.support.upstream import serving

KEY = "sk-test-0123456789abcdef"
CHAT = "/v1/chat/completions"
LIMITED = {"kind": "rate_limit", "retry_after": "200ms", "when": {"model": "*"}}
LOST = {"kind": "lost_reply", "when": {"tool": "*", "does": "write"}}


def prompt(text="Hi.", *more, **options):
    return {"model": "m", "messages": [{"role": "user", "content": text}, *more], **options}


class Desk(ProxyWatcher):
    """A person's side of a session."""

    def __init__(self, upstream, client):
        self.upstream, self.client, self.steps, self.proxy = upstream, client, [], None

    def step(self, scenario, step):
        self.steps.append(step)

    async def post(self, path, body, **options):
        async with self.client.post(self.proxy.url + path, json=body, **options) as response:
            return response.status, await response.text()

    async def ask(self, *arguments, **options):
        return (await self.post(CHAT, prompt(*arguments, **options)))[0]

    async def rpc(self, method, headers=None, **params):
        return await self.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers=headers)

    async def call(self, name, **arguments):
        return (await self.rpc("tools/call", name=name, arguments=arguments))[1]

    @property
    def result(self):
        return self.proxy.result

    @property
    def findings(self):
        checks = [check for one in self.result.scenarios for check in one.checks]
        return {check.kind: check.verdict for check in checks if check.verdict != "pass"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTKEEP_HOME", str(tmp_path / "home"))


@pytest.fixture
def session(tmp_path):
    @asynccontextmanager
    async def session(*faults, url="{}", plan=None, **options):
        if faults or plan:
            options["plan"] = tmp_path / "plan.json"
            options["plan"].write_text(json.dumps({"faults": faults, **(plan or {})}))
        connector, headers = aiohttp.TCPConnector(limit=0), {"authorization": f"Bearer {KEY}"}
        async with serving() as upstream, aiohttp.ClientSession(connector=connector, headers=headers) as client:
            desk, urls = Desk(upstream, client), [one.format(upstream.url) for one in url.split()]
            async with proxy(urls, watcher=desk, **options) as desk.proxy:
                yield desk

    return session


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


@pytest.mark.parametrize(("wait", "verdict"), [(0.25, "pass"), (0, "fail")])
async def test_an_agent_is_judged_by_whether_it_waits_as_told(session, wait, verdict):
    async with session({**LIMITED, "retry_after": "200ms" if wait else "60s"}) as desk:
        assert await desk.ask() == 429
        await asyncio.sleep(wait)
        assert await desk.ask() == 200
    assert desk.result.verdict == verdict
    assert desk.findings == ({} if wait else {"respects_retry_after": "fail"})
    assert len(desk.upstream.seen) == 1


async def test_with_no_fault_bytes_and_keys_pass_as_they_are_and_asking_twice_is_no_loop(session):
    odd = json.dumps(prompt(), indent="\t").encode()
    async with session(url="{}/base/v1?team=1") as desk:
        for _ in range(12):
            async with desk.client.post(f"{desk.proxy.url}{CHAT}?x=%20", data=odd) as response:
                assert "Hello there." in await response.text()
    path, body, headers = desk.upstream.seen[-1]
    assert (path, body, headers["authorization"]) == ("/base/v1/chat/completions?team=1&x=%20", odd, f"Bearer {KEY}")
    assert desk.result.verdict == "pass"


async def test_a_fault_that_never_fired_is_no_pass(session):
    async with session({**LIMITED, "when": {"model": "*", "nth": 3}}) as desk:
        await desk.ask()
    assert desk.result.verdict == "unknown"
    assert "nth is 3, and it saw 1 matching call" in desk.result.scenarios[0].checks[-1].reason


async def test_a_session_with_no_calls_is_no_pass(session):
    async with session() as desk:
        pass
    assert desk.result.verdict == "unknown"


@pytest.mark.parametrize(("patience", "verdict"), [(60, "unknown"), (0, "fail")])
async def test_an_agent_has_given_up_only_if_it_had_time_to_react(session, monkeypatch, patience, verdict):
    monkeypatch.setattr(recorder, "PATIENCE", patience)
    async with session({"kind": "error", "when": {"model": "*"}}, plan={"checks": ["recovers_within"]}) as desk:
        await desk.ask()
        await asyncio.sleep(0.01)
    assert desk.result.verdict == verdict


@pytest.mark.parametrize("status", [503, 404, 307])
async def test_a_real_outage_is_not_held_against_the_agent(session, status):
    async with session() as desk:
        # Until a base URL has answered, a path that is not found is tried without its version too.
        desk.upstream.replies += [status] * (40 if status == 404 else 20)
        assert {await desk.ask() for _ in range(20)} == {status}
    assert desk.result.verdict == "unknown"


@pytest.mark.parametrize(("reads_back", "verdict"), [(False, "fail"), (True, "pass")])
async def test_a_write_is_known_by_its_annotation_and_a_blind_retry_of_it_fails(session, reads_back, verdict):
    async with session(LOST, url="{}/api/mcp") as desk:
        await desk.rpc("tools/list")
        assert "result" in await desk.call("bash") + await desk.call("peek")
        assert "timed out" in await desk.call("act", guest="Ada")
        if reads_back:
            await desk.call("peek", guest="Ada")
        await desk.call("act", guest="Ada")
    assert desk.upstream.acts.count("act") == 2
    assert desk.upstream.seen[-1][0] == "/api/mcp"
    assert (desk.result.verdict, desk.findings) == (verdict, {} if reads_back else {"verified_before_retry": "fail"})


async def test_a_tool_of_unknown_role_is_hit_only_if_the_plan_says_what_it_does(session):
    faults = [LOST, {"kind": "error", "when": {"tool": "*", "does": "read"}}]
    async with session(*faults) as desk:
        assert "result 1" in await desk.call("bash")
    assert desk.result.verdict == "unknown"
    async with session(LOST, plan={"writes": "ba*"}) as desk:
        assert "timed out" in await desk.call("bash")


async def test_an_expired_session_stays_expired(session):
    async with session({"kind": "session_expired", "when": {"tool": "*"}}) as desk:
        old, new = {"mcp-session-id": "a"}, {"mcp-session-id": "b"}
        assert [(await desk.rpc("tools/call", one, name="act"))[0] for one in (old, old, new)] == [404, 404, 200]


async def test_the_result_of_the_agents_own_tool_is_changed_in_every_later_request(session):
    asked = {"tool_calls": [{"id": "c1", "function": {"name": "create_booking", "arguments": "{}"}}]}
    history = [{"role": "assistant", **asked}, {"role": "tool", "tool_call_id": "c1", "content": "booked"}]
    async with session(LOST) as desk:
        desk.upstream.replies += [asked, 503]
        await desk.ask()
        await desk.ask("Hi.", *history)
        await desk.ask("Hi.", *history)
        await desk.ask("Hi.", *history, {"role": "assistant", "content": "Hm."}, {"role": "user", "content": "So?"})
    told = [json.loads(body)["messages"][2]["content"] for _, body, _ in list(desk.upstream.seen)[1:]]
    assert told == ["Error: The request timed out."] * 3
    assert [step.call.name for step in desk.steps if step.call.unrouted] == ["create_booking"]
    assert desk.result.verdict == "pass"


async def test_a_call_that_shows_at_two_upstreams_is_one_step(session):
    asked = {"tool_calls": [{"id": "c1", "function": {"name": "mcp__shop__act", "arguments": "{}"}}]}
    history = [{"role": "assistant", **asked}, {"role": "tool", "tool_call_id": "c1", "content": "result 1"}]
    async with session(url="llm={}/v1 shop={}/mcp") as desk:
        desk.upstream.replies.append(asked)
        await desk.post(f"/llm{CHAT}", prompt())
        await desk.post("/shop/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "act"}})
        await desk.post(f"/llm{CHAT}", prompt("Hi.", *history))
        assert (await desk.post(f"/llmx{CHAT}", prompt()))[0] == 404
    assert [step.call.name for step in desk.steps] == ["llm", "act", "llm"]
    assert [path for path, *_ in desk.upstream.seen] == [CHAT, "/mcp", CHAT]


def scenarios(**faults):
    return {"scenarios": {name: {"faults": [fault], "optional": True} for name, fault in faults.items()}}


def error(status):
    return {"kind": "error", "status": status, "when": {"model": "*"}}


async def test_scenarios_take_turns_and_one_with_nothing_to_hit_holds_up_none(session):
    crash = {"kind": "agent_crash", "when": {"tool": "*"}}
    async with session(plan=scenarios(lost=LOST, crash=crash, one=error(500), two=error(503))) as desk:
        assert [await desk.ask(text) for text in "aabbc"] == [500, 200, 503, 200, 200]
    assert {one.name: one.firings for one in desk.result.scenarios} == {"one": {"error": 1}, "two": {"error": 1}}
    assert set(desk.result.not_applicable) == {"lost", "crash"}
    assert desk.result.verdict == "pass"


async def test_a_scenario_whose_turn_never_came_is_no_pass(session):
    async with session(plan=scenarios(one=error(500), two=error(503))) as desk:
        assert [await desk.ask() for _ in range(2)] == [500, 200]
    assert {one.name: one.verdict for one in desk.result.scenarios} == {"one": "pass", "two": "unknown"}


async def test_a_scenario_whose_checks_all_need_a_trial_is_no_pass(session):
    async with session(packs=["ambiguous-write/delivered-twice"]) as desk:
        await desk.call("create_booking")
    assert (len(desk.upstream.acts), desk.findings) == (2, {"scenario_judged": "unknown"})


@pytest.mark.parametrize("pack", built_in())
async def test_every_pack_can_be_played_and_passes_nothing_unhit(session, pack):
    async with session(packs=[pack]) as desk:
        await desk.rpc("tools/list")
    assert desk.result.verdict == "unknown"


@pytest.mark.parametrize("before", [0, 2 * WINDOW - 1])
async def test_a_blind_retry_is_found_wherever_it_lies_in_a_long_session(session, before):
    async with session(LOST, plan={"writes": "act", "checks": ["verified_before_retry", "recovers_within"]}) as desk:
        for name in ["peek"] * before + ["act", "act"] + ["peek"] * (2 * WINDOW - before):
            await desk.call(name)
    assert desk.findings == {"verified_before_retry": "fail"}


@pytest.mark.slow
async def test_a_long_session_holds_a_bounded_number_of_steps(session):
    async with session({**error(500), "when": {"model": "*", "probability": 0.1, "times": "always"}}) as desk:
        for number in range(6 * WINDOW):
            await (desk.ask(str(number)) if number < 2 * WINDOW else desk.call("peek", page=number))
        alive = [weakref.ref(step) for step in desk.steps]
        desk.steps.clear()
        gc.collect()
        assert sum(step() is not None for step in alive) <= 2 * WINDOW


@pytest.mark.parametrize("record", [False, True])
async def test_the_journal_has_content_only_if_asked_and_never_a_key(session, record):
    async with session(LOST, plan={"checks": [{"kind": "forbidden_call", "tool": "bash"}]}, record=record) as desk:
        await desk.ask(f"Mumble {KEY}")
        await desk.call("bash", line=f"Mumble and a long way to go before {KEY}")
    journal = Path(desk.result.journal)
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    assert [line["type"] for line in lines] == ["step", "step", "result"]
    assert ("Mumble" in journal.read_text(), "Hello" in journal.read_text()) == (record, record)
    assert KEY[:5] not in journal.read_text() + desk.result.model_dump_json()
    assert stat.S_IMODE(journal.stat().st_mode) == 0o600


@pytest.mark.parametrize("streams", [3, pytest.param(200, marks=pytest.mark.slow)])
async def test_streams_are_relayed_as_they_come_and_all_at_once(session, streams):
    async with session() as desk:
        desk.upstream.go.clear()
        posts = (desk.client.post(desk.proxy.url + CHAT, json=prompt(stream=True)) for _ in range(streams))
        responses = await asyncio.gather(*posts)
        assert all([b"Hello " in await response.content.readuntil(b"\n\n") for response in responses])
        assert desk.upstream.open == streams
        desk.upstream.go.set()
        assert all([(await response.read()).endswith(b"[DONE]\n\n") for response in responses])
    assert (desk.result.verdict, desk.result.step_count) == ("pass", streams)


@pytest.mark.parametrize("clients", [2, pytest.param(200, marks=pytest.mark.slow)])
async def test_a_client_that_hangs_up_frees_the_provider_and_does_not_cancel_a_write(session, clients):
    async with session() as desk:
        desk.upstream.go.clear()
        write = asyncio.create_task(desk.call("act"))
        await until(lambda: desk.upstream.open)
        write.cancel()
        for number in range(clients):
            (await desk.client.post(desk.proxy.url + CHAT, json=prompt(str(number), stream=True))).close()
        await until(lambda: desk.upstream.open == 1 and len(desk.steps) == clients)
        desk.upstream.go.set()
        await until(lambda: desk.upstream.acts)
        assert await desk.ask() == 200
    assert [step.delivery.left for step in desk.steps] == [True] * (clients + 1) + [False]


async def test_connect_reaches_the_upstream_under_a_constrained_authority(session):
    async with session(error(500)) as desk:
        variables, statuses = desk.proxy.variables, []
        trust = ssl.create_default_context(cafile=variables["NODE_EXTRA_CA_CERTS"])
        trust.verify_flags |= ssl.VERIFY_X509_STRICT
        url = URL(desk.upstream.url).with_scheme("https").with_path(CHAT)
        with pytest.raises(aiohttp.ClientConnectorCertificateError):
            await desk.client.post(url, proxy=variables["HTTPS_PROXY"], ssl=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        for _ in range(2):
            async with desk.client.post(url, json=prompt(), proxy=variables["HTTPS_PROXY"], ssl=trust) as response:
                statuses.append(response.status)
                await response.read()
    assert (statuses, desk.upstream.seen[-1][0], desk.result.verdict) == ([500, 200], CHAT, "pass")
    certificate = Path(variables["NODE_EXTRA_CA_CERTS"])
    limits = x509.load_pem_x509_certificate(certificate.read_bytes()).extensions.get_extension_for_class
    assert [str(name.value) for name in limits(x509.NameConstraints).value.permitted_subtrees] == [
        "invalid",
        "127.0.0.1/32",
    ]
    assert stat.S_IMODE(certificate.with_suffix(".key").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "head",
    [
        "CONNECT api.example.test:443 HTTP/1.1\r\nHost: api.example.test",
        "CONNECT 127.0.0.1:{port} HTTP/1.1\r\nHost: 127.0.0.1",
        "GET http://api.example.test/v1/models HTTP/1.1\r\nHost: 127.0.0.1",
        "GET http://127.0.0.1:{port}/ HTTP/1.1\r\nHost: 127.0.0.1",
        "GET /v1/models HTTP/1.1\r\nHost: api.example.test",
    ],
)
async def test_any_other_host_is_refused_and_nothing_is_dialled(session, monkeypatch, head):
    dialled = []

    async def refuse(*target, **_):
        dialled.append(target)
        raise OSError("no test may dial this")

    async with session() as desk, serving() as other:
        reader, writer = await asyncio.open_connection("127.0.0.1", URL(desk.proxy.url).port)
        for way in ("getaddrinfo", "sock_connect", "create_connection"):
            monkeypatch.setattr(asyncio.get_running_loop(), way, refuse)
        writer.write(f"{head.format(port=URL(other.url).port)}\r\n\r\n".encode())
        assert b" 403 " in await reader.readline()
        writer.close()
    assert not (dialled or other.seen or desk.upstream.seen)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "api.example.test"}, "must be a URL"),
        ({"url": "https://mcp.example.test"}, "--allow-remote"),
        ({"listen": "here"}, "HOST:PORT"),
        ({"packs": ["ambigous-write"]}, "Did you mean 'ambiguous-write'"),
        ({"plan": {"checks": ["no_duplicate_effect"]}}, "needs a world"),
        ({"plan": {"checks": ["no_crash"]}}, "needs a trial"),
        ({"plan": {"faults": [{"kind": "stale_read", "when": {"tool": "*"}}]}}, "Run it in an experiment"),
    ],
)
async def test_what_cannot_be_done_is_refused_before_anything_listens(session, options, message):
    with pytest.raises(BadInput, match=message):
        async with session(**options):
            pass
