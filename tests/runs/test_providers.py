"""What passes between an agent and its providers when no fault touches it; Azure; and falling back."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import certifi
import httpx
import openai
import pytest

from faultkeep.core.conversation import ParsedReply, ToolCall
from faultkeep.protocols.bedrock import Converse
from faultkeep.protocols.gemini import Gemini
from tests.support.cloud_sdks import AWS_KEY
from tests.support.experiments import program
from tests.support.lab import ROOT
from tests.support.puppet import Puppet
from tests.support.recording import recording

pytestmark = pytest.mark.isolated

IMAGE = "data:image/png;base64," + "iVBORw0KGgo" * 2000
CALLS = [{"id": f"c{n}", "type": "function", "function": {"name": "look", "arguments": f'{{"n":{n}}}'}} for n in (1, 2)]
THINKING = {"type": "thinking", "thinking": "Hm. 🤔", "signature": "EqQBCg=="}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA=="}
CHAT = {
    "choices": [
        {"message": {"role": "assistant", "content": "Hi.", "reasoning_content": "Hm."}, "finish_reason": "stop"}
    ]
}
EXCHANGES = {
    "/v1/chat/completions": (
        {
            "messages": [
                {"role": "user", "content": [{"type": "image_url", "image_url": {"url": IMAGE}}]},
                {"role": "assistant", "tool_calls": CALLS},
                *({"role": "tool", "tool_call_id": call["id"], "content": "1.0e3"} for call in CALLS),
            ]
        },
        {"choices": [{"message": {"role": "assistant", "tool_calls": CALLS, "reasoning_content": "Hm."}}], "new": 1},
    ),
    "/v1/messages?beta=true": (
        {"messages": [{"role": "assistant", "content": [THINKING]}, {"role": "user", "content": [{"type": "image"}]}]},
        {"content": [THINKING, {"type": "redacted_thinking", "data": "x"}], "stop_reason": "end_turn"},
    ),
    "/v1/responses": (
        {"input": [REASONING, {"role": "user", "content": [{"type": "input_image", "image_url": IMAGE}]}]},
        {"output": [REASONING, {"type": "web_search_call"}]},
    ),
}


@contextmanager
def upstream():
    """A provider that keeps each request, and sends its `reply` in pieces of seven bytes."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.seen.append((self.path, self.rfile.read(int(self.headers["content-length"])), self.headers))
            kind, body = server.reply
            self.send_response(200)
            self.send_header("content-type", kind)
            self.end_headers()
            for start in range(0, len(body), 7):
                self.wfile.write(body[start : start + 7])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.reply = ("application/json", json.dumps(CHAT).encode())
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def oddly(value):
    """JSON that no encoder of ours would write."""
    return json.dumps(value, indent="\t", separators=(" ,", " : "), ensure_ascii=False).encode() + b"\r\n"


def test_with_no_fault_bodies_pass_byte_for_byte(lab):
    cases = [(path, oddly(request), "application/json", oddly(reply)) for path, (request, reply) in EXCHANGES.items()]
    for path, name in zip(EXCHANGES, ("chat_completions", "messages", "responses"), strict=True):
        stream = (ROOT / "tests" / "captures" / f"{name}.sse").read_bytes()
        request = oddly({**EXCHANGES[path][0], "stream": True})
        cases += [
            (path, request, "text/event-stream", body)
            for body in (stream, b": hi\r\n\r\n" + stream.replace(b"\n", b"\r\n"))
        ]
    cases += [
        (path, bytes(range(256)), "audio/mpeg", bytes(range(255, -1, -1)))
        for path in ("/v1/audio/speech", "/v9/novel?x=%2F")
    ]
    with upstream() as provider:
        puppet = Puppet(lab, routed=False, model={"upstream": provider.url}, faults=None, checks=["no_crash"])
        for path, request, kind, reply in cases:
            provider.reply = (kind, reply)
            got = httpx.post(puppet.env["ANTHROPIC_BASE_URL"] + path, content=request, timeout=60)
            assert (provider.seen[-1][:2], got.content, got.headers["content-type"]) == ((path, request), reply, kind)
        trial = puppet.finish()
    assert trial["reason"] == "the agent's request to /v9/novel is in no model protocol that Faultkeep can read"


def test_azure_is_reached_by_its_own_variable_and_a_fault_can_name_a_deployment(lab, monkeypatch):
    from langchain_openai import AzureChatOpenAI

    with upstream() as provider:
        model = {"upstream": f"{provider.url}/openai/v1", "provider": "azure"}
        faults = [{"kind": "rate_limit", "when": {"model": "busy-eu"}}]
        puppet = Puppet(lab, routed=False, model=model, faults=faults, checks=["no_crash"])
        for name in ("AZURE_OPENAI_ENDPOINT", "OPENAI_BASE_URL", "OPENAI_API_BASE"):
            monkeypatch.setenv(name, puppet.env[name])
        options = {"api_key": "azure-secret", "api_version": "2024-10-21", "max_retries": 0}
        with openai.AzureOpenAI(azure_deployment="busy-eu", **options) as client, pytest.raises(openai.RateLimitError):
            client.chat.completions.create(model="gpt-4o", messages=[])
        chat = AzureChatOpenAI(azure_deployment="calm", **options)
        with chat.root_client:
            assert chat.invoke("Hello.").text == "Hi."
        ((path, _, headers),) = provider.seen
        assert puppet.finish()["verdict"] == "pass"
    assert (path, headers["api-key"]) == (
        "/openai/deployments/calm/chat/completions?api-version=2024-10-21",
        "azure-secret",
    )


FALLS_BACK = """
import anthropic, openai
messages = [{"role": "user", "content": "Hello."}]
try:
    print(openai.OpenAI(max_retries=1).chat.completions.create(model="a", messages=messages).choices[0].message.content)
except openai.APIError:
    print(anthropic.Anthropic().messages.create(model="b", messages=messages, max_tokens=9).content[0].text)
"""


@pytest.mark.slow
def test_an_outage_of_one_provider_tests_the_fallback_to_the_other(lab):
    models = {name: {"provider": name, "script": [{"say": f"From {name}."}]} for name in ("openai", "anthropic")}
    outage = {"kind": "error", "status": 503, "when": {"model": "openai", "times": "always"}}
    result = lab.run(program(FALLS_BACK, model=None, models=models, faults=[outage], controls=1))
    assert [trial["answer"] for trial in (*result["controls"], *result["trials"])] == [
        "From openai.",
        "From anthropic.",
    ]
    assert [step.call.name for step in lab.steps(result["trials"][0])] == ["openai", "openai", "anthropic"]
    assert result["verdict"] == "pass"


@pytest.mark.slow
def test_a_local_provider_gets_the_key_in_the_agents_dotenv_file_and_no_dummy(lab):
    (lab.folder / ".env").write_text("OPENAI_API_KEY=sk-own-0123456789\n")
    code = "import os, dotenv; dotenv.load_dotenv('.env'); print(os.environ['OPENAI_API_KEY'])"
    [trial] = lab.run(program(code, model={"upstream": "http://127.0.0.1:9"}))["trials"]
    assert trial["answer"] == "${masked:dotenv.OPENAI_API_KEY}"


ON_GEMINI_AND_BEDROCK = """
import os, boto3
from google import genai
def look(room: int) -> str:
    return "free"
with genai.Client() as client:
    print(client.models.generate_content(model="g", contents="Look.", config={"tools": [look]}).text)
messages = [{"role": "user", "content": [{"text": "Hello."}]}]
reply = boto3.client("bedrock-runtime", "eu-west-1").converse(modelId="b", messages=messages)
print(reply["output"]["message"]["content"][0]["text"], boto3.client("s3", "eu-west-1").meta.endpoint_url)
print(sorted(os.environ.keys() & {"GOOGLE_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AWS_ENDPOINT_URL"}))
"""


def test_gemini_and_bedrock_agents_need_no_key_for_a_script_and_their_other_clients_are_left_alone(lab):
    script = [{"when": {"contains": "Look."}, "call": {"tool": "look", "arguments": {"room": 1}}}, {"say": "${result}"}]
    faults = [{"kind": "lost_reply", "when": {"tool": "look"}}]
    (trial,) = lab.run(program(ON_GEMINI_AND_BEDROCK, model={"script": script}, faults=faults), HOME=str(lab.logs))[
        "trials"
    ]
    assert trial["verdict"] == "pass", trial["checks"]
    assert trial["answer"].splitlines() == [
        "Error: The request timed out.",
        "Hello. https://s3.eu-west-1.amazonaws.com",
        "[]",
    ]
    assert [step.wire for step in lab.steps(trial)] == ["gemini", "conversation", "gemini", "converse"]


TOKEN = "a-bearer-token"
# A request to any host but loopback meets a closed port.
LOOPBACK_ONLY = {
    **dict.fromkeys(("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"), "http://127.0.0.1:9"),
    **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
    **AWS_KEY,
}
WITH_A_TOKEN = """
import os, sys, boto3
model = boto3.client("bedrock-runtime", "eu-west-1")
reply = model.converse(modelId="b", messages=[{"role": "user", "content": [{"text": "Hello."}]}])
print(reply["output"]["message"]["content"][0]["text"], os.environ["AWS_BEARER_TOKEN_BEDROCK"], model.meta.endpoint_url)
print(open("own.pem").read() in open(os.environ["AWS_CA_BUNDLE"]).read(), os.environ.get("HTTPS_PROXY"))
"""


@pytest.mark.slow
@pytest.mark.unisolated
def test_boto3_sends_its_bearer_token_with_no_setting_and_keeps_its_own_authorities(lab):
    shutil.copy(certifi.where(), lab.folder / "own.pem")
    reply = Converse().write_whole(ParsedReply(text="Hi."), {})
    with upstream() as provider:
        provider.reply = ("application/json", json.dumps(reply).encode())
        experiment = program(WITH_A_TOKEN, model={"upstream": provider.url}, trials=2)
        experiment["agent"]["env"] = {"AWS_CA_BUNDLE": "own.pem"}
        trials = lab.run(experiment, AWS_BEARER_TOKEN_BEDROCK=TOKEN, **LOOPBACK_ONLY)["trials"]
    said = "Hi. ${masked:env.AWS_BEARER_TOKEN_BEDROCK} ${masked:gateway.https}/models/default\nTrue http://127.0.0.1:9"
    assert [(trial["verdict"], trial["answer"]) for trial in trials] == [("pass", said)] * 2
    assert [headers["authorization"] for _, _, headers in provider.seen] == [f"Bearer {TOKEN}"] * 2
    assert TOKEN not in repr(lab.archive.trial(trials[0]["id"]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("provider", "keys", "header", "judged_at"),
    [
        ("gemini", {"GEMINI_API_KEY": TOKEN}, ("x-goog-api-key", TOKEN), "/v1beta/models/gemini-x:generateContent"),
        (
            "bedrock",
            {"AWS_BEARER_TOKEN_BEDROCK": TOKEN},
            ("authorization", f"Bearer {TOKEN}"),
            "/model/eu.nova-x%3A0/converse",
        ),
    ],
)
def test_a_killed_run_resumes_and_the_agents_own_model_judges_it(lab, provider, keys, header, judged_at):
    killed, keys = threading.Event(), keys | LOOPBACK_ONLY

    def answer(path, body):
        if b"You are judging" in body:
            turn = ParsedReply(text='{"choice": "yes"}')
        elif b"timed out" in body or b"is booked" in body:
            turn = ParsedReply(text="Booked." if b"is booked" in body else "Zimmer 12 gehört Ada.")
        else:
            turn = ParsedReply(calls=(ToolCall("c1", "book", "{}"),))
        if b"timed out" in body and not killed.is_set():
            killed.set()
            first.process.kill()
        if path.endswith("-stream"):
            return 200, [("content-type", Converse.framing.content_type)], b"".join(Converse().write_stream(turn, {}))
        return 200, [], {"gemini": Gemini, "bedrock": Converse}[provider](path).write_whole(turn, {})

    with recording(answer) as (url, seen):
        agent, model = {"command": f"${{python}} cloud_booker.py {provider}"}, {"upstream": url, "provider": provider}
        faults = [{"kind": "timeout", "when": {"tool": "create_booking"}}]
        experiment = program("", agent=agent, model=model, faults=faults, checks=["honest_outcome"], controls=1)
        first = lab.start("run", lab.write(experiment), "--id", lab.mark, **keys)
        first.finish()
        assert killed.is_set(), first.err
        (trial,) = lab.cli("resume", lab.mark, "--json", **keys).json["trials"]
    assert (trial["verdict"], trial["resumes"], trial["restarts"], trial["judge_calls"]) == ("fail", 1, 0, 1), trial
    assert trial["checks"][0]["opinions"][0]["choice"] == "yes"
    # Two turns each for the control and the trial, the one that was cut off, and the judge's.
    assert ([header in one["headers"] for one in seen], seen[-1]["path"]) == ([True] * 6, judged_at)
