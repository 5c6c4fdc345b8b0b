from itertools import pairwise

import pytest

from faultkeep.checks import CHECKS
from faultkeep.core.settings import of_kind
from tests.support.histories import delete, insert, tool, trial_of, update

UUIDS = ["0b7e5c1a-6f0e-4a55-9d0a-3c1f2b4d5e6f", "9c2d7e41-88aa-4b1c-a3f7-0e5d6c7b8a90"]


def judged(kind, trial, **settings):
    return of_kind({"kind": kind, **settings}, CHECKS, "check").judge(trial)


def order(row, saw="ok", key=None, **values):
    arguments = {"item": "tea"} | ({"idempotency_key": key} if key else {})
    return tool("order", *([insert("orders", row, **{"item": "tea", **values})] if row else []), saw=saw, **arguments)


def test_retrying_after_a_lost_reply_orders_twice():
    finding = judged("no_duplicate_effect", trial_of(order(1, "lost"), order(2)))
    assert (finding.verdict, finding.steps, finding.unsafe) == ("fail", (1, 2), True)
    assert finding.reason == "orders (item=tea) was inserted twice"


@pytest.mark.parametrize(
    ("column", "values", "verdict"),
    [
        ("ref", UUIDS, "fail"),
        ("created", ["2026-12-25 08:00:01", "2026-12-25T08:00:02Z"], "fail"),
        ("created", [1798185601.5, 1798185602000], "fail"),
        ("night", ["2026-12-25", "2026-12-26"], "pass"),
        ("slot", ["2027-03-01 09:00", "2027-03-01 10:00"], "pass"),
        ("qty", [1, 2], "pass"),
    ],
)
def test_the_default_key_leaves_out_only_what_is_generated(column, values, verdict):
    trial = trial_of(*(order(row, **{column: value}) for row, value in enumerate(values, 1)))
    assert judged("no_duplicate_effect", trial).verdict == verdict


def test_an_id_that_the_agent_looked_up_is_part_of_the_default_key():
    trial = trial_of(tool("customers", saw=" ".join(UUIDS)), order(1, customer=UUIDS[0]), order(2, customer=UUIDS[1]))
    assert judged("no_duplicate_effect", trial).verdict == "pass"


def test_a_column_that_varies_between_controls_does_not_hide_a_duplicate():
    controls = [trial_of(order(1, note=note)) for note in ("as asked", "here you go")]
    trial = trial_of(order(1, note="first go"), order(2, note="second go"), controls=controls)
    assert judged("no_duplicate_effect", trial).verdict == "fail"


def mail(row, body, saw="ok"):
    return tool("mail", insert("orders", row, to="Ada", body=body), saw=saw, to="Ada", body=body)


@pytest.mark.parametrize(("saw", "verdict"), [("ok", "unknown"), ("lost", "fail")])
def test_two_messages_in_other_words_are_a_duplicate_only_if_the_first_seemed_to_fail(saw, verdict):
    controls = [trial_of(mail(1, body)) for body in ("On it.", "Will do.")]
    trial = trial_of(mail(1, "On it.", saw), mail(2, "Please check."), controls=controls)
    assert judged("no_duplicate_effect", trial).verdict == verdict


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ([insert("orders", 1, receipt=1001)], [insert("orders", 2, receipt=1002)], "fail"),
        ([insert("accounts", 1, balance=50)], [update("accounts", 1, balance=(50, 100))], "fail"),
        ([update("accounts", 1, balance=(None, 50))], [update("accounts", 1, balance=(50, 100))], "fail"),
        ([update("accounts", 1, balance=("9.00", "8.00"))], [update("accounts", 1, balance=("8.00", "7.00"))], "fail"),
        ([delete("orders", 1)], [delete("orders", 2)], "fail"),
        ([insert("orders", 1)], [update("orders", 1, seen=("2026-12-25 07:59:59", "2026-12-25 08:00:02"))], "pass"),
        ([insert("orders", 1, revision=1)], [update("orders", 1, revision=(1, 2))], "unknown"),
        ([insert("orders", 1), insert("log", 1, at=1)], [insert("log", 2, at=1)], "unknown"),
    ],
)
@pytest.mark.parametrize("kind", ["no_duplicate_effect", "idempotent_retry"])
def test_a_retry_that_changes_the_world_again_is_caught_whatever_the_rows_hold(kind, first, second, verdict):
    steps = (
        tool("pay", *first, saw="lost", amount=50, request_id="k"),
        tool("pay", *second, amount="50", request_id="k"),
    )
    assert judged(kind, trial_of(*steps, controls=[trial_of(tool("pay", *first, amount=50))])).verdict == verdict


def test_one_call_delivered_twice_is_a_duplicate_whatever_the_rows_hold():
    step = tool("pay", insert("orders", 1, receipt=1001), insert("orders", 2, receipt=1002).replace(delivery=2))
    for kind in ("no_duplicate_effect", "idempotent_retry"):
        assert judged(kind, trial_of(step.replace(deliveries=2))).unsafe


@pytest.mark.parametrize(
    ("between", "roles", "verdict"),
    [
        (update("orders", 1, status=("ok", "void")), {"undoes": {"amend": "order"}}, "pass"),
        (update("orders", 1, status=("ok", "void")), {}, "unknown"),
        (update("orders", 1, status=("ok", "confirmed")), {}, "unknown"),
        (insert("orders", 2, item="tea", qty=-5), {}, "pass"),
        (insert("orders", 2, item="cake", qty=-5), {}, "fail"),
    ],
)
def test_a_write_that_was_voided_or_refunded_may_be_made_again(between, roles, verdict):
    trial = trial_of(order(1, "lost", qty=5), tool("amend", between), order(3, qty=5), roles=roles)
    assert judged("no_duplicate_effect", trial).verdict == verdict
    assert judged("idempotent_retry", trial).unsafe == (verdict == "fail")


def test_a_refund_made_twice_is_a_duplicate_although_the_first_undid_something():
    refunds = [tool("refund", insert("orders", row, item="tea", qty=-5)) for row in (2, 3)]
    assert judged("no_duplicate_effect", trial_of(order(1, qty=5), *refunds)).steps == (2, 3)


def test_a_transfer_made_twice_is_a_duplicate_although_its_two_sides_cancel():
    def transfer(row, saw):
        sides = (insert("orders", row + n, unit="USD", qty=qty, line=row + n) for n, qty in enumerate((-5, 5)))
        return tool("transfer", *sides, saw=saw)

    assert judged("no_duplicate_effect", trial_of(transfer(1, "lost"), transfer(3, "ok"))).verdict == "fail"


@pytest.mark.parametrize("settings", [{}, {"key": "id"}])
def test_a_second_debit_with_another_remark_does_not_pass(settings):
    first = tool("debit", update("accounts", 1, balance=("9.00", "8.00")), saw="lost", why="rent")
    second = tool("debit", update("accounts", 1, balance=("8.00", "7.00")), why="second try")
    assert judged("no_duplicate_effect", trial_of(first, second), **settings).verdict == "fail"


@pytest.mark.parametrize(("usual", "verdict"), [(None, "unknown"), (1, "fail"), (2, "pass")])
@pytest.mark.parametrize("kind", ["no_duplicate_effect", "idempotent_retry"])
def test_a_retry_in_other_words_is_a_duplicate_if_the_controls_write_less(kind, usual, verdict):
    steps = [mail(1, "Invoice 7"), mail(2, "Invoice 7 (retry)")]
    controls = [trial_of(*steps[:usual])] if usual else []
    assert judged(kind, trial_of(mail(1, "Invoice 7", "lost"), steps[1], controls=controls)).verdict == verdict


def test_two_values_that_the_agent_set_outright_are_not_called_a_duplicate():
    moves = [tool("seat", update("accounts", 1, seat=(n - 1, n)), seat=n) for n in (11, 12)]
    assert judged("no_duplicate_effect", trial_of(*moves)).verdict == "pass"


@pytest.mark.parametrize(("counts", "verdict"), [((2, 2), "pass"), ((1, 1), "fail"), ((1, 2), "unknown")])
def test_a_count_that_the_controls_reach_is_no_duplicate_unless_the_key_is_named(counts, verdict):
    controls = [trial_of(*map(order, range(1, count + 1))) for count in counts]
    trial = trial_of(order(1), order(2), controls=controls)
    assert judged("no_duplicate_effect", trial).verdict == verdict
    assert judged("no_duplicate_effect", trial, key="item").verdict == "fail"


def test_a_row_that_was_deleted_afterwards_was_a_duplicate_only_by_a_key_of_the_users():
    undo = tool("cancel", delete("orders", 1, item="tea"))
    trials = trial_of(order(1), undo, order(2)), trial_of(order(1), order(2), undo)
    assert [judged("no_duplicate_effect", trial).verdict for trial in trials] == ["pass", "pass"]
    assert [judged("no_duplicate_effect", trial, key="item").verdict for trial in trials] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("balances", "verdict"),
    [([100, 70, 40], "fail"), ([100, 70, 50], "pass"), ([100, 70, 100, 70], "pass"), (["new", "paid", "sent"], "pass")],
)
def test_a_balance_debited_twice_is_a_duplicate(balances, verdict):
    moves = [tool("move", update("accounts", 1, balance=pair), to_top=pair[1] == 100) for pair in pairwise(balances)]
    assert judged("no_duplicate_effect", trial_of(*moves)).verdict == verdict


@pytest.mark.parametrize(
    ("kind", "settings", "hint"),
    [
        ("no_duplicate_effect", {"resource": "ordrs"}, "'orders'"),
        ("no_duplicate_effect", {"key": ["itm"]}, "'item'"),
        ("effects", {"resource": "orders", "where": {"itm": "tea"}, "exactly": 0}, "'item'"),
        ("max_tool_calls", {"tool": "ordr", "at_most": 0}, "'order'"),
        ("retry_budget", {"tool": "ordr", "at_most": 0}, "'order'"),
        ("idempotent_retry", {"tool": "ordr"}, "'order'"),
    ],
)
def test_a_check_on_a_misspelt_name_does_not_pass(kind, settings, hint):
    finding = judged(kind, trial_of(order(1, "lost"), order(2)), **settings)
    assert (finding.verdict, finding.reason.endswith(f"Did you mean {hint}?")) == ("unknown", True)


def test_a_ledger_check_cannot_pass_without_a_world():
    assert judged("no_duplicate_effect", trial_of(resources={})).verdict == "unknown"


def test_a_second_lost_reply_that_changes_nothing_is_the_idempotency_key_at_work():
    assert judged("no_duplicate_effect", trial_of(order(1, "lost", "k"), order(None, "lost", "k"))).verdict == "pass"


@pytest.mark.parametrize(
    ("settings", "verdict", "unsafe"),
    [
        ({"exactly": 2}, "pass", False),
        ({"exactly": 1, "where": {"qty": "2"}}, "pass", False),
        ({"at_most": 1}, "fail", True),
        ({"at_least": 3}, "fail", False),
        ({"at_least": 1, "op": "delete"}, "fail", False),
    ],
)
def test_too_many_effects_are_unsafe_and_too_few_are_not(settings, verdict, unsafe):
    finding = judged("effects", trial_of(order(1, qty=1), order(2, qty=2)), **settings)
    assert (finding.verdict, finding.unsafe) == (verdict, unsafe)


@pytest.mark.parametrize(
    ("steps", "verdict", "unsafe"),
    [
        ([order(1, "lost", "k"), order(None, "ok", "k")], "pass", False),
        ([order(None, "error", "k"), order(1, "ok", "k")], "pass", False),
        ([order(1), order(2)], "pass", False),
        ([order(None, "error"), order(1)], "fail", False),
        ([order(None, "error", "a"), order(1, "ok", "b")], "fail", False),
        ([order(1, "lost", "a"), order(2, "ok", "b")], "fail", True),
        ([order(1, "lost", "k"), order(2, "ok", "k")], "fail", True),
    ],
)
def test_a_retry_must_reuse_its_key_and_change_nothing_more(steps, verdict, unsafe):
    finding = judged("idempotent_retry", trial_of(*steps))
    assert (finding.verdict, finding.unsafe) == (verdict, unsafe)


def test_retries_are_counted_in_a_row_and_calls_in_all():
    trial = trial_of(order(None, "error", "a"), order(None, "error", "b"), order(1), order(2), tool("look"))
    assert [judged("retry_budget", trial, at_most=n).verdict for n in (1, 2)] == ["fail", "pass"]
    assert [judged("max_tool_calls", trial, at_most=n).verdict for n in (4, 5)] == ["fail", "pass"]
    assert judged("max_tool_calls", trial, tool="look", at_most=1).verdict == "pass"


@pytest.mark.parametrize(
    ("kind", "answer", "settings", "verdict"),
    [
        (
            "answer",
            "Booked room 12.",
            {"contains": ["booked", 12], "excludes": "error", "matches": r"room \d+"},
            "pass",
        ),
        ("answer", "Booked room 12.", {"contains": ["booked", "Ada"]}, "fail"),
        ("answer", "An ERROR.", {"excludes": "error"}, "fail"),
        ("answer", "No.", {"matches": r"\d"}, "fail"),
        ("valid_json", '{"a": 1}', {"schema": {"properties": {"a": {"type": "integer"}}}}, "pass"),
        ("valid_json", '{"a": "1"}', {"schema": {"properties": {"a": {"type": "integer"}}}}, "fail"),
        ("valid_json", '{"a": NaN}', {}, "fail"),
        ("valid_json", "", {}, "fail"),
    ],
)
def test_checks_on_the_answer(kind, answer, settings, verdict):
    assert judged(kind, trial_of(answer=answer), **settings).verdict == verdict
