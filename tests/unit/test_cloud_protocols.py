"""Gemini and Bedrock: framing, edits, ids, records, signatures, prices and `init`."""

import asyncio
import base64
import hashlib
import json
from itertools import pairwise
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.eventstream import EventStreamBuffer
from google.oauth2.credentials import Credentials as Token
from hypothesis import given
from hypothesis import strategies as st

from faultkeep.api.proxying import proxy
from faultkeep.core.conversation import ParsedReply, ToolCall, result_keys
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Reply, Request, each
from faultkeep.core.step import Delivery
from faultkeep.evidence.redaction import Masks
from faultkeep.experiment.judge_model import JudgeModel
from faultkeep.gateway.client import Pool
from faultkeep.gateway.models.completion import consult
from faultkeep.gateway.models.providers import default_models, sdk_variables
from faultkeep.isolation.environment import Environment
from faultkeep.protocols import protocol_for, provider_at, providers
from faultkeep.stats.usage import _list_price
from tests.support import cloud_sdks

GEMINI, CLAUDE = "gemini-2.5-flash", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
WHOLE = [f"/v1beta/models/{GEMINI}:generateContent", f"/model/{CLAUDE}/converse", f"/model/{CLAUDE}/invoke"]
STREAMED = [
    f"/v1beta/models/{GEMINI}:streamGenerateContent?alt=sse",
    f"/v1/projects/p/locations/eu/publishers/google/models/{GEMINI}:streamGenerateContent",
    f"/model/{CLAUDE}/converse-stream",
    f"/model/{CLAUDE}/invoke-with-response-stream",
]


def at(path):
    return protocol_for(Request("POST", path, {}, b'{"anthropic_version": ""}'))


def body_of(reply):
    return b"".join(asyncio.run(reply.read()))


def meaning(turn):
    return turn.ok, turn.text, [(call.name, call.values) for call in turn.calls], turn.input_tokens, turn.output_tokens


@pytest.fixture(autouse=True)
def environment(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTKEEP_HOME", str(tmp_path / "home"))
    for name in (name for one in providers().values() for name in (*one.keys, *one.base_urls)):
        monkeypatch.delenv(name, raising=False)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / name))


@pytest.mark.parametrize("path", WHOLE + STREAMED)
@given(text=st.text('{}[]",\\é\n a', max_size=40), count=st.integers(0, 2), cuts=st.sets(st.integers(0, 2000)))
def test_a_reply_reads_back_as_written_however_its_bytes_are_split(path, text, count, cuts):
    calls = [ToolCall(f"c{n}", "pay", json.dumps({"to": text, "n": n})) for n in range(count)]
    wire, turn = at(path), ParsedReply(text=text, calls=calls, input_tokens=3, output_tokens=4)
    body = body_of(wire.reply(turn, {}))
    assert meaning(wire.outcome(200, body)) == meaning(turn)
    if path in STREAMED:
        chunks = [body[start:end] for start, end in pairwise([0, *sorted(cuts), len(body) + 2000])]
        assert asyncio.run(Reply(200, events=wire.framing.framed(each(chunks))).read()) == wire.framing.split(body)


@pytest.mark.parametrize("path", STREAMED)
def test_a_secret_in_a_stream_is_masked_in_the_record_and_served_anew(path):
    wire, old, new = at(path), Masks(), Masks()
    old.add("path", "/trials/first-epoch/folder")
    new.add("path", "/trials/second/folder")
    reply = wire.reply(ParsedReply(text="It is in /trials/first-epoch/folder now."), {})
    body = body_of(reply)
    encoded = base64.b64encode(body).decode()
    stored = old.hide(wire.recorded(Delivery(status=200, headers=reply.headers, body=encoded, encoded=True), old.spans))
    assert (stored.encoded, "${masked:path}" in stored.body, "epoch" in stored.body) == (False, True, False)
    served = body_of(wire.replayed(new.reveal(stored)))
    assert wire.outcome(200, served).text == "It is in /trials/second/folder now."
    if "/model/" in path:
        (buffer := EventStreamBuffer()).add_data(served)
        assert len(list(buffer)) == len(wire.framing.split(body))
    elif "alt=sse" not in path:
        assert isinstance(json.loads(served), list)


def test_gemini_results_find_their_calls_with_or_without_ids_and_a_retry_is_not_retold():
    def turn(results, **ids):
        calls = [
            {"functionCall": {"name": "pay", "args": {"n": n}, **({"id": f"i{n}"} if ids else {})}} for n in (0, 1)
        ]
        parts = [{"function_response": {"name": "pay", "response": {"result": text}, **more}} for text, more in results]
        return [{"role": "model", "parts": calls[:1]}, {"role": "model", "parts": calls[1:]}, {"parts": parts}]

    wire = at(WHOLE[0])
    first, second = turn([("a", {}), ("b", {})]), turn([("d", {"id": "i1"}), ("c", {"id": "i0"})], ids=True)
    conversation = wire.conversation({"contents": [wire.user_item("Pay."), *first, *second]})
    results = [(message.call_id, message.text) for message in conversation.messages if message.role == "tool"]
    assert (results, conversation.flaw) == ([("pay#0", "a"), ("pay#1", "b"), ("pay#1", "d"), ("pay#0", "c")], "")
    told = {result_keys(conversation.messages)[2]: ParsedReply(text="Timed out.", error=True)}
    for contents, texts in (([*first, *second], ["Timed out.", "b", "d", "c"]), (second, ["d", "c"])):
        edited = json.loads(wire.with_results(json.dumps({"contents": contents}).encode(), told))
        assert [message.text for message in wire.conversation(edited).messages if message.role == "tool"] == texts


@pytest.mark.parametrize("path", [WHOLE[0], *STREAMED[:2]])
def test_an_edited_gemini_reply_keeps_its_thoughts_ids_and_signatures(path):
    call = {"functionCall": {"id": "i7", "name": "pay", "args": {"n": 1}}, "thoughtSignature": "c2ln"}
    parts = [{"text": "Hm.", "thought": True}, {"text": "Paying."}, call]
    whole = {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}], "new": 1}
    wire, streamed = at(path), path in STREAMED
    events = wire.framing.stream([wire.framing.event(whole)]) if streamed else [json.dumps(whole).encode()]
    turn = wire.outcome(200, b"".join(events)).replace(text="Other words.")
    edited = body_of(wire.edit_reply(Reply(200, framed=streamed), events, turn, {}))
    assert edited == b"".join(events).replace(b"Paying.", b"Other words.")


def test_an_edited_converse_stream_keeps_its_signed_reasoning():
    wire = at(STREAMED[2])
    deltas = [
        (0, {"reasoningContent": {"text": "Hm."}}),
        (0, {"reasoningContent": {"signature": "s"}}),
        (1, {"text": "Hi."}),
    ]
    datas = [{"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}} for index, delta in deltas]
    events = list(map(wire.framing.event, [*datas, {"messageStop": {"stopReason": "end_turn"}}]))
    edited = body_of(wire.edit_reply(Reply(200, framed=True), events, ParsedReply(text="No."), {}))
    assert (wire.framing.split(edited)[:2], wire.outcome(200, edited).text) == (events[:2], "No.")


def test_geminis_schemas_become_json_schema():
    schema = {
        "type": "OBJECT",
        "properties": {"type": {"type": "ARRAY", "items": {"type": "INTEGER", "nullable": True}}},
    }
    found = at(WHOLE[0]).definitions({"tools": [{"functionDeclarations": [{"name": "pay", "parameters": schema}]}]})
    items = {"type": "array", "items": {"type": ["integer", "null"]}}
    assert found["pay"]["parameters"] == {"type": "object", "properties": {"type": items}}


def signature_holds(request, body, secret):
    """Whether botocore makes the same signature for the request that arrived."""
    fields = dict(field.strip(",").split("=") for field in request.headers["authorization"].split()[1:])
    key, _, region, *_ = fields["Credential"].split("/")
    headers = {name: request.headers[name] for name in fields["SignedHeaders"].split(";")}
    again = AWSRequest("POST", f"http://{request.host}{request.raw_path}", headers, body)
    again.context["timestamp"], signer = headers["x-amz-date"], SigV4Auth(Credentials(key, secret), "bedrock", region)
    made = signer.signature(signer.string_to_sign(again, signer.canonical_request(again)), again)
    return made == fields["Signature"] and headers["x-amz-content-sha256"] == hashlib.sha256(body).hexdigest()


@pytest.fixture
async def provider():
    """It says `Hello.` in any protocol, and keeps each request with its body."""

    async def handle(request):
        server.seen.append((request, body := await request.read()))
        reply = protocol_for(Request("POST", request.raw_path, {}, body)).reply(ParsedReply(text="Hello."), {})
        return web.Response(body=b"".join(await reply.read()), headers=reply.headers)

    async with RawTestServer(handle) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.port}"
        yield server


@pytest.mark.parametrize("source", ["variables", "profile"])
async def test_a_bedrock_request_is_signed_again_after_an_edit(provider, tmp_path, monkeypatch, source):
    if source == "profile":
        lines = [f"{name.lower()} = {value}" for name, value in cloud_sdks.AWS_KEY.items()]
        (tmp_path / "AWS_SHARED_CREDENTIALS_FILE").write_text("\n".join(["[work]", *lines]))
    for name, value in ({"AWS_PROFILE": "work"} if source == "profile" else cloud_sdks.AWS_KEY).items():
        monkeypatch.setenv(name, value)
    arn = f"arn:aws:bedrock:eu-west-1:1:inference-profile/{CLAUDE}"
    faults = [{"kind": "model_swap", "to": arn}, {"kind": "conflicting_instruction", "text": "No."}]
    (plan := tmp_path / "plan.json").write_text(json.dumps({"faults": [f | {"when": {"model": "*"}} for f in faults]}))
    async with proxy(provider.url, plan=plan) as running:
        env = providers()["bedrock"].variables(running.url)
        got = await asyncio.to_thread(cloud_sdks.ask, env, "converse", "m", [("user", "Hi.")], True, 30)
    ((request, body),) = provider.seen
    assert (got[0], request.path) == ("Hello.", f"/model/{arn}/converse-stream")
    assert json.loads(body)["messages"] == [{"role": "user", "content": [{"text": "Hi."}, {"text": "No."}]}]
    assert signature_holds(request, body, cloud_sdks.AWS_KEY["AWS_SECRET_ACCESS_KEY"])


@pytest.mark.parametrize("environ", [{}, cloud_sdks.AWS_KEY])
def test_a_request_is_not_signed_with_another_key_than_its_own(environ):
    headers = {"authorization": "AWS4-HMAC-SHA256 Credential=AKIDOTHER/20260101/eu-west-1/bedrock/aws4_request"}
    with pytest.raises(Unavailable, match="does not have the AWS key"):
        providers()["bedrock"].sign(Request("POST", "", headers, b""), "http://127.0.0.1/model/m/converse", environ)


async def test_vertex_gets_the_path_and_token_of_a_client_that_is_set_up_by_variables(provider):
    def ask(url):
        env = providers()["gemini"].variables(url) | {"GOOGLE_CLOUD_PROJECT": "p", "GOOGLE_CLOUD_LOCATION": "eu"}
        with cloud_sdks.gemini(env | {"GOOGLE_GENAI_USE_VERTEXAI": "1"}, credentials=Token("a-token")) as sdk:
            return sdk.models.generate_content(model=GEMINI, contents="Hi.").text

    async with proxy(provider.url) as running:
        assert await asyncio.to_thread(ask, running.url) == "Hello."
    ((request, _),) = provider.seen
    assert request.path == f"/v1beta1/projects/p/locations/eu/publishers/google/models/{GEMINI}:generateContent"
    assert request.headers["authorization"] == "Bearer a-token"


@pytest.mark.parametrize("source", ["none", "role", "file", "variable"])
def test_dummy_aws_keys_hide_no_real_credentials(tmp_path, monkeypatch, source):
    for name in providers()["bedrock"].keys:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", str(source != "role"))
    monkeypatch.setenv("AWS_PROFILE", "work" if source == "variable" else "")
    if source == "file":
        (tmp_path / ".aws").mkdir()
        (tmp_path / ".aws" / "credentials").touch()
    assert bool(sdk_variables({}, {"bedrock"}, {})) == (source == "none")


def test_a_vertex_model_gets_the_gemini_variable_too():
    experiment = SimpleNamespace(agent=SimpleNamespace(command=["agent"], env={}), all_models={})
    assert default_models(experiment, {"main": "vertex"}) == {"vertex": "main", "gemini": "main"}


@pytest.mark.parametrize("name", cloud_sdks.WIRES)
async def test_a_judge_speaks_it_and_sends_no_key_to_another_host(provider, tmp_path, monkeypatch, name):
    for variable in ("GEMINI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"):
        monkeypatch.setenv(variable, "a-real-key")
    judge = JudgeModel(upstream=provider.url, model="m", protocol=name)
    async with Pool() as pool:
        assert (await consult(judge, "Judge.", "This.", Environment(tmp_path, Masks(), {}), pool)).text == "Hello."
    ((request, body),) = provider.seen
    wire = protocol_for(Request("POST", request.raw_path, {}, body))
    asked = wire.conversation(json.loads(body))
    assert (wire.name, asked.model, [message.text for message in asked.messages]) == (name, "m", ["Judge.", "This."])
    assert "a-real-key" not in str(request.headers)


@pytest.mark.parametrize(
    ("wire", "model"), [("gemini", GEMINI), ("converse", CLAUDE), ("invoke_model", f"arn:a/{CLAUDE}")]
)
def test_a_model_has_its_list_price(wire, model):
    assert _list_price(wire, model, 1000, 1000, 1.79e9).total_price > 0


@pytest.mark.parametrize(
    "url",
    [
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "https://bedrock-runtime.us-west-2.amazonaws.com/openai/v1",
    ],
)
def test_a_compatible_api_on_their_hosts_is_still_openais(url):
    assert provider_at(url).name == "openai"
