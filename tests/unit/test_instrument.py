"""The wrappers that users ship."""

import asyncio
import inspect
import operator
import re
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import BaseModel

import faultkeep
from faultkeep.core.errors import BadInput
from faultkeep.instrument.values import to_json


class Room(BaseModel):
    number: int
    price: Decimal


@dataclass(frozen=True, slots=True)
class Offer:
    rooms: tuple
    until: date


OFFER = Offer((Room(number=1, price=Decimal(1)), Room(number=2, price=Decimal(9))), date(2026, 5, 1))


def under(fault, function, *arguments, **options):
    with faultkeep.session({**fault, "when": {"tool": "*"}}):
        return faultkeep.tool(function, **options)(*arguments)


def test_importing_and_wrapping_load_only_the_standard_library():
    code = """
import sys
before = set(sys.modules)
import faultkeep
assert faultkeep.tool(abs)(-1) == faultkeep.call(abs, -1) == faultkeep.memory(abs)(1) == faultkeep.node(abs)(1) == 1
print(sorted({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['faultkeep']\n"


def test_the_public_names_are_these_and_all_exist():
    assert " ".join(name for name in faultkeep.__all__ if getattr(faultkeep, name)) == (
        "BadInput Call Check Client Context Conversation Effect Evidence Failure Fault Finding Forward "
        "InjectedDisconnect InjectedError InjectedTimeout LiveWorld Message ModelProtocol ParsedReply Provider Reply "
        "Request ResultFault Session ToolCall Unavailable WorldKind call failed memory node passed register session "
        "tool undecided"
    )


def test_a_wrapper_keeps_what_frameworks_read_from_a_function():
    async def book(guest: str, room: int = 1) -> str:
        """Book."""

    wrapped = faultkeep.tool(book)
    assert (wrapped.__name__, wrapped.__doc__, inspect.signature(wrapped)) == ("book", "Book.", inspect.signature(book))
    assert inspect.iscoroutinefunction(wrapped)


def test_an_untouched_call_gives_the_very_object_or_error():
    error = KeyError("no such room")

    def fail():
        raise error

    with faultkeep.session() as session:
        assert faultkeep.call("offer", lambda client: OFFER, client=object()) is OFFER
        with pytest.raises(KeyError) as raised:
            faultkeep.call(fail)
    assert raised.value is error
    assert [(step.call.label, step.saw.error) for step in session.steps] == [
        ("offer(client=<object>)", False),
        ("fail()", True),
    ]


def test_a_changed_result_keeps_its_types_and_the_original_is_unharmed():
    before = to_json(OFFER)
    got = under({"kind": "wrong_value", "field": "price", "value": "7.5"}, lambda: Offer(OFFER.rooms[:1], OFFER.until))
    assert got == Offer((Room(number=1, price=Decimal("7.5")),), date(2026, 5, 1))
    assert under({"kind": "partial_result"}, lambda: OFFER) == Offer(OFFER.rooms[:1], OFFER.until)
    assert to_json(OFFER) == before


def test_an_injected_error_can_be_made_one_that_the_code_expects():
    with pytest.raises(LookupError, match="503"):
        under({"kind": "error", "status": 503}, print, raises=lambda error: LookupError(error.status))


def test_a_session_whose_fault_never_fired_has_shown_nothing():
    with (
        pytest.raises(AssertionError, match=r"no tool 'prnt'. Did you mean 'print'"),
        faultkeep.session({"kind": "timeout", "when": {"tool": "prnt"}}),
    ):
        faultkeep.call(print)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"kind": "stale_read", "when": {"tool": "*"}}, "Run it in an experiment"),
        ({"kind": "timeout", "when": {"model": "*"}}, "sees only wrapped calls"),
        ({"kind": "timout", "when": {"tool": "*"}}, "Did you mean 'timeout'"),
    ],
)
def test_a_session_refuses_what_it_cannot_do(fault, message):
    with pytest.raises(BadInput, match=message), faultkeep.session([fault]):
        pass


async def test_many_slow_calls_do_not_queue_behind_each_other():
    @faultkeep.tool
    async def look(number):
        return number

    slow = {"kind": "latency", "delay": "1h", "when": {"tool": "look", "times": 40}}
    with faultkeep.session([slow]):
        held = [asyncio.create_task(look(number)) for number in range(40)]
        await asyncio.sleep(0)
        assert await asyncio.wait_for(look(40), 60) == 40
        for task in held:
            task.cancel()


def test_a_memory_decays_further_at_each_recall():
    with faultkeep.session({"kind": "memory_corruption", "mode": "decaying", "when": {"memory": "*"}}):
        recalled = [faultkeep.memory(lambda: ["one two three four"])()[0].split() for _ in range(4)]
    assert [words.count("…") for words in recalled] == [1, 2, 3, 4]
    assert set(recalled[1]) <= set(recalled[0])


@pytest.mark.parametrize("right", [0, 2, 1250, -7, 10**400, 0.5, 19.99])
def test_a_wrong_number_is_of_the_right_ones_type(right):
    wrong = under({"kind": "wrong_value"}, lambda: {"amount": right})["amount"]
    assert (type(wrong), wrong != right) == (type(right), True)


def test_a_wrong_number_in_a_text_is_a_whole_one_and_no_part_of_a_date():
    assert re.fullmatch(
        r"On 2026-01-02 pay 1[3-7]\d\d\.", under({"kind": "wrong_value"}, lambda: "On 2026-01-02 pay 1250.")
    )


def test_a_lambda_that_hides_a_coroutine_is_refused():
    with faultkeep.session(), pytest.raises(TypeError, match="async def"):
        faultkeep.call("nap", lambda: asyncio.sleep(0))


def test_the_edges_of_a_langgraph_graph_are_those_that_it_followed():
    from langgraph.graph import START, StateGraph
    from langgraph.types import Send

    graph, laps = StateGraph(Annotated[list, operator.add]), iter(["kyc", "__end__"])
    for name in ("price", "kyc", "kyc2", "payer", "audit", "mail"):
        graph.add_node(f"{name}_node", faultkeep.node(name)(lambda state: []))
    graph.add_node("plain_node", lambda state: [])
    for source, target in [
        (START, "price"),
        (START, "kyc"),
        ("kyc_node", "kyc2"),
        (["price_node", "kyc2_node"], "payer"),
    ]:
        graph.add_edge(source, f"{target}_node")
    graph.add_conditional_edges("payer_node", lambda state: [Send("audit_node", [])])
    graph.add_edge("audit_node", "plain_node").add_edge("plain_node", "mail_node")
    graph.add_conditional_edges("mail_node", lambda state: next(laps), {"kyc": "kyc_node", "__end__": "__end__"})
    with faultkeep.session() as session:
        graph.compile().invoke([])
    assert {f"{source}->{target}" for source, target in session.edges} == {
        "start->price",
        "start->kyc",
        "kyc->kyc2",
        "price->payer",
        "kyc2->payer",
        "payer->audit",
        "unmarked->mail",
        "mail->kyc",
    }


def test_nested_and_consecutive_nodes_make_edges():
    check = faultkeep.node("check")(lambda order: order)
    plan = faultkeep.node("plan")(lambda order: check(order))
    with faultkeep.session({"kind": "handoff_corruption", "when": {"edge": "plan -> book"}}) as session:
        assert faultkeep.node("book")(lambda order: order)(order=plan({"room": 1})) == {"room": 2}
    assert session.edges == [("start", "plan"), ("plan", "check"), ("plan", "book")]
    assert (session.steps[-1].happened.text, session.steps[-1].saw.text) == ('{"room": 1}', '{"room": 2}')
    assert session.runs("book") == 0


@dataclass
class Item:
    price: int
    order: object = None


def test_a_value_that_refers_to_itself_is_shown_once_and_can_be_changed():
    order = {"total": 2, "items": [Item(1), Item(1)]}
    for item in order["items"]:
        item.order = order
    assert to_json(order) == {"total": 2, "items": [{"price": 1, "order": "<dict>"}] * 2}
    got = under({"kind": "wrong_value", "field": "total", "value": 3}, lambda: order)
    assert (got["total"], [item.order is order for item in got["items"]]) == (3, [True, True])


def test_a_value_that_cannot_be_read_does_not_break_the_call():
    class Expired(Item):
        """As an ORM's row, once its session has closed."""

        price = property(lambda self: 1 / 0, lambda self, value: None)

    row = Expired(1)
    with faultkeep.session() as session:
        assert faultkeep.call("save", lambda row: row, row) is row
    assert (session.steps[0].call.label, session.steps[0].saw.error) == ("save(row=<Expired>)", False)


def test_an_error_that_is_false_is_still_raised():
    class Errors(Exception):
        def __len__(self):
            return 0

    def fail():
        raise Errors

    with faultkeep.session(), pytest.raises(Errors):
        faultkeep.call(fail)
