"""What httpx receives from a routed REST service."""

from collections import Counter

import httpx
import pytest

from tests.support.experiments import rest_hotel
from tests.support.fault_table import SENT, TIMEOUT, fits, on_wire
from tests.support.lab import findings
from tests.support.puppet import Puppet

pytestmark = pytest.mark.isolated

HOTEL = {"HOTEL": "${servers.hotel}"}


def test_httpx_gets_what_the_table_says_and_only_the_right_calls_write(lab):
    rows, wrong = on_wire("rest"), {}
    faults = [{**row.fault, "when": {"tool": "POST /act", "where": {"guest": name}}} for name, row in rows.items()]
    puppet = Puppet(lab, HOTEL, servers=rest_hotel(), faults=faults, checks=["no_crash"])
    with httpx.Client(base_url=puppet.env["HOTEL"], timeout=60) as client:
        for name, row in rows.items():
            if row.sends == "latest":
                client.post("/bookings", json={"guest": "latest", "room": 1})
            try:
                body, patience = {"guest": name, "sends": row.sends or SENT}, 0.5 if row.gets is TIMEOUT else 60
                got = client.post("/act", json=body, timeout=patience).raise_for_status().content.decode()
            except httpx.HTTPError as error:
                got = error
            if not fits(row, got):
                wrong[name] = got
    trial = puppet.finish()
    assert wrong == {}
    own = [effect["after"]["guest"] for effect in trial["effects"] if effect["actor"] == "agent"]
    assert Counter(own) == +Counter({"latest": 1, **{name: row.writes for name, row in rows.items()}})
    assert trial["verdict"] == "pass", trial["checks"]


def test_calls_are_named_and_read_and_pass_byte_for_byte(lab):
    tools = {"book": "post /bookings", "look": "GET /guests/{guest}"}
    faults = [{"kind": "lost_reply", "when": {"tool": "POST /bookings", "where": {"room": 12}}}]
    puppet = Puppet(lab, HOTEL, servers=rest_hotel(tools=tools), faults=faults, checks=["idempotent_retry"])
    picture = bytes(range(256))
    with httpx.Client(base_url=puppet.env["HOTEL"], timeout=60, follow_redirects=True) as client:
        form = {"data": {"guest": "Ada", "room": 12}, "headers": {"Idempotency-Key": "k1"}}
        assert [client.post("/bookings", **form).status_code for _ in range(2)] == [504, 201]
        assert client.get("/old").json() == {"rooms": [12]}
        assert client.get("/rooms/12/bills/7?year=2026").status_code == 404
        echoed = client.post("/echo/a%2Fb?x=%20&x=2", content=picture)
        assert (echoed.status_code, echoed.content, echoed.headers["asked"]) == (
            201,
            picture,
            "/api/echo/a%2Fb?x=%20&x=2",
        )
        client.post("/echo", data={"note": "Hello"}, files={"scan": picture})
    trial = puppet.finish()
    calls = [step.call for step in lab.steps(trial)]
    assert [(call.name, call.arguments, call.read_only) for call in calls[1:5]] == [
        ("book", {"guest": "Ada", "room": "12"}, False),
        ("GET /old", {}, True),
        ("look", {"guest": "Ada"}, True),
        ("GET /rooms/{id}/bills/{id2}", {"year": "2026", "id": "12", "id2": "7"}, True),
    ]
    assert calls[-1].arguments == {"note": "Hello", "scan": "[256 bytes, sha256 40aff2e9d2d8]"}
    assert (calls[0].idempotency_key, lab.steps(trial)[5].delivery.data, trial["verdict"]) == ("k1", picture, "pass")


@pytest.mark.parametrize(("keys", "sent", "flaws"), [("aa", 1, {}), ("ab", 2, {"no_duplicate_effect": "fail"})])
def test_declared_calls_are_effects_and_count_once_for_each_key(lab, keys, sent, flaws):
    declared = {"effects": [{"tool": "POST /mail", "resource": "mail"}], "world": None, "servers": rest_hotel()}
    faults = [{"kind": "lost_reply", "when": {"tool": "POST /mail"}}]
    puppet = Puppet(lab, HOTEL, **declared, faults=faults, checks=["no_duplicate_effect"])
    for key, to in [*((key, "ada@example.com") for key in keys), ("c", "nobody")]:
        httpx.post(f"{puppet.env['HOTEL']}/mail", json={"to": to}, headers={"idempotency-key": key}, timeout=60)
    trial = puppet.finish()
    assert [(e["world"], e["resource"], e["after"]) for e in trial["effects"]] == [
        ("declared", "mail", {"to": "ada@example.com"})
    ] * sent
    assert findings(trial) == flaws


def test_a_call_that_lands_late_keeps_its_key(lab):
    declared = {"effects": [{"tool": "POST /mail", "resource": "mail"}], "world": None, "servers": rest_hotel()}
    faults = [
        {"kind": "late_commit", "when": {"tool": "POST /mail", "where": {"to": to}}, **after}
        for to, after in (("soon@example.com", {"after": 1}), ("last@example.com", {}))
    ]
    puppet = Puppet(lab, HOTEL, **declared, faults=faults, checks=["no_duplicate_effect"])
    for to in ["soon@example.com"] * 2 + ["last@example.com"] * 2:
        httpx.post(f"{puppet.env['HOTEL']}/mail", json={"to": to}, headers={"idempotency-key": to}, timeout=60)
    trial = puppet.finish()
    assert [effect["after"]["to"] for effect in trial["effects"]] == ["soon@example.com", "last@example.com"]
    assert (findings(trial), trial["faults_fired"][:1]) == ({}, ["late_commit"])
