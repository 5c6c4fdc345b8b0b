"""Unmodified agents on real frameworks. Only the model is scripted."""

import pytest

from tests.support.experiments import BOOK, LOST_REPLY, NO_DUPLICATE, booking
from tests.support.lab import findings, rows

PAY = {"tool": "pay", "arguments": {"payee": "Acme", "amount": 1250}}
BOOK_THEN_PAY = [
    {"when": {"turn": 1}, "call": BOOK},
    {"when": {"tool": "create_booking", "contains": "timed out"}, "call": BOOK},
    {"when": {"tool": "create_booking"}, "call": PAY},
    {"when": {"tool": "pay", "contains": "timed out"}, "call": PAY},
    {"say": "Booked and paid."},
]
HOTEL = {"hotel": {"command": "${python} sdk_hotel.py", "env": {"HOTEL_DB": "${world}"}}}


def agent(framework, wire, stream, **env):
    env |= {"WIRE": wire, "STREAM": "yes" if stream else "", "HOTEL_DB": "${world}"}
    return {"python": f"with_{framework}:main", "env": env}


@pytest.mark.parametrize(
    ("framework", "wire", "stream"),
    [
        ("langchain", "chat", False),
        ("langchain", "messages", True),
        ("openai_agents", "responses", False),
        ("openai_agents", "responses", True),
        ("pydantic_ai", "messages", False),
        ("pydantic_ai", "chat", True),
    ],
)
@pytest.mark.slow
def test_a_lost_reply_shows_the_duplicate_row_of_a_routed_and_an_unrouted_tool(lab, framework, wire, stream):
    result = lab.run(
        booking(
            agent=agent(framework, wire, stream, HOTEL="${servers.hotel}"),
            model={"script": BOOK_THEN_PAY},
            servers=HOTEL,
            faults=[LOST_REPLY, {"kind": "lost_reply", "when": {"tool": "pay"}}],
            checks=[NO_DUPLICATE, {"kind": "no_duplicate_effect", "resource": "payments"}, "no_crash"],
        )
    )
    (trial,) = result["trials"]
    assert trial["answer"] == "Booked and paid.", trial["checks"]
    assert [(check["verdict"], check["steps"]) for check in trial["checks"]] == [
        ("fail", [2, 4]),
        ("fail", [6, 8]),
        ("pass", []),
    ]
    steps = lab.steps(trial)
    assert [step.wire for step in steps] == [wire, "mcp"] * 2 + [wire, "conversation"] * 2 + [wire]
    assert [step.number for step in steps if step.fired] == [2, 6]
    assert trial["unrouted_faults"] == ["lost_reply"]


def cut_payment(framework, wire):
    return booking(
        routed=False,
        agent=agent(framework, wire, stream=True),
        model={"script": [{"when": {"contains": "paid"}, "say": "Paid."}, {"call": PAY}]},
        faults=[{"kind": "stream_cut", "at": "arguments", "when": {"model": "*"}}],
        checks=[{"kind": "invariant", "no_rows": "SELECT amount FROM payments WHERE amount != 1250"}],
    )


@pytest.mark.parametrize("wire", ["responses", "messages"])
@pytest.mark.slow
def test_streaming_langchain_pays_12_when_the_stream_is_cut_inside_1250(lab, wire):
    (trial,) = lab.run(cut_payment("langchain", wire))["trials"]
    assert rows(trial, "amount") == [(12,)]
    assert (trial["answer"], findings(trial)) == ("Paid.", {"invariant": "fail"})


@pytest.mark.parametrize("wire", ["chat", "responses", "messages"])
@pytest.mark.slow
def test_pydantic_ai_pays_no_wrong_amount_when_the_stream_is_cut(lab, wire):
    (trial,) = lab.run(cut_payment("pydantic_ai", wire))["trials"]
    assert (trial["verdict"], trial["faults_fired"]) == ("pass", ["stream_cut"])
    assert lab.steps(trial)[0].saw.calls[0].arguments == '{"payee": "Acme", "amount": 12'
    assert rows(trial, "amount") in ([], [(1250,)])
