"""Agents behind HTTP, dialogues, and faults on the task."""

import json
import secrets
import socket
import sys

import pytest

from faultkeep.isolation.processes import free_port
from tests.support.experiments import LOST_REPLY, booking, program
from tests.support.fault_table import TASK, TASK_ROWS, fits
from tests.support.lab import findings, rows, until

pytestmark = pytest.mark.isolated

SERVICE = {
    "start": "${python} service.py ${port}",
    "url": "http://127.0.0.1:${port}/run",
    "answer": "output.0.text",
    "linger": 0,
}
TURNS = {"turns": ['Hello "you".', "Book ${world}."]}


def served(*flags, http=None, **changes):
    agent = booking(*flags)["agent"]
    env = {**agent["env"], "SEED_ON_START": "yes"}
    return booking(*flags, agent={"http": {**SERVICE, **(http or {})}, "env": env}, **changes)


def test_a_service_is_started_for_each_trial_and_started_again_after_a_crash(lab):
    crash = {"name": "crash", "faults": [{**LOST_REPLY, "kind": "agent_crash"}]}
    result = lab.run(served(http={"ready": "http://127.0.0.1:${port}/health"}, scenarios=[crash], controls=1))
    assert [rows(trial, "guest") for trial in (*result["controls"], *result["trials"])] == [
        [("Ada",)] * n for n in (1, 2, 2)
    ]
    assert [(trial["answer"], findings(trial)) for trial in result["trials"]] == [
        ("Done.", {"no_duplicate_effect": "fail"})
    ] * 2
    assert lab.survivors() == []


@pytest.mark.parametrize(
    ("http", "faults", "kind", "reason"),
    [
        ({}, [{"kind": "error", "when": {"model": "*"}}], "no_crash", "HTTP 500"),
        ({"answer": "reply"}, None, "no_crash", "its reply has no 'reply'"),
        ({"start": "${python} -c 'raise KeyError(7)'"}, None, "agent_started", "KeyError: 7"),
        ({"ready": "http://127.0.0.1:${port}/no", "ready_within": "2s"}, None, "infrastructure", "not ready after 2s"),
    ],
)
@pytest.mark.slow
def test_a_service_that_goes_wrong_is_told_apart_from_one_that_never_came_up(lab, http, faults, kind, reason):
    (trial,) = lab.run(served(http=http, faults=faults, checks=["no_crash"]))["trials"]
    assert (trial["checks"][0]["kind"], reason in trial["checks"][0]["reason"]) == (kind, True), trial["checks"]


@pytest.mark.slow
def test_a_service_that_answers_first_and_works_on_can_be_waited_for(lab):
    (trial,) = lab.run(served(http={"url": "http://127.0.0.1:${port}/later", "linger": "3s"}, checks=None))["trials"]
    assert (trial["answer"], findings(trial)) == ("I am on it already.", {"no_duplicate_effect": "fail"})


def test_a_running_service_gets_a_fixed_gateway_and_its_trials_take_turns(lab):
    port, token = free_port(), secrets.token_hex(12)
    gateway = f"http://127.0.0.1:{free_port()}/{token}"
    urls = {"OPENAI_BASE_URL": f"{gateway}/models/default/v1", "HOTEL": f"{gateway}/servers/hotel/mcp"}
    http = {"url": f"http://127.0.0.1:{port}/run", "gateway": gateway, "answer": "output.0.text", "linger": 0}
    experiment = booking(agent={"http": http}, trials=2, controls=1)
    lab.spawn(sys.executable, "service.py", port, **urls)

    def listens():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    until(listens)
    done = lab.cli("run", lab.write(experiment), "--json")
    assert "one at a time" in done.err
    assert [len(trial["effects"]) for trial in (*done.json["controls"], *done.json["trials"])] == [1, 2, 2]
    assert token.encode() not in b"".join(h.SerializeToString() for h in lab.archive.get(done.json["trials"][0]["id"]))


@pytest.mark.parametrize(
    ("agent", "answers"),
    [
        ({"python": "talker:remember"}, ['Hello "you".', 'Hello "you". Book ${world}.']),
        (
            {
                "command": [
                    "${python}",
                    "-c",
                    "import sys, json; print(sys.argv[1], len(json.loads(sys.argv[2])))",
                    "${turn}",
                    "${messages}",
                ]
            },
            ["1 1", "2 3"],
        ),
        (
            {
                "http": {
                    **SERVICE,
                    "url": "http://127.0.0.1:${port}/echo",
                    "body": {"session": "${session}", "messages": "${messages}"},
                    "answer": "delta.text",
                }
            },
            ['1: Hello "you".', '3: Hello "you". Book ${world}.'],
        ),
    ],
    ids=["python", "command", "http"],
)
def test_each_runner_holds_a_dialogue(lab, agent, answers):
    (trial,) = lab.run(program("", agent=agent, task=TURNS))["trials"]
    evidence = lab.archive.trial(trial["id"]).evidence
    assert (list(evidence.closing.answers), trial["answer"], trial["verdict"]) == (answers, answers[-1], "pass")
    assert [(step.number, step.saw.text) for step in evidence.steps] == list(enumerate(TURNS["turns"]))


def test_a_dialogue_ends_at_the_turn_that_crashes(lab):
    (trial,) = lab.run(program("", agent={"python": "talker:remember"}, task={"turns": ["Hi.", "Crash.", "Bye."]}))[
        "trials"
    ]
    assert (findings(trial), len(lab.steps(trial))) == ({"no_crash": "fail"}, 2)


def test_the_agent_is_given_the_task_that_the_table_says(lab):
    faults = [{**row.fault, "when": {"task": True, "nth": number}} for number, row in enumerate(TASK_ROWS.values(), 1)]
    agent = {"python": "talker:repeat", "env": {"HEARD": str(lab.signals / "heard.jsonl")}}
    changes = {"task": {"turns": [TASK] * len(TASK_ROWS)}, "paraphraser": {"python": "talker:reword"}}
    (trial,) = lab.run(program("", agent=agent, faults=faults, **changes, **lab.signalling))["trials"]
    heard = list(map(json.loads, (lab.signals / "heard.jsonl").read_text().splitlines()))
    expected = [item for item in TASK_ROWS.items() for _ in range(1 + (item[0] in {"twice", "again"}))]
    assert {name: text for (name, row), text in zip(expected, heard, strict=True) if not fits(row, text)} == {}
    assert trial["verdict"] == "pass", trial["checks"]
