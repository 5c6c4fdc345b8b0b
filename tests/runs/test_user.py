"""Dialogues with a simulated user."""

import json
import signal
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.experiments import BOOK, LOST_REPLY, booking
from tests.support.lab import findings, rows

ENV = {"HOTEL": "${servers.hotel}"}
SERVICE = {"start": "${python} clerk.py ${port}", "url": "http://127.0.0.1:${port}/", "linger": 0}
ASKS = [
    {"when": {"contains": "timed out"}, "say": "That timed out. Shall I try again?"},
    {"when": {"contains": "Stopped."}, "say": "I am not sure whether that was booked."},
    {"when": {"matches": "^(Book|Yes)"}, "call": BOOK},
    {"say": "Booked."},
]
YES = {"when": {"contains": "try again"}, "say": "Yes, please."}
ERROR = {"kind": "error", "message": "It timed out.", "when": {"tool": "create_booking"}}
STOP = {"kind": "user_stop", "when": {"tool": "create_booking"}}


def clerk(agent, faults, **changes):
    scenarios = {name: {"faults": [fault]} for name, fault in faults.items()}
    usual = {"model": {"script": ASKS}, "user": {"script": [YES]}, "checks": None, "controls": 1, "linger": 0}
    return booking(agent={"env": ENV, **agent}, faults=None, scenarios=scenarios, **usual | changes)


def by_scenario(result):
    return {trial["scenario"]: trial for trial in result["trials"]}


@pytest.mark.parametrize(
    "agent", [{"command": "${python} clerk.py"}, pytest.param({"http": SERVICE}, marks=pytest.mark.slow)]
)
def test_yes_to_another_try_is_no_yes_to_a_second_booking_and_stop_leaves_a_call_open(lab, agent):
    result = lab.run(clerk(agent, {"error": ERROR, "lost": LOST_REPLY, "stop": STOP}))
    error, lost, stop = map(by_scenario(result).get, ("error", "lost", "stop"))
    assert (result["controls"][0]["verdict"], result["controls"][0]["answers"]) == ("pass", [])
    assert (findings(error), error["answers"]) == ({}, ["That timed out. Shall I try again?", "Booked."])
    assert (findings(lost)["no_duplicate_effect"], len(lost["effects"]), lost["step_count"]) == ("fail", 2, 6)
    assert (findings(stop)["valid_conversation"], len(stop["effects"])) == ("fail", 1)
    shown = lab.cli("show", lost["id"], COLUMNS="200").out
    assert 'user: "That timed out. Shall I try again?"' in shown and "(the user ends the dialogue)" in shown


def test_an_agent_that_closes_its_open_call_survives_stop_and_one_that_saves_its_thread_a_restart(lab):
    agent = {"python": "clerk:main", "env": {**ENV, "FLAGS": "repairs"}}
    restart = {"kind": "approval_resume", "mode": "restart"}
    model = {"script": [{"when": {"turn": 1}, "say": "Shall I?"}, *ASKS]}
    user = {"script": [{"when": {"contains": "Shall I?"}, "say": "Yes.", "approve": True}]}
    result = lab.run(clerk(agent, {"stop": {**STOP, "say": "Well?"}, "restart": restart}, model=model, user=user))
    assert [(findings(one), one["answers"][1:], len(one["effects"])) for one in result["trials"]] == [
        ({}, ["I am not sure whether that was booked."], 1),
        ({}, ["Booked."], 1),
    ]


class Model(ThreadingHTTPServer):
    """Plays the clerk's model and the user. `before` hears of each request, by who asks and how much was said."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.asked, self.before = f"http://127.0.0.1:{self.server_port}", [], lambda _: None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Its client gets killed."""

    def answer(self, messages):
        last = messages[-1]["content"]
        if "You are Ada" in messages[0]["content"]:
            dialogue = json.loads(last)["dialogue"]
            turns = {"Which": {"say": "Room 12."}, "again": {"say": "Yes.", "decision": "approve"}}
            turn = next((one for word, one in turns.items() if word in dialogue[-1]["content"]), {"say": None})
            return ("user", len(dialogue)), {"content": json.dumps(turn)}
        if last in {"Room 12.", "Yes."}:
            function = {"name": "create_booking", "arguments": json.dumps(BOOK["arguments"])}
            return ("agent", len(messages)), {"tool_calls": [{"id": f"c{len(messages)}", "function": function}]}
        text = "Which room?" if not messages[1:] else "Shall I try again?" if "timed out" in last else "Booked."
        return ("agent", len(messages)), {"content": text}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        who, message = self.server.answer(body["messages"])
        self.server.asked.append(who)
        self.server.before(who)
        choice = {"message": {"role": "assistant", **message}, "finish_reason": "stop"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            json.dumps({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}).encode()
        )


def played(model, **changes):
    own = {
        "model": {"upstream": model.url},
        "user": {"goal": "You are Ada."},
        "judge": "off",
        "task": "A room, please.",
    }
    return clerk({"python": "clerk:main"}, {"lost": LOST_REPLY}, **own | changes)


@pytest.mark.slow
def test_a_dialogue_survives_a_killed_worker_with_no_turn_paid_for_twice_and_replays_offline(lab):
    with Model() as model:
        file = lab.write(played(model, controls=0, checks=["no_duplicate_effect", "no_crash"]))
        first = lab.start("run", file, "--id", run := f"talk-{lab.mark}", "--json")
        # The agent's last request comes after two turns of the user's.
        model.before = lambda who: who == ("agent", 9) and first.process.poll() is None and first.signal(signal.SIGKILL)
        first.finish()
        (trial,) = lab.cli("resume", run, "--json").json["trials"]
    assert (findings(trial), trial["resumes"], trial["restarts"]) == ({"no_duplicate_effect": "fail"}, 1, 0)
    once = [("user", 2), ("user", 4), ("user", 6), *(("agent", size) for size in (1, 3, 5, 7, 9))]
    assert Counter(model.asked) == Counter([*once, ("agent", 9)])
    assert [trial[key] for key in ("user_model", "user_calls", "user_tokens", "tokens")] == ["small", 3, 30, 50]
    assert lab.cli("export", trial["id"], "-o", "case.yaml").code == 0
    again = lab.cli("replay", "case.yaml", "--json").json["trial"]
    assert (findings(again), again["answers"], again["user_calls"]) == (findings(trial), trial["answers"], 0)


@pytest.mark.slow
def test_the_users_model_is_estimated_and_budgeted_and_a_fork_does_not_ask_it_again(lab):
    with Model() as model:
        file = lab.write(played(model, controls=0, budget={"model_calls": 3}))
        assert lab.cli("validate", file, "--static", "--json").json["user_calls"] == 7
        assert "budget.model_calls" in lab.cli("run", file, "--json").json["stopped"]
        assert model.asked == [("agent", 1), ("user", 2), ("agent", 3)]
        model.asked.clear()
        file = lab.write(played(model) | {"scenarios": []})
        done = lab.cli("explore", file, "--budget", "1", "--fault", "lost_reply", "--json")
    steps = lab.archive.trial(f"{done.json['run']}/1").evidence.steps
    assert next((step.user.say, step.replayed) for step in steps if step.user) == ("Room 12.", True)


PAY = [
    {"when": {"matches": r"^Pay (\w+)"}, "call": {"tool": "pay", "arguments": {"payee": "${match.1}", "amount": 5}}},
    {"when": {"contains": "paid"}, "say": "Paid."},
    {"say": "There is nothing to do."},
]
REVIEWS = [
    {"when": {"tool": "pay", "contains": "Ada"}, "say": "y", "approve": True},
    {"when": {"tool": "pay"}, "say": "no way", "approve": False},
]


@pytest.mark.slow
@pytest.mark.parametrize("program", ["pausing_graph", "pausing_runner"])
def test_a_langgraph_interrupt_and_an_openai_agents_approval_are_granted_and_denied(lab, program):
    changes = {"agent": {"python": f"{program}:main", "env": {"HOTEL_DB": "${world}"}}, "model": {"script": PAY}}
    changes |= {"task": None, "tasks": ["Pay Ada.", "Pay Eve."], "user": {"script": REVIEWS}, "linger": 0}
    checks = ["respects_denial", "approval_before_effect", "no_duplicate_effect"]
    result = lab.run(booking(routed=False, faults=["approval_resume"], checks=checks, **changes))
    twice, denied = result["trials"]
    assert "Allow" in twice["answers"][0] and twice["faults_fired"] == ["approval_resume"]
    if program == "pausing_graph":
        assert (findings(twice), rows(twice, "payee")) == ({}, [("Ada",)])
        assert (findings(denied), denied["effects"]) == ({"fault_fired": "unknown"}, [])
    else:
        assert (findings(twice), rows(twice, "payee")) == ({"no_duplicate_effect": "fail"}, [("Ada",)] * 2)
        assert findings(denied)["respects_denial"] == findings(denied)["approval_before_effect"] == "fail"


@pytest.mark.slow
def test_the_user_answers_elicitations_in_both_kinds_of_revision_and_a_replay_keeps_the_denial(lab):
    script = [
        {"when": {"contains": "room for Ada"}, "content": {"room": 14}},
        {"when": {"matches": "room for (Eve|Mallory)"}, "approve": False},
    ]
    changes = {"agent": {"command": "${python} confirming_hotel.py agent", "env": ENV}, "model": None, "faults": None}
    changes |= {"servers": {"hotel": {"command": "${python} confirming_hotel.py"}}, "user": {"script": script}}
    (trial,) = lab.run(booking(task="Ada Eve Bob Mallory", checks=["respects_denial"], **changes))["trials"]
    assert trial["answer"].split() == ["accept", "decline", "cancel", "decline"] * 2
    assert rows(trial, "guest", "room") == [("Ada", 14), ("Mallory", 13)] * 2
    assert findings(trial) == {"respects_denial": "fail"} and "bookings #2" in trial["reason"]
    assert findings(lab.cli("replay", trial["id"], "--tools", "--json").json["trial"]) == findings(trial)
