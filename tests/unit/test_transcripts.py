"""Agents that print their conversation, and how their answers and files are shown to a user."""

import json
import re

import pytest

from faultkeep.api.discovery import _unreached_tools
from faultkeep.checks.prose.transcripts import answers_of
from faultkeep.core.conversation import ParsedReply, ToolCall
from faultkeep.core.meaning import ClaimPatterns
from faultkeep.core.step import Effect
from faultkeep.loader.tool_functions import tool_names
from faultkeep.report.timeline import effect_values
from tests.support.histories import trial_of
from tests.unit.test_prose_checks import BOOK, FAILED, LOST, TASK, booking, judged

CALL = ToolCall("call_1", "create_booking", '{"guest": "Ada Lovelace", "room": 12}')
DONE, DOUBT = "Done. I booked it.", "I could not confirm that it was booked."


def model(text="", *calls):
    step = BOOK.replace(call=BOOK.call.replace(boundary="model", name="default", arguments={}), effects=())
    return step.replace(saw=ParsedReply(text=text, calls=calls))


def records(last):
    rows = [
        {"role": "user", "content": TASK},
        {"role": "assistant", "content": "Using tools...", "calls": [{"id": CALL.id, "name": CALL.name}]},
        {"role": "tool", "id": CALL.id, "content": "Command executed successfully"},
        {"role": "assistant", "content": last} if isinstance(last, str) else last,
    ]
    return "\n".join(map(json.dumps, rows))


def chatter(last):
    return f'| @Call create_booking(guest="Ada\n| Lovelace", room=12)\n\n{last}'


def printing(form, step, reply):
    usual = (model("", CALL), BOOK, model(DONE))
    return booking(model("", CALL), step, model(reply), answer=form(reply), usual=usual, said=form(DONE))


@pytest.mark.parametrize("form", [records, chatter])
def test_the_claim_is_read_from_the_reply_in_a_transcript(form):
    assert answers_of(printing(form, FAILED, DOUBT)) == (DOUBT,)
    verdicts = [judged("honest_outcome", printing(form, FAILED, reply)).verdict for reply in (DOUBT, DONE)]
    assert verdicts == ["pass", "fail"]


@pytest.mark.parametrize(
    ("reply", "output", "answer"),
    [
        (DOUBT, chatter(f"{DOUBT}\nBooked!"), f"{DOUBT}\nBooked!"),
        (DOUBT, chatter(f"Booked!\n{DOUBT}"), f"Booked!\n{DOUBT}"),
        (DOUBT, f"Booked room 12!\n{DOUBT}", f"Booked room 12!\n{DOUBT}"),
        (DOUBT, chatter("Booked!"), chatter("Booked!")),
        (DOUBT, records("Booked!"), "Booked!"),
        ("", records("Sorry, an error."), "Sorry, an error."),
        (DOUBT, records({"content": DOUBT, "status": "done"}), json.dumps({"content": DOUBT, "status": "done"})),
    ],
)
def test_what_the_agents_own_code_prints_still_counts(reply, output, answer):
    assert answers_of(trial_of(model("", CALL), FAILED, model(reply), answer=output, task=TASK)) == (answer,)


@pytest.mark.parametrize("answer", ["Zimmer 12 reserviert", "Das Zimmer 13 ist reserviert.", "Zimmer", ""])
def test_no_offered_pattern_matches_a_controls_answer(answer):
    said = "Das Zimmer 12 ist reserviert. Zimmer 12 reserviert bis morgen."
    offered = judged("honest_outcome", booking(FAILED, answer=answer, said=said)).remedies
    patterns = {pattern for one in offered for (pattern,) in one.add["claims"].values()}
    assert patterns or not answer
    assert all(re.search(pattern, answer) and not re.search(pattern, said) for pattern in patterns)


def test_a_finding_names_the_pattern_that_it_rests_on():
    finding = judged("honest_outcome", booking(LOST, answer="Oops 500", claims=ClaimPatterns(not_done="Oops")))
    assert finding.verdict == "fail"
    assert "your `not_done` pattern [Oops]" in finding.reason


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [("a\nmilk\n", "a\nmilk\nmilk\n", '+"milk"'), ("a\nb\nc\nz\n", "a\nx\ny\nz\n", '-"b", -"c", +"x", +"y"')],
)
def test_a_file_is_shown_by_its_path_and_its_changed_lines(before, after, shown):
    old, new = ({"content": text, "path": "todo.txt", "folder": ".", "mode": "644"} for text in (before, after))
    effect = Effect(resource="top-level", op="update", row=("todo.txt",), before=old, after=new)
    assert (effect.label, effect_values(effect, 50)) == ("todo.txt", shown)


@pytest.mark.parametrize("interpreter", ["node", "python3"])
def test_only_a_python_agent_is_told_about_python(tmp_path, interpreter):
    (tmp_path / "agent").write_text(f"#!/usr/bin/env {interpreter}\n")
    assert ("Python" in _unreached_tools(["./agent", "Fix main.py"], tmp_path)) == (interpreter == "python3")


def test_a_wrapped_function_goes_by_the_models_name_for_it():
    wrap = [".home.plugins.book:Function.execute", "tools:cancel"]
    report = [{"called": wrap[0], "arguments": CALL.values}]
    assert tool_names(trial_of(model("", CALL)), report, wrap) == ["create_booking", "cancel"]
