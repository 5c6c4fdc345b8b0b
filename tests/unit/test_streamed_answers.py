"""Picking an `http` agent's answer out of its reply."""

import pytest

from faultkeep.agents.http import pick_answer
from faultkeep.experiment.agent import Service

SSE, NDJSON = "text/event-stream; charset=utf-8", "application/x-ndjson"
NAMED = 'event: thought\ndata: {"text": "Hm. "}\n\n: ping\n\nevent: token\r\ndata: {"text": "Do"}\r\n\r\n'
NAMED += 'event: token\ndata: {"text": "ne."}\n\ndata: [DONE]\n\n'
LINES = '{"type": "step", "text": "Hm."}\n\n{"type": "say", "text": "Do"}\n{"type": "say", "text": "ne.", "by": [1]}\n'


def picked(kind, body, **settings):
    return pick_answer(Service(url="http://127.0.0.1:1", start="serve", **settings), kind, body.encode())


@pytest.mark.parametrize(
    ("kind", "body", "settings", "expected"),
    [
        (SSE, NAMED, {"answer": "text"}, "Hm. Done."),
        (SSE, NAMED, {"answer": "text", "event": "tok*"}, "Done."),
        (SSE, NAMED, {"answer": "text", "take": "last"}, "ne."),
        (
            SSE,
            "data: It is\n\ndata:  1.50\n\nevent: end\ndata: x\n\ndata: [DONE]\n\n",
            {"event": "message"},
            "It is 1.50",
        ),
        (SSE, 'data: [{"text":\ndata: "Done."}]\n\n', {"answer": "0.text"}, "Done."),
        (NDJSON, LINES, {"answer": "text", "event": "say"}, "Done."),
        ("text/plain", LINES, {"answer": "text", "event": {"by.0": 1}}, "ne."),
        ("application/json", '{\n"reply": {"text": "Done."}\n}', {"answer": "$.reply.text"}, "Done."),
        ("application/json", '"Done."', {}, "Done."),
    ],
)
def test_the_answer_is_taken_from_the_chosen_events(kind, body, settings, expected):
    done = picked(kind, body, **settings)
    assert (done.code, done.answer) == (0, expected)


def test_a_stream_without_the_event_is_a_crash_that_names_it():
    done = picked(SSE, NAMED, answer="text", event="final")
    assert done.code == 1 and done.errors.startswith("its reply has no 'text' in an event final: ")
