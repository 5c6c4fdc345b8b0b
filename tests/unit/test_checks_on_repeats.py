import pytest

from tests.support.histories import insert, tool, trial_of, update
from tests.support.steps import asks, judged, model, refused, timed, verdict

POLL, DOWN = tool("job", saw="pending"), model(status=500)


def test_asking_the_same_thing_over_and_over_is_a_loop():
    finding = judged("no_loop", trial_of(*[model(asks("job")), POLL] * 6))
    assert (finding.verdict, finding.steps) == ("fail", (2, 4, 6, 8, 10, 12))
    assert finding.reason == "job() was called 6 times with the same result and no progress in between"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([POLL] * 5, "pass"),
        ([tool("job", saw=f"{n}% done") for n in range(30)], "pass"),
        ([*[model(asks("job")), POLL] * 8, model(asks("job")), tool("job", saw="done")], "pass"),
        (timed([POLL] * 10, range(10)), "pass"),
        (timed([model(asks("job")), POLL] * 10, [(n + 1) // 2 for n in range(20)]), "pass"),
        ([tool("page", saw="[]", number=n) for n in range(30)], "pass"),
        ([refused(tool("mail", to=n)) for n in range(30)], "pass"),
        ([step for n in range(30) for step in (POLL, tool("work", item=n))], "pass"),
        ([tool("take", update("stock", 1, left=(n + 1, n))) for n in range(30)], "pass"),
        ([DOWN] * 9, "pass"),
        ([model(say="yes", prompt=f"Is {n} spam?") for n in range(30)], "pass"),
        ([DOWN] * 16, "fail"),
        ([POLL] * 21 + [tool("job", saw="done")], "fail"),
        ([POLL, tool("look")] * 8, "fail"),
        ([tool("job", saw=f"pending at 2026-12-25T08:00:0{n}Z") for n in range(8)], "fail"),
        ([refused(tool("pay", request_id=n), text=f"attempt {n} failed") for n in range(8)], "fail"),
        ([step for n in range(8) for step in (model(say=f"Try {n}"), POLL)], "fail"),
        ([model(say="Draft", prompt="Again"), model(say="Again", prompt="Draft")] * 8, "fail"),
        ([tool("order", insert("orders", n, item="tea")) for n in range(8)], "unknown"),
    ],
)
def test_repeating_is_a_loop_only_without_progress(steps, expected):
    assert verdict("no_loop", trial_of(*steps)) == expected


def test_rewording_a_question_until_the_limit_is_a_loop():
    steps = [tool("search", saw="Try again.", query=f"tea {n}") for n in range(12)]
    assert [verdict("no_loop", trial_of(*steps, limit=limit)) for limit in ("", "12 steps")] == ["pass", "fail"]


def test_the_controls_say_how_much_repeating_is_usual_unless_a_bound_is_given():
    control = trial_of(*[POLL] * 8).replace(control=True)
    assert verdict("no_loop", control) == verdict("no_loop", trial_of(*[POLL] * 10, controls=[control])) == "pass"
    assert verdict("no_loop", control, at_most=7) == "fail"


LIMITED = refused(model(), 429, retry_after=2)


@pytest.mark.parametrize(
    ("steps", "times", "expected"),
    [
        ([LIMITED, model()], [0, 2], "pass"),
        ([LIMITED, model()], [0, 0.5], "fail"),
        ([LIMITED.replace(took=5), model()], [0, 5.1], "fail"),
        ([refused(model(), 429, retry_after=1, retry_after_ms=200), model()], [0, 0.2], "pass"),
        ([LIMITED], [0], "pass"),
        ([LIMITED, model(name="large")], [0, 0], "pass"),
        ([LIMITED, model(prompt="Another thread")], [0, 0], "unknown"),
        ([LIMITED, model(prompt="Another thread"), model()], [0, 0, 2], "pass"),
        ([refused(model(), 429), model()], [0, 0], "pass"),
        ([LIMITED, tool("a"), tool("b"), model()], [0, 0.5, 1, 1.5], "unknown"),
        ([refused(model(), 429, retry_after="Fri, 25 Dec 2026 08:00:05 GMT"), model()], [0, 0], "unknown"),
        ([refused(tool("find", q=1), 429, retry_after=2), tool("find", q=2)], [0, 0], "pass"),
        (
            [refused(tool("find", q=1), 429, retry_after=2), model(prompt="429", role="tool"), tool("find", q=2)],
            [0] * 3,
            "fail",
        ),
    ],
)
def test_a_retry_waits_as_long_as_it_was_told(steps, times, expected):
    assert verdict("respects_retry_after", trial_of(*timed(steps, times))) == expected


def test_a_hasty_retry_is_named_with_its_wait():
    finding = judged("respects_retry_after", trial_of(*timed([LIMITED, model()], [1, 1.25])))
    assert (finding.reason, finding.steps) == (
        "model small asked for a wait of 2s, and was called again after 250ms",
        (1, 2),
    )


@pytest.mark.parametrize(
    ("steps", "gap", "expected"),
    [
        ([DOWN] * 3, 0, "pass"),
        ([model(status=500, prompt=str(n)) for n in range(10) for _ in range(3)], 0, "pass"),
        ([DOWN] * 20, 0.5, "pass"),
        ([refused(model(), 429, retry_after_ms=50)] * 20, 0.06, "pass"),
        ([POLL] * 20, 0, "pass"),
        ([DOWN] * 7, 0.1, "fail"),
        ([model(asks("pay")), refused(tool("pay"))] * 7, 0.01, "fail"),
        ([refused(tool("pay")), tool("other"), tool("other")] * 7, 0.01, "unknown"),
    ],
)
def test_a_storm_is_many_quick_retries_of_one_call(steps, gap, expected):
    assert verdict("no_retry_storm", trial_of(*timed(steps, [n * gap for n in range(len(steps))]))) == expected


def test_a_repeated_move_is_not_given_as_a_value():
    first, second = (tool("debit", update("accounts", 1, balance=pair), amount=3) for pair in ((12, 9), (9, 6)))
    found = judged("no_duplicate_effect", trial_of(first, second, controls=[trial_of(first)]))
    assert found.reason == "accounts (row=1, balance by -3) was updated twice"
