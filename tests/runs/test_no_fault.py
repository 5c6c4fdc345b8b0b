"""With no fault, a provider gets the same requests through a trial as directly, and the agent the same replies."""

import gzip
import json
import sys

import pytest

from tests.support.lab import ROOT
from tests.support.recording import recording

COOKIES = [("set-cookie", "a=1; Path=/"), ("set-cookie", "b=2; Path=/")]
STREAMS = {"completions": "chat_completions", "responses": "responses", "messages": "messages"}
WHOLE = {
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
    packed = gzip.compress(json.dumps(WHOLE.get(kind, {"id": kind})).encode())
    return 200, [*COOKIES, ("content-type", "application/json"), ("content-encoding", "gzip")], packed


def end_to_end(request):
    return {**request, "headers": [header for header in request["headers"] if header[0] != "connection"]}


@pytest.mark.slow
def test_the_providers_sdks_behave_as_they_do_without_faultkeep(lab):
    keys = {"OPENAI_API_KEY": "test", "ANTHROPIC_API_KEY": "test"}
    with recording(answer) as (url, seen):
        direct = lab.spawn(sys.executable, "sdk_tour.py", OPENAI_BASE_URL=f"{url}/v1", ANTHROPIC_BASE_URL=url, **keys)
        expected, requests = direct.finish().json, list(map(end_to_end, seen))
        seen.clear()
        agent = {"command": "${python} sdk_tour.py", "env": keys}
        tour = {"task": "Tour.", "agent": agent, "model": {"upstream": url}, "checks": ["no_crash"]}
        result = lab.run({**tour, "controls": 0, "trials": 1})
    assert result["verdict"] == "pass", result["trials"][0]["checks"]
    assert list(map(end_to_end, seen)) == requests and len(requests) == 13
    assert json.loads(lab.archive.trial(result["trials"][0]["id"]).evidence.answer) == expected
