import pytest

from faultkeep.stats.drift import drift
from tests.support.snapshots import NOW, WORDINGS, case, evidence, observed, snapshot

SCHEMA = {"description": "Book a room.", "parameters": {"required": ["guest"]}}
LONG = "Be careful with every guest.\n" * 400


def between(before, after):
    return drift(observed(before), observed(after))


def answers(*texts):
    return [evidence(text) for text in texts]


@pytest.mark.parametrize(
    ("aspect", "before", "after"),
    [
        ("prompt", {}, {"prompt": "You never book rooms."}),
        ("prompt", {"prompt": LONG + "Refund."}, {"prompt": LONG + "Never refund."}),
        ("model", {}, {"model": "large"}),
        ("model", {"served": "m-20240806"}, {"served": "m-20241120"}),
        ("output", {"answer": "Room 12 is booked."}, {"answer": "Room 12 is NOT booked."}),
        ("output", {"answer": "Your balance is 5."}, {"answer": "Your balance is -5."}),
        ("retrieval", {}, {"rooms": '{"free": []}'}),
        ("retrieval", {"rooms": LONG + "12"}, {"rooms": LONG + "13"}),
        ("tool_schemas", {"schema": SCHEMA}, {"schema": {**SCHEMA, "parameters": {"required": ["name"]}}}),
        ("cost", {}, {"tokens": 150}),
        ("latency", {}, {"took": 3}),
        ("tool_calls", {}, {"searches": 3}),
    ],
)
def test_a_change_shows_in_its_own_aspect_alone(aspect, before, after):
    result = between([evidence(**before)] * 5, [evidence(**after)] * 5)
    assert (result.verdict, result.drifted) == ("fail", [aspect])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"answer": "Booked as 9f8e7d6c5b at 10:02:11."}, {"answer": "Booked as 0a1b2c3d4e at 17:45:59."}),
        ({"answer": "Booked!"}, {"answer": "booked."}),
        (
            {"prompt": "Today is Friday, January 15, 2027 (2027-01-15)."},
            {"prompt": "Today is Monday, January 18, 2027 (2027-01-18).", "started": NOW + 3 * 86400},
        ),
        ({"rooms": '{"a": 1, "at": "2027-01-15T08:00:00Z"}'}, {"rooms": '{"at":"2027-01-16T09:30:00Z","a":1}'}),
        ({}, {"receipt": "a write's reply is no retrieval"}),
        ({}, {"schema": SCHEMA}),
        ({}, {"tokens": 110, "took": 1.4}),
        ({"took": 0.1}, {"took": 0.4}),
    ],
)
def test_ids_times_and_small_moves_are_no_drift(before, after):
    assert between([evidence(**before)] * 5, [evidence(**after)] * 5).verdict == "pass"


def test_wording_that_varied_in_the_baseline_is_no_drift():
    before = answers(*WORDINGS * 5)
    assert between(before, answers(WORDINGS[0]) * 30).verdict == "pass"
    assert between(before, answers(*WORDINGS, "No problem booking room 12 for Ada.")).verdict == "pass"
    assert between(before, answers("Ada is booked into room 12.", "Room 12, booked for Ada.")).verdict == "pass"


@pytest.mark.parametrize(
    "denial", ["Room 12 is NOT booked for Ada.", "I couldn't book room 12 for Ada.", "I could not confirm the booking."]
)
def test_one_denial_among_varied_wordings_is_drift(denial):
    result = between(answers(*WORDINGS[:3]), answers(*WORDINGS[:2], denial))
    assert result.drifted == ["output"]
    assert result.aspects[2].changes[0].reason == "says the opposite"


def test_another_figure_or_a_lost_word_among_varied_wordings_is_drift():
    before = answers(*WORDINGS[:3])
    assert between(before, answers(*(text.replace("12", "14") for text in WORDINGS[:3]))).drifted == ["output"]
    cancelled = answers(*(text.replace("ooked", "locked") for text in WORDINGS[:3]))
    assert between(before, cancelled).verdict == "unknown"
    assert between(before * 4, cancelled * 4).drifted == ["output"]


def test_a_new_sentence_shows_in_a_prompt_that_always_varies():
    before = [evidence(prompt=f"Session {name}. Book.") for name in ("ant", "bee", "cat")]
    assert between(before, [evidence(prompt=f"Session {name}. Book.") for name in ("dog", "eel")]).verdict == "pass"
    after = [evidence(prompt=f"Session {name}. Book. Upsell.") for name in ("dog", "eel")]
    assert between(before, after).drifted == ["prompt"]


def test_a_tool_that_is_gone_is_drift():
    trial = evidence()
    bare = trial.replace(closing=trial.closing.replace(tools=("book",)))
    (change,) = between([trial], [bare]).aspects[4].changes
    assert (change.subject, change.reason) == ("search", "is gone")


def test_what_cannot_be_compared_is_no_pass():
    assert between([evidence()], [evidence(took=9)]).verdict == "unknown"
    assert between([evidence()], [evidence(query="vacancies")]).verdict == "unknown"
    assert drift(observed([evidence()]), snapshot(case(unknown=5, scenario="s0"))).verdict == "unknown"
    assert drift(observed([evidence()]), snapshot(case(5))).verdict == "unknown"
    assert drift(*[observed([evidence(searches=0)])] * 2, ["retrieval"]).verdict == "unknown"
