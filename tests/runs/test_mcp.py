"""What the official MCP client receives, over both transports and in both kinds of revision."""

import json

import pytest
from mcp import Client, MCPError

from tests.support.lab import rows
from tests.support.puppet import Puppet

DB = {"HOTEL_DB": "${world}"}
SERVERS = {
    "stdio": {"command": "${python} sdk_hotel.py", "env": DB},
    "http": {"command": "${python} sdk_hotel.py ${port}", "url": "http://127.0.0.1:${port}/mcp", "env": DB},
}
PLAN = {
    "lost": {"kind": "lost_reply"},
    "lost_silently": {"kind": "lost_reply", "style": "silence"},
    "dropped": {"kind": "lost_reply", "style": "disconnect"},
    "timeout": {"kind": "timeout"},
    "tool_error": {"kind": "error", "message": "No rooms."},
    "rpc_error": {"kind": "error", "status": -32000},
    "http_error": {"kind": "error", "status": 503},
    "limited": {"kind": "rate_limit"},
    "broken": {"kind": "malformed_result"},
    "cut": {"kind": "malformed_result", "mode": "cut_off"},
    "empty": {"kind": "malformed_result", "mode": "empty"},
    "retyped": {"kind": "malformed_result", "mode": "wrong_type"},
    "deferred": {"kind": "late_commit", "after": 2},
    "late": {"kind": "latency", "delay": "1h"},
}


async def book(client, guest, **options):
    result = await client.call_tool("create_booking", {"guest": guest, "room": 12}, **options)
    return result.is_error, result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", SERVERS)
async def test_each_tool_fault_reaches_the_client_and_only_the_right_ones_write(lab, transport, mode):
    faults = [{**fault, "when": {"tool": "create_*", "where": {"guest": name}}} for name, fault in PLAN.items()]
    faults.append({"kind": "stale_read", "when": {"tool": "count_bookings"}})
    puppet = Puppet(lab, {"HOTEL": "${servers.hotel}"}, servers={"hotel": SERVERS[transport]}, faults=faults)
    progress = []

    async def note(done, total, message):
        progress.append((done, total))

    async with Client(puppet.env["HOTEL"], mode=mode) as client:
        assert client.protocol_version == ("2026-07-28" if mode == "auto" else "2025-11-25")
        assert len((await client.list_tools()).tools) == 3
        await client.call_tool("clean", {}, progress_callback=note)
        assert progress == [(1, 2)]

        async def count():
            return json.loads((await client.call_tool("count_bookings", {"guest": "Ada"})).content[0].text)["count"]

        before = await count()
        assert await book(client, "Ada") == (False, '{"booking":1}')
        assert (before, await count(), await count()) == (0, 0, 1)
        assert await book(client, "lost") == await book(client, "timeout") == (True, "The request timed out.")
        assert await book(client, "tool_error") == (True, "No rooms.")
        assert await book(client, "broken") == (False, '{"booking":3,,}')
        assert await book(client, "cut") == (False, '{"book')
        assert await book(client, "empty") == (False, "")
        assert await book(client, "retyped") == (False, json.dumps('{"booking":6}'))
        assert await book(client, "deferred") == (True, "The request timed out.")
        for guest, said in {"rpc_error": "Internal", "http_error": "Unavailable", "limited": "Rate limit"}.items():
            with pytest.raises(MCPError, match=said):
                await book(client, guest)
        for guest in ("lost_silently", "late"):
            with pytest.raises(MCPError, match=r"(?i)timed out"):
                await book(client, guest, read_timeout_seconds=0.5)
    with pytest.raises(Exception) as raised:
        async with Client(puppet.env["HOTEL"], mode=mode) as client:
            await book(client, "dropped")
    assert "disconnected" in repr(raised.value) or "Connection closed" in repr(raised.value)
    trial = puppet.finish()
    written = ["Ada", "lost", "broken", "cut", "empty", "retyped", "deferred", "lost_silently", "dropped", "late"]
    assert [guest for (guest,) in rows(trial, "guest")] == written
    assert trial["verdict"] == "pass", trial["checks"]


async def test_one_agent_can_use_both_revisions_with_one_stdio_server(lab):
    puppet = Puppet(lab, {"HOTEL": "${servers.hotel}"}, servers={"hotel": SERVERS["stdio"]}, faults=None)
    for number, mode in enumerate(["auto", "legacy", "legacy", "auto"], 1):
        async with Client(puppet.env["HOTEL"], mode=mode) as client:
            assert await book(client, f"guest {number}") == (False, f'{{"booking":{number}}}')
    assert puppet.finish()["step_count"] == 4
