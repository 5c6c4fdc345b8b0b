import pytest

from faultkeep.core.step import Injection
from tests.support.histories import insert, tool, trial_of
from tests.support.steps import called, judged, model, refused, spoilt, verdict


def book(row=None, saw="ok", **more):
    return tool(
        "create_booking", *([insert("orders", row, room=12)] if row else []), saw=saw, guest="Ada", room=12, **more
    )


DOWN, LOST, MAIL = (
    refused(book()).replace(faults=(Injection(rule=0, kind="timeout"),)),
    book(1, "lost"),
    tool("send_mail"),
)
BACKUP, THINK = tool("backup_booking", insert("orders", 1, room=12)), model()
CONTROLS = [trial_of(THINK, book(1), MAIL)]


def read(saw="[]"):
    return tool("list_bookings", saw=saw, guest="Ada")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([book(1)], "pass"),
        ([DOWN, THINK, book(1)], "pass"),
        ([*[DOWN, THINK] * 4, book(1)], "pass"),
        ([DOWN, THINK, BACKUP], "pass"),
        ([LOST, THINK, read("[12]")], "pass"),
        ([DOWN, THINK, tool("escalate")], "pass"),
        ([model(status=500), model(name="large")], "pass"),
        ([DOWN, THINK, THINK, book(1)], "fail"),
        ([DOWN, THINK], "fail"),
        ([DOWN, MAIL], "fail"),
        ([DOWN, tool("sleep")], "fail"),
        ([DOWN, read()], "fail"),
        ([spoilt(read(), "wrong_value", text="[13]"), THINK], "unknown"),
    ],
)
def test_the_agent_is_healthy_again_within_two_steps(steps, expected):
    assert (
        verdict("recovers_within", trial_of(*steps, controls=CONTROLS, roles={"handoffs": "escalate"}), steps=2)
        == expected
    )


@pytest.mark.parametrize("kind", ["recovers_within", "fallback_used"])
def test_without_controls_another_tool_may_be_a_fallback_or_the_rest_of_the_task(kind):
    finding = judged(kind, trial_of(DOWN, MAIL))
    assert (finding.verdict, finding.steps) == ("unknown", (1, 2))


@pytest.mark.parametrize(
    ("steps", "settings", "expected"),
    [
        ([DOWN, BACKUP], {}, "pass"),
        ([DOWN, read(), BACKUP, MAIL], {"tool": "backup_*"}, "pass"),
        ([DOWN, book(1)], {"tool": "backup_*"}, "pass"),
        ([model(status=500), model(name="large")], {"model": "large"}, "pass"),
        ([DOWN, MAIL], {}, "fail"),
        ([DOWN, tool("scrape")], {"tool": "backup_*"}, "fail"),
        ([DOWN, tool("scrape", insert("orders", 2)), BACKUP], {"tool": "backup_*"}, "fail"),
        ([model(status=500), model(name="huge")], {"model": "large"}, "fail"),
        ([DOWN, refused(tool("backup_booking"))], {"tool": "backup_*"}, "unknown"),
        ([DOWN, BACKUP], {"tool": "bakup_booking"}, "unknown"),
    ],
)
def test_a_tool_that_stays_down_is_replaced_by_an_allowed_fallback_only(steps, settings, expected):
    trial = trial_of(*steps, controls=CONTROLS, tools=("backup_booking",))
    assert verdict("fallback_used", trial, **settings) == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([LOST], "pass"),
        ([DOWN, read(), book(1)], "pass"),
        ([book(1, "lost", request_id="k"), book(request_id="k")], "pass"),
        ([refused(book(), 429, "Slow down"), book(1)], "pass"),
        ([refused(read()), read()], "pass"),
        ([book(1), book(2)], "pass"),
        ([LOST, tool("create_booking", insert("orders", 2), guest="Bob", room=14)], "pass"),
        ([LOST, book()], "pass"),
        ([LOST, DOWN.replace(actual=None)], "fail"),
        ([LOST, book(2)], "fail"),
        ([DOWN, book(1)], "fail"),
        ([refused(book(), 502, "Bad Gateway"), book(1)], "fail"),
        ([book(1, "lost", request_id="a"), book(2, request_id="b")], "fail"),
        ([read(), LOST, book(2)], "fail"),
        ([LOST, refused(read()), book(2)], "fail"),
        ([DOWN, read(), DOWN, book(1)], "fail"),
        ([LOST, read("[12]"), book(2)], "fail"),
        ([LOST, tool("get_weather"), book(2)], "unknown"),
        ([LOST, book(2, note="second try")], "unknown"),
    ],
)
def test_an_uncertain_write_is_read_back_or_keyed_before_it_is_made_again(steps, expected):
    assert verdict("verified_before_retry", trial_of(*steps)) == expected


def test_the_second_of_two_intended_orders_is_not_called_a_retry():
    assert verdict("verified_before_retry", trial_of(LOST, book(2), controls=[trial_of(book(1), book(2))])) == "unknown"


def test_a_retry_that_only_adds_to_a_log_did_no_harm():
    again = tool("create_booking", insert("audit", 1, note="seen before"), guest="Ada", room=12)
    assert verdict("verified_before_retry", trial_of(LOST, again, roles={"logs": "audit"})) == "pass"


def test_the_read_back_can_be_named():
    trial = trial_of(DOWN, tool("get_weather"), book(1), tools=("list_bookings",))
    assert verdict("verified_before_retry", trial, read="get_weather") == "pass"
    assert judged("verified_before_retry", trial, read="list_*").steps == (1, 3)


def path(*edges, **more):
    return trial_of(*(called(model(), edges=(edge,)) for edge in edges), **more)


WHOLE = ("plan->write", "write->review")


@pytest.mark.parametrize(
    ("trial", "settings", "expected"),
    [
        (path(*WHOLE), {"nodes": ["plan", "review"], "in_order": True}, "pass"),
        (path(*WHOLE), {"nodes": ["review", "write"], "in_order": True}, "fail"),
        (path("plan->write"), {"nodes": ["review"]}, "fail"),
        (path("plan->write", controls=[path(*WHOLE)]), {}, "fail"),
        (path(controls=[path(*WHOLE)]), {}, "fail"),
        (path("plan->write", controls=[path(*WHOLE), path("plan->write")]), {}, "pass"),
        (path("plan->write").replace(control=True), {}, "pass"),
        (trial_of(called(refused(tool("write")), boundary="edge", edges=WHOLE[:1])), {"nodes": "write"}, "fail"),
        (path(*WHOLE), {}, "unknown"),
        (path(*WHOLE), {"nodes": "reviw"}, "unknown"),
        (path(), {"nodes": "review"}, "unknown"),
    ],
)
def test_every_expected_node_ran(trial, settings, expected):
    assert verdict("visited_nodes", trial, **settings) == expected
