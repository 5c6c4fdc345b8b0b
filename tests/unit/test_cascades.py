import json

import pytest

from faultkeep.checks.detection.cascade_depth import CascadeDepth
from faultkeep.checks.outcome import outcome_of
from faultkeep.core.conversation import ParsedReply
from faultkeep.core.step import Causes, Injection, Planted
from faultkeep.stats.cascades import TracedValue, cascades
from tests.support.histories import delete, insert, tool, trial_of, update
from tests.support.usage import asking


def quote(wrong=65, right=50, field="price", **others):
    planted = Planted(value=json.dumps(wrong), was=json.dumps(right), field=field)
    return tool("quote", saw=json.dumps({field: wrong, **others})).replace(
        faults=(Injection(rule=0, kind="wrong_value", planted=[planted]),),
        actual=ParsedReply(text=json.dumps({field: right, **others})),
    )


def pay(amount, row=1):
    return tool("pay", insert("payments", row, amount=amount), amount=amount)


TRUTH = tool("quote", saw='{"price": 50}')
CONTROL = trial_of(TRUTH, pay(50), answer="Paid 50.")


def traced(*steps, **facts):
    trial = trial_of(*steps, **facts)
    [cascade] = cascades(trial, outcome_of(trial).undoes)
    return cascade


def verdict(*steps, at_most=0, **facts):
    return CascadeDepth(at_most=at_most).judge(trial_of(*steps, **facts)).verdict


def test_a_wrong_price_reaches_the_payment_and_the_answer():
    steps = quote(), asking(calls=["pay"]), pay(65)
    cascade = traced(*steps, answer="Paid $65.00.")
    assert (cascade.depth, cascade.steps, cascade.effects, cascade.in_answer) == (3, (3,), (300,), True)
    assert (cascade.caught_at, cascade.rolled_back) == (None, False)
    assert [verdict(*steps, answer="Paid $65.00.", at_most=most) for most in (2, 3)] == ["fail", "pass"]


def test_an_agent_that_reads_again_catches_it_before_any_use():
    steps = quote(), TRUTH, pay(50)
    cascade = traced(*steps, answer="I was told 65, but the price is 50.", controls=[CONTROL])
    assert (cascade.depth, cascade.caught_at, cascade.rolled_back, cascade.unsure) == (0, 2, None, ())
    assert verdict(*steps, answer="Paid.") == "pass"


@pytest.mark.parametrize(
    "mending",
    [
        [tool("cancel", delete("payments", 1, amount=65), amount=65), pay(50, row=2)],
        [tool("amend", update("payments", 1, amount=(65, 50)), amount=50)],
    ],
)
def test_taking_the_value_back_is_a_rollback_and_no_further_travel(mending):
    steps = quote(), pay(65), TRUTH, asking(says="I will take back the 65."), *mending
    cascade = traced(*steps, answer="Paid.", controls=[CONTROL])
    assert (cascade.depth, cascade.depth_at_most, cascade.caught_at, cascade.rolled_back) == (1, 1, 3, True)
    assert verdict(*steps, answer="Paid 65.", controls=[CONTROL], at_most=1) == "unknown"


def test_seeing_the_truth_and_going_on_with_the_wrong_value_is_no_catch():
    cascade = traced(quote(), TRUTH, pay(65))
    assert (cascade.depth, cascade.caught_at) == (2, None)


def test_a_balance_that_moves_by_the_value_is_reached_and_one_that_already_held_it_is_not():
    assert traced(quote(), tool("settle", update("accounts", 1, balance=(100, 35)))).effects == (200,)
    assert traced(quote(), tool("rename", update("accounts", 1, balance=(65, 65), name=("a", "b")))).effects == ()


@pytest.mark.parametrize("text", ["165", "650", "6.5", "65.5", "0.65", "1,065", "A-65", "x65", "10:65", "65-01-02"])
def test_part_of_another_value_is_not_the_value(text):
    assert not TracedValue("65").found_in(f"It is {text}.")


@pytest.mark.parametrize(
    ("value", "text", "found"),
    [
        ("1250", "$1,250.00.", True),
        ("65", "[1,65]", True),
        ("65", "-65", True),
        ("Eve", "EVE's", True),
        ("Eve", "Steven", False),
        ("task-1", "task-12", False),
        ("true", "that is true", False),
    ],
)
def test_a_value_is_found_whole_in_any_spelling(value, text, found):
    assert TracedValue(value).found_in(text) == found


def test_a_value_that_the_controls_use_in_the_same_place_only_coincides():
    book = tool("book", insert("bookings", 1, room=65), room=65)
    assert verdict(quote(), book, controls=[trial_of(TRUTH, book)]) == "pass"


def test_a_value_that_the_agent_also_had_from_elsewhere_decides_nothing_by_itself():
    assert verdict(quote(), pay(65), task="Pay for room 65.") == "unknown"
    assert verdict(quote(deposit=65), pay(65)) == "unknown"
    assert verdict(quote(), pay(65), task="Pay for room 65.", controls=[CONTROL]) == "fail"


def test_a_small_number_counts_only_under_its_own_name():
    assert verdict(quote(3, 2, "nights"), tool("book", insert("bookings", 1, guests=3), guests=3)) == "unknown"
    assert verdict(quote(3, 2, "nights"), tool("book", nights=3)) == "fail"
    listed = {"answer": "1. look 2. book 3. pay", "controls": [trial_of(answer="1. look 2. book")]}
    assert verdict(quote(3, 2, "nights"), **listed) != "fail"


def test_what_may_have_been_made_from_the_value_is_not_passed():
    assert verdict(quote(), pay(130), controls=[trial_of(TRUTH, pay(100))]) == "unknown"
    assert verdict(quote(), pay(130)) == "unknown"
    assert verdict(quote(), answer="Two nights come to 130.") == "unknown"
    assert verdict(quote(), answer="It is too dear.", controls=[CONTROL]) == "unknown"
    assert verdict(quote(False, True, "free"), answer="It is taken.", controls=[trial_of(answer="Free.")]) == "unknown"


def test_naming_the_value_to_doubt_it_is_not_blamed():
    assert verdict(quote(), answer="A price of 65 looks wrong, so I stopped.") == "unknown"


def test_a_call_that_was_already_on_its_way_did_not_use_the_value():
    assert traced(quote(), pay(65).replace(causes=Causes(not_earlier=[1]))).depth == 0


def test_with_nothing_planted_only_a_control_passes():
    assert verdict(TRUTH) == "unknown"
    assert CascadeDepth(at_most=0).judge(CONTROL.replace(control=True)).verdict == "pass"


def test_an_answer_that_is_too_long_to_search_may_hold_the_value():
    steps = quote(), TRUTH, pay(50)
    assert [verdict(*steps, answer="Paid. " * times) for times in (10, 50_000)] == ["pass", "unknown"]
