"""A replay calls no provider, or says that it may; and a resume does not pay for embeddings again."""

import base64
import json
import random
import threading

import pytest

from tests.support.recording import recording

pytestmark = pytest.mark.isolated

TASK = "Say what you know."
SLOW = {"kind": "latency", "delay": "1ms", "when": {"model": "*"}}


def answer(path, body):
    if path.endswith("/embeddings"):
        return 200, [], {"data": [{"embedding": base64.b64encode(random.Random(body).randbytes(6144)).decode()}]}
    message = {"role": "assistant", "content": "Tell me what you know."}
    return 200, [], {"id": "c", "choices": [{"message": message, "finish_reason": "stop"}]}


def retrieving(url, **changes):
    agent = {"command": "${python} retriever.py"}
    own = {"controls": 0, "trials": 1, "checks": ["no_crash"], "faults": [SLOW]}
    return {"task": TASK, "agent": agent, "model": {"upstream": url}, **own, **changes}


@pytest.mark.slow
def test_embeddings_and_a_paraphrase_replay_from_a_case_and_a_new_request_diverges(lab):
    fault = {"kind": "input_mutation", "mode": "paraphrase"}
    with recording(answer) as (url, seen):
        result = lab.run(retrieving(url, faults=[fault], paraphraser={"upstream": url, "model": "m"}))
        assert (result["verdict"], len(seen)) == ("pass", 5)
        assert lab.cli("export", result["trials"][0]["id"], "-o", "case.yaml", "--json").json["not_offline"] == []
        same = lab.cli("replay", "case.yaml", "--json").json
        assert (same["verdict"], same["recorded_calls"], same["diverged_at"]) == ("pass", 4, None), same["reason"]
        program = lab.folder / "retriever.py"
        program.write_text(program.read_text().replace("The answer.", "Another answer."))
        changed = lab.cli("replay", "case.yaml", "--json").json
        assert changed["verdict"] == "unknown"
        assert changed["divergence"]["what"] == "the record has no reply to this request to /v1/embeddings"
        assert len(seen) == 5


@pytest.mark.slow
def test_a_model_that_goes_round_the_gateway_is_not_said_to_come_from_the_record(lab):
    with recording(answer) as (url, _):
        agent = {"command": f"env OPENAI_BASE_URL={url} ${{python}} retriever.py"}
        faults = [{"kind": "input_mutation"}]
        trial = lab.run(retrieving(url, agent=agent, model=None, faults=faults))["trials"][0]["id"]
        exported, replayed = lab.cli("export", trial, "-o", "case.yaml"), lab.cli("replay", "case.yaml")
    for said in (exported.out, replayed.out):
        assert "not offline: the record holds no model call" in said
    assert "with no recorded model reply" in replayed.out and "from the record" not in replayed.out


@pytest.mark.slow
def test_a_resume_takes_embeddings_from_the_record(lab):
    killed = threading.Event()

    def killing(path, body):
        if len(json.loads(body).get("messages", ())) == 3 and not killed.is_set():
            killed.set()
            first.process.kill()
        return answer(path, body)

    with recording(killing) as (url, seen):
        first = lab.start("run", lab.write(retrieving(url)), "--id", "crashed")
        assert killed.wait(90)
        first.process.wait()
        result = lab.cli("resume", "crashed", "--json").json
    assert (result["verdict"], [one["mode"] for one in result["trials"][0]["epochs"]]) == ("pass", ["start", "resume"])
    embedded = [json.loads(one["body"])["input"] for one in seen if one["path"].endswith("/embeddings")]
    assert embedded == [TASK, "The answer."]
