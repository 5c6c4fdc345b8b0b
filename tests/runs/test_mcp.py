"""What the official MCP client receives, over both transports and in both kinds of revision."""

import json
import re
from collections import Counter

import pytest
from mcp import Client

from tests.support.fault_table import SENT, TIMEOUT, TOOL_ROWS, Error, Raises
from tests.support.puppet import Puppet

DB = {"HOTEL_DB": "${world}"}
SERVERS = {
    "stdio": {"command": "${python} sdk_hotel.py", "env": DB},
    "http": {"command": "${python} sdk_hotel.py ${port}", "url": "http://127.0.0.1:${port}/mcp", "env": DB},
}


async def book(client, guest, **options):
    result = await client.call_tool("create_booking", {"guest": guest, "room": 12}, **options)
    return result.is_error, result.content[0].text


async def received(url, mode, name, row):
    async with Client(url, mode=mode) as client:
        if row.sends == "latest":
            await book(client, "latest")
        arguments, patience = {"guest": name, "sends": row.sends or SENT}, 0.5 if row.gets is TIMEOUT else 60
        result = await client.call_tool("act", arguments, read_timeout_seconds=patience)
    text = "".join(block.text for block in result.content)
    if result.is_error:
        return Error(text)
    return json.loads(text) if isinstance(row.gets, dict) else text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", SERVERS)
async def test_the_client_gets_what_the_table_says_and_only_the_right_calls_write(lab, transport, mode):
    faults = [{**row.fault, "when": {"tool": "act", "where": {"guest": name}}} for name, row in TOOL_ROWS.items()]
    faults.append({"kind": "partial_result", "when": {"tool": "prices"}})
    changes = {"servers": {"hotel": SERVERS[transport]}, "faults": faults, "checks": ["no_crash"]}
    puppet = Puppet(lab, {"HOTEL": "${servers.hotel}"}, **changes)
    progress, wrong = [], {}

    async def note(done, total, message):
        progress.append((done, total))

    async with Client(puppet.env["HOTEL"], mode=mode) as client:
        assert client.protocol_version == ("2026-07-28" if mode == "auto" else "2025-11-25")
        await client.call_tool("clean", {}, progress_callback=note)
        assert progress == [(1, 2)]
        assert (await client.call_tool("prices", {})).structured_content == {"result": [{"price": 1}]}
    for name, row in TOOL_ROWS.items():
        try:
            got = await received(puppet.env["HOTEL"], mode, name, row)
            right = row.gets(got) if callable(row.gets) else got == row.gets
        except Exception as error:
            got, right = error, isinstance(row.gets, Raises) and re.search(row.gets.pattern, repr(error))
        if not right:
            wrong[name] = got
    assert wrong == {}
    trial = puppet.finish()
    own = [effect["after"]["guest"] for effect in trial["effects"] if effect["actor"] == "agent"]
    assert Counter(own) == +Counter({"latest": 1, **{name: row.writes for name, row in TOOL_ROWS.items()}})
    assert [effect["resource"] for effect in trial["effects"] if effect["actor"] == "fault"] == ["payments"]
    assert trial["verdict"] == "pass", trial["checks"]


async def test_one_agent_can_use_both_revisions_with_one_stdio_server(lab):
    puppet = Puppet(lab, {"HOTEL": "${servers.hotel}"}, servers={"hotel": SERVERS["stdio"]}, faults=None)
    for number, mode in enumerate(["auto", "legacy", "legacy", "auto"], 1):
        async with Client(puppet.env["HOTEL"], mode=mode) as client:
            assert await book(client, f"guest {number}") == (False, f'{{"booking":{number}}}')
    assert puppet.finish()["step_count"] == 4
