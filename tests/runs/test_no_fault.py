"""With no fault, a provider gets the same requests through a trial as directly, and the agent the same replies."""

import gzip
import json
import re
import sys

import pytest

from tests.support.lab import ROOT
from tests.support.recording import recording

KEYS = dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "AWS_ACCESS_KEY_ID"], "test")
KEYS |= {"AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"}
PER_REQUEST = {"connection", "amz-sdk-invocation-id", "x-amz-date", "x-amz-content-sha256"}
COOKIES = [("set-cookie", "a=1; Path=/"), ("set-cookie", "b=2; Path=/")]
STREAMS = {"completions": "chat_completions", "responses": "responses", "messages": "messages"}
GEMINI = {"candidates": [{"content": {"role": "model", "parts": [{"text": "Hi."}]}, "finishReason": "STOP"}]}
WHOLE = {
    "m:generateContent": GEMINI,
    "e:batchEmbedContents": {"embeddings": [{"values": [0.25, 0.5]}]},
    "converse": {"output": {"message": {"role": "assistant", "content": [{"text": "Hi."}]}}, "stopReason": "end_turn"},
    "completions": {
        "id": "c",
        "choices": [{"message": {"role": "assistant", "content": "Hi."}, "finish_reason": "stop"}],
    },
    "messages": {
        "id": "m",
        "role": "assistant",
        "content": [{"type": "text", "text": "Hi."}],
        "stop_reason": "end_turn",
    },
    "embeddings": {"data": [{"embedding": [0.25, 0.5]}]},
    "count_tokens": {"input_tokens": 7},
}


def answer(path, body):
    asked, kind = json.loads(body or "{}"), path.partition("?")[0].rpartition("/")[2]
    if status := {"busy": 429, "refused": 400}.get(asked.get("model")):
        return status, [*COOKIES, ("retry-after-ms", "1")], {"error": {"message": "Not now."}}
    if asked.get("stream"):
        stream = (ROOT / "tests" / "captures" / f"{STREAMS[kind]}.sse").read_bytes()
        return 200, [("content-type", "text/event-stream")], stream
    if kind == "m:streamGenerateContent":
        return 200, [("content-type", "text/event-stream")], f"data: {json.dumps(GEMINI)}\r\n\r\n".encode()
    if path.startswith("/model/"):
        # boto3 asks for no compression.
        return 200, COOKIES, WHOLE.get(kind, {"id": kind})
    packed = gzip.compress(json.dumps(WHOLE.get(kind, {"id": kind})).encode())
    return 200, [*COOKIES, ("content-type", "application/json"), ("content-encoding", "gzip")], packed


def end_to_end(request):
    """`request` without what is about one connection, or is new each time, as a SigV4 signature is."""
    headers = {name: re.sub(r"/\d{8}/|SignedHeaders=.*", "", value) for name, value in request["headers"]}
    # boto3 lists its features in the order of a set.
    headers["user-agent"] = sorted(re.split("[ ,/]", headers["user-agent"]))
    return {**request, "headers": {name: value for name, value in headers.items() if name not in PER_REQUEST}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "providers", "count"),
    [("sdk_tour.py", ["openai", "anthropic"], 13), ("cloud_tour.py", ["gemini", "bedrock"], 6)],
)
def test_the_providers_sdks_behave_as_they_do_without_faultkeep(lab, program, providers, count):
    with recording(answer) as (url, seen):
        urls = dict.fromkeys(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"], url)
        direct = lab.spawn(sys.executable, program, OPENAI_BASE_URL=f"{url}/v1", **urls, **KEYS)
        expected, requests = direct.finish().json, list(map(end_to_end, seen))
        seen.clear()
        agent = {"command": ["${python}", program], "env": KEYS}
        models = {name: {"provider": name, "upstream": url} for name in providers}
        result = lab.run(
            {"task": "Tour.", "agent": agent, "models": models, "checks": ["no_crash"], "controls": 0, "trials": 1}
        )
    assert result["verdict"] == "pass", result["trials"][0]["checks"]
    assert list(map(end_to_end, seen)) == requests and len(requests) == count
    assert json.loads(lab.archive.trial(result["trials"][0]["id"]).evidence.answer) == expected
