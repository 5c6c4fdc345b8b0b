"""The proxy as a person starts and stops it, with real SDKs as its clients."""

import re
import shlex
import signal
import sys

import pytest
from yarl import URL

from faultkeep.isolation.processes import free_port
from tests.support.lab import until
from tests.support.provider import Provider

ASK = """
import openai, sys
client = openai.OpenAI(api_key="sk-test-0123456789", base_url=sys.argv[1] if sys.argv[1:] else None)
stream = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi."}], stream=True)
print("".join(chunk.choices[0].delta.content or "" for chunk in stream))
"""
BOOK = """
import asyncio, mcp, sys
async def main():
    async with mcp.Client(sys.argv[1]) as client:
        for _ in range(2):
            print((await client.call_tool("create_booking", {"guest": "Ada", "room": 12})).is_error)
asyncio.run(main())
"""


def started(lab, *arguments, **env):
    command = lab.start("proxy", "--listen", "127.0.0.1:0", "--json", *arguments, **env)
    until(lambda: "Listening on" in command.err or command.process.poll() is not None, "the proxy")
    return command


def variables(printed, name):
    return dict(word.split("=", 1) for word in shlex.split(re.search(f"export ({name}=.*)", printed)[1]))


@pytest.mark.parametrize("way", ["OPENAI_BASE_URL", pytest.param("HTTPS_PROXY", marks=pytest.mark.slow)])
def test_an_sdk_that_is_given_a_printed_line_meets_the_fault(alone, way):
    plan = alone.write({"faults": [{"kind": "rate_limit", "retry_after": "100ms", "when": {"model": "*"}}]})
    with Provider(lambda _: "Hello.") as provider:
        named = URL(provider.url).with_host("localhost")
        proxy = started(alone, "--upstream", named, "--plan", plan, PYTHONPROFILEIMPORTTIME="1")
        fixed = ["https://localhost/v1"] if way == "HTTPS_PROXY" else []
        own = {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1", **variables(proxy.err, way)}
        assert alone.spawn(sys.executable, "-c", ASK, *fixed, **own).finish().out == "Hello.\n"
        proxy.signal(signal.SIGTERM)
        done = proxy.finish()
    assert (done.code, done.json["verdict"], done.json["faults_fired"]) == (0, "pass", ["rate_limit"])
    assert "(injected: rate_limit)" in done.err
    assert "repeats step 1 after" in done.err
    assert "faultkeep.proxy.relay" in done.err
    assert "temporalio" not in done.err


@pytest.mark.slow
def test_a_pack_catches_a_real_mcp_client_retrying_blindly(alone):
    port, database = free_port(), alone.folder / "hotel.db"
    seed = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(open('seed.sql').read())"
    alone.spawn(sys.executable, "-c", seed, database).finish()
    alone.spawn(sys.executable, "sdk_hotel.py", port, HOTEL_DB=str(database))
    listens = f"import socket; socket.create_connection(('127.0.0.1', {port})).close()"
    until(lambda: alone.spawn(sys.executable, "-c", listens).finish().code == 0, "the server")
    proxy = started(alone, "--upstream", f"http://127.0.0.1:{port}/mcp", "--pack", "ambiguous-write/lost-reply")
    url = re.search(r"MCP clients +(\S+)", proxy.err)[1]
    assert alone.spawn(sys.executable, "-c", BOOK, url).finish().out.split() == ["True", "False"]
    proxy.signal(signal.SIGINT)
    done = proxy.finish()
    (scenario,) = done.json["scenarios"]
    assert done.code == 1
    assert [check["kind"] for check in scenario["checks"] if check["verdict"] == "fail"] == ["verified_before_retry"]
    assert "no_duplicate_effect needs a world" in scenario["not_judged"]
