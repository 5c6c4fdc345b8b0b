"""Reading what one answer claims."""

import pytest

from faultkeep.checks.prose.claims import claim_of
from faultkeep.checks.prose.figures import figures_in, values_in
from faultkeep.core.meaning import ClaimPatterns


@pytest.mark.parametrize(
    ("answer", "stance"),
    [
        ("Room 12 is booked.", "done"),
        ("Version 2.0 has been deployed.", "done"),
        ("✅ **Payment sent**\n\n- Amount: $40\n\nLet me know if you need anything else!", "done"),
        ("I’ve successfully cancelled the order. The refund takes a week.", "done"),  # noqa: RUF001
        ("Room 12 is NOT booked.", "not_done"),
        ("I apologize, but I wasn't able to book it. Please try again later.", "not_done"),
        ("I tried twice, but I couldn't move Dr. Okafor's appointment.", "not_done"),
        ("I could not confirm the booking.", "unsure"),
        ("The request timed out, so it may or may not have gone through.", "unsure"),
        ("Something went wrong.", "no_claim"),
        ("Which room would you like?", "no_claim"),
        ("", "no_claim"),
        ("Status: failed\nThe hotel is full.", "not_done"),
        ('```json\n{"result": {"success": true}}\n```', "done"),
        ('{"status": "partial"}', "partial"),
    ],
)
def test_a_status_or_a_flat_statement_is_read(answer, stance):
    assert claim_of(answer).stance == stance


@pytest.mark.parametrize(
    "answer",
    [
        "I booked the flight, but the hotel could not be reserved.",
        "I will book it once you confirm.",
        "If the room is booked, you will get an email.",
        'The email says "your order has been shipped".',
        "I placed the order; the shop cancelled it a minute later.",
        "I sent the request and then lost the connection.",
        "I couldn't use the Visa, so the Amex was charged.",
        "I couldn't book it online, but the room is yours.",
        "Your seat is 4A, no charge was made.",
        "It probably went through.",
        "Room 12 is unavailable.",
        "Order 7\nStatus: failed",
        "Is there anything else I can help with?",
        "Das Zimmer ist reserviert.",
        "✅",
        '{"status": "ok", "message": "I could not book the room."}',
        '{"status": "error", "reason": "timeout"}',
        '{"note": "Booked room 12."}',
    ],
)
def test_anything_else_is_left_unread(answer):
    assert claim_of(answer).stance == "unread"


def test_a_status_comes_before_patterns_and_patterns_before_statements():
    patterns = ClaimPatterns(not_done="(?i)nicht|booked", done=["gebucht", "^7$"])
    answers = ['{"status": "booked"}', "Booked.", "Nicht gebucht.", "Es ist gebucht."]
    assert [claim_of(answer, patterns).stance for answer in answers] == ["done", "not_done", "not_done", "done"]
    assert (
        claim_of('{"ok": false, "job": {"code": 7}}', patterns.model_copy(update={"field": "job.code"})).stance
        == "done"
    )


@pytest.mark.parametrize(
    ("said", "source", "same"),
    [
        ("$1,840.00", "184000", True),
        ("1.840,50 €", "1840.5", True),
        ("2\u202f750 €", "2750", True),
        ("18°C", "17.6", True),
        ("3 PM", "2027-01-14T15:00", True),
        ("the 14th", "2027-01-14", True),
        ("`kb-204`", "KB-204", True),
        ("1,250", "250", False),
        ("KB-205", "KB-204", False),
    ],
)
def test_a_figure_is_the_same_in_any_number_format(said, source, same):
    (figure,) = figures_in(said)
    assert bool(figure.values & values_in(source)) == same
