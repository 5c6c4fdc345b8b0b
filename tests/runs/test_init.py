"""From an agent's command to a verdict, with no file and no change to the agent."""

import shutil
import socket
import sys

import pytest

from faultkeep.isolation.processes import free_port
from faultkeep.loader.document import read
from tests.support.discovering import TASK, contents, found, make_shop, retrying, stand_in
from tests.support.lab import ROOT

RETRYING = retrying(order=7, amount=25)
AGENT = (sys.executable, "refunder.py")
EXPLORE = ("explore", "--task", TASK, "--json", "--fault", "lost_reply", "--budget")


def test_a_command_is_explored_and_its_fixed_twin_is_cleared(lab):
    make_shop(lab.folder)
    before = contents(lab.folder)
    with stand_in(RETRYING) as (env, _):
        blind, fixed = (
            lab.start(*EXPLORE, 1, "--", *AGENT, **env),
            lab.start(*EXPLORE, 1, "--", *AGENT, **env, CAREFUL="1"),
        )
        blind, fixed = blind.finish(), fixed.finish()
    assert (found(blind), found(fixed)) == ((1, {"no_duplicate_effect"}), (0, set())), (blind, fixed)
    assert blind.err.startswith("Running the agent once")
    assert "wrapped: refund, list_refunds." in blind.err
    assert contents(lab.folder) == before


@pytest.mark.slow
def test_what_is_found_with_no_file_can_be_shrunk_exported_and_replayed(lab):
    make_shop(lab.folder)
    with stand_in(RETRYING) as (env, requests):
        env["UNGUARDED"] = "1"
        explored = lab.cli(*EXPLORE, 4, "--", *AGENT, **env)
        assert found(explored) == (1, {"no_duplicate_effect"}), explored
        (finding,) = explored.json["exploration"]["findings"]
        assert lab.cli("shrink", finding["example"], "--budget", 2, **env).code == 1
        assert lab.cli("export", finding["example"], "-o", "case.yaml", **env).code == 0
        asked = len(requests)
        assert [lab.cli("replay", "case.yaml", **env, **more).code for more in ({}, {"CAREFUL": "1"})] == [1, 0]
        assert len(requests) == asked


def test_init_finds_the_way_that_the_task_is_given_with_one_paid_run(lab):
    make_shop(lab.folder)
    (lab.folder / "asks.py").write_text("import refunder, sys\nprint(refunder.main(sys.stdin.read() or 'Hello.'))")
    with stand_in(RETRYING) as (env, requests):
        (lab.folder / ".env").write_text(f"OPENAI_BASE_URL={(url := env.pop('OPENAI_BASE_URL'))}")
        done = lab.cli("init", "--task", "no: 7 # ${x}", sys.executable, "asks.py", **env)
    assert (done.code, len(requests), "refunds" in done.out) == (0, 2, True), done
    data = read(lab.folder / "faultkeep.yaml").data
    assert (data["task"], data["model"], data["agent"]["stdin"]) == ("no: 7 # ${x}", {"upstream": url}, "${task}\n")
    assert "exists" in lab.cli("init", "--task", TASK, *AGENT, **env).err


@pytest.mark.slow
def test_init_on_a_web_service_writes_an_http_agent(lab):
    make_shop(lab.folder)
    with stand_in(RETRYING) as (env, _):
        done = lab.cli("init", "--task", TASK, "--", sys.executable, "refund_service.py", **env, PORT=str(free_port()))
        assert done.code == 0, done
        agent = read(lab.folder / "faultkeep.yaml").data["agent"]
        assert (agent["env"], agent["wrap"][0]) == ({"PORT": "${port}"}, "refunder:Refund.run")
        request = {"url": "http://127.0.0.1:${port}/chat", "body": {"question": "${task}"}, "answer": "result.text"}
        assert agent["http"].items() >= request.items()
        assert found(lab.cli("explore", "faultkeep.yaml", "--json", "--budget", 1, **env)) == (
            1,
            {"no_duplicate_effect"},
        )


@pytest.mark.slow
def test_errors_name_the_cause_and_the_way_out(lab, request):
    make_shop(lab.folder)
    request.addfinalizer((service := socket.create_server(("127.0.0.1", 0))).close)
    port = service.getsockname()[1]
    connect = f"import urllib.request; urllib.request.urlopen('http://127.0.0.1:{port}/charge', b'', 30)"
    cases = [
        ("import langchaim", 200, ["No module named 'langchaim'", "environment active"]),
        ("import os; os.environ['AZURE_OPENAI_API_KEY']", 200, ["Set AZURE_OPENAI_API_KEY"]),
        ("import refunder, sys; refunder.main(sys.argv[1])", 401, ["refused the agent's key", "Set OPENAI_API_KEY"]),
        (connect, 200, [f"127.0.0.1:{port}", "hosts:", "faultkeep init --task"]),
    ]
    for code, status, said in cases:
        with stand_in(RETRYING, status) as (env, _):
            done = lab.cli("explore", "--task", TASK, "--", sys.executable, "-c", code, **env)
        assert (done.code, [words for words in said if words not in done.err]) == (2, []), done
    assert "would be real" in lab.cli("explore", "--task", TASK, "--", *AGENT).err


@pytest.mark.services
def test_init_then_explore_finds_the_double_refund_of_a_node_agent(lab, tmp_path):
    lab.folder = shutil.copytree(ROOT / "tests" / "starters" / "node", tmp_path / "my agënt")
    make_shop(lab.folder)
    with stand_in(retrying(order_id=7, amount=25)) as (env, _):
        env["PATH"] = f"{sys.prefix}/bin:{lab.env['PATH']}"
        assert lab.cli("init", "--task", TASK, "node", "agent.mjs", **env).code == 0
        before, done = contents(lab.folder), lab.cli("explore", "faultkeep.yaml", "--budget", 3, "--json", **env)
    assert (found(done), contents(lab.folder) == before) == ((1, {"no_duplicate_effect"}), True), done
