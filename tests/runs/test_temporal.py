"""Agents that are Temporal workflows."""

import asyncio
import os
import socket
import subprocess
import sys

import pytest
from temporalio.envconfig import ClientConfig
from uv import find_uv_bin

from faultkeep.isolation.temporal_program import temporal_binary
from faultkeep.loader.load import load
from faultkeep.trial.temporal import variables
from tests.support.experiments import program
from tests.support.lab import ROOT, Lab, findings, rows

EXAMPLE = ROOT / "examples" / "temporal"
# Its cluster is fixed in its code, and has TLS, a key and a namespace. Its client does not wait for the workflow.
DESK = """
import asyncio, os, sqlite3, sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.worker import Worker

class Hotel:
    @activity.defn(name="Book")
    def book(self, guest: str) -> str:
        with sqlite3.connect(os.environ["FAULTKEEP_WORLD"]) as world:
            world.execute("INSERT INTO bookings (guest, room) VALUES (?, 12)", (guest,))
        return "Booked."

async def plan(guest):
    policy = RetryPolicy(timedelta(seconds=0.2), maximum_attempts=3)
    limit = timedelta(seconds=60)
    return await workflow.execute_activity("Book", guest, start_to_close_timeout=limit, retry_policy=policy)

@workflow.defn
class Stay:
    @workflow.run
    async def run(self, guest: str) -> None:
        await plan(guest)
        await workflow.wait_condition(lambda: False)

async def main(role):
    client = await Client.connect("CLUSTER", namespace="hotel.a1b2", tls=True, api_key="a-key")
    if role == "worker":
        pool = ThreadPoolExecutor(100)
        await Worker(client, task_queue="q", workflows=[Stay], activities=[Hotel().book], activity_executor=pool).run()
    await client.start_workflow(Stay.run, "Ada", id="stay", task_queue="q")

if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
"""


@pytest.mark.slow
def test_the_example_refunds_twice_by_its_default_retry_and_its_idempotent_twin_passes(lab, tmp_path):
    venv, pins = tmp_path / "venv", EXAMPLE / "requirements.txt"
    for command in (["venv", "--python", sys.executable, venv], ["pip", "install", "--python", venv, "-r", pins]):
        subprocess.run([find_uv_bin(), "--quiet", *command], check=True)
    env = {"PATH": f"{venv / 'bin'}:{os.environ['PATH']}", "FAULTKEEP_ISOLATION": "", "FAULTKEEP_SERVER": "external"}
    running = [lab.start("run", EXAMPLE / f"{name}.yaml", "--json", **env) for name in ("retry", "idempotent")]
    fragile, sturdy = (one.finish().json for one in running)
    assert [result["controls"][0]["verdict"] for result in (fragile, sturdy)] == ["pass", "pass"], fragile["controls"]
    (twice,), (once,) = fragile["trials"], sturdy["trials"]
    assert (findings(twice)["no_duplicate_effect"], rows(twice, "amount")) == ("fail", [(40,), (40,)])
    assert (sturdy["verdict"], rows(once, "amount")) == ("pass", [(40,)])
    for trial in (twice, once):
        # The model asked once, and never heard of the failure.
        assert [step.call.name for step in lab.steps(trial)] == ["default", "refund", "refund", "default"]


@pytest.mark.slow
def test_a_separate_worker_is_waited_for_and_neither_it_nor_the_run_reaches_the_agents_cluster(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as cluster:
        address = f"127.0.0.1:{cluster.getsockname()[1]}"
        with Lab(tmp_path, TEMPORAL_ADDRESS=address) as lab:
            (lab.folder / "stay.py").write_text(DESK.replace("CLUSTER", address))
            agent = {"command": "${python} stay.py client", "temporal": {"worker": "${python} stay.py worker"}}
            faults = [{"kind": "lost_reply", "when": {"tool": "book", "times": "always"}}]
            changes = {"model": None, "faults": faults, "checks": ["no_duplicate_effect"], "controls": 1, "linger": 0}
            # Workflow code is left alone, even if it is named.
            done = lab.cli("run", lab.write(program("", agent=agent | {"wrap": "stay:plan"}, **changes)), "--json")
        cluster.setblocking(False)
        with pytest.raises(BlockingIOError):
            cluster.accept()
    (control,), (trial,) = done.json["controls"], done.json["trials"]
    assert "TEMPORAL_ADDRESS is taken for its own" in done.err
    assert (control["verdict"], len(control["effects"])) == ("pass", 1), control["checks"]
    assert (findings(trial), len(trial["effects"])) == ({"no_duplicate_effect": "fail"}, 3)


@pytest.mark.slow
def test_any_client_finds_a_server_of_its_own_at_the_usual_port_and_work_left_pending_is_unknown(lab):
    start = "workflow start --address localhost:7233 --type Stay --task-queue q --workflow-id stay --fail-existing"
    agent = {"command": [asyncio.run(temporal_binary(print)), *start.split()], "temporal": True}
    file = lab.write(program("", agent=agent, model=None, trials=2))
    result = lab.start("run", file, "--json", FAULTKEEP_ISOLATION="namespaces", FAULTKEEP_SERVER="external").finish()
    pending = "the workflow Stay had a task pending on 'q'"
    assert [(t["verdict"], pending in str(t["checks"])) for t in result.json["trials"]] == [("unknown", True)] * 2


def test_the_sdks_own_loader_finds_only_the_trials_server(tmp_path):
    (config := tmp_path / "temporal.toml").write_text('[profile.prod]\naddress = "cluster.test:7233"\napi_key = "k"\n')
    given = {"PROFILE": "prod", "CONFIG_FILE": str(config), "API_KEY": "k", "TLS": "true", "NAMESPACE": "prod"}
    given |= {"TLS_CLIENT_CERT_PATH": "c.pem", "HOST_URL": "cluster.test:7233", "TASK_QUEUE": "refunds"}
    given = {f"TEMPORAL_{name}": value for name, value in given.items()}
    seen = given | variables("127.0.0.1:1", given)
    settings = ClientConfig.load_client_connect_config(override_env_vars=seen)
    assert {key: value for key, value in settings.items() if value} == {
        "target_host": "127.0.0.1:1",
        "namespace": "default",
    }
    assert (seen["TEMPORAL_HOST_URL"], seen["TEMPORAL_TASK_QUEUE"]) == ("127.0.0.1:1", "refunds")


@pytest.mark.parametrize(
    ("agent", "found"),
    [
        ({"command": "python start.py"}, True),
        ({"python": "start:main"}, True),
        ({"command": "python -m flows"}, True),
        ({"command": "python plain.py"}, False),
        ({"command": "python start.py", "temporal": False}, False),
    ],
)
def test_an_agent_is_known_to_use_temporal_by_what_it_imports(tmp_path, agent, found):
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows" / "__init__.py").write_text("from temporalio import workflow\n")
    (tmp_path / "start.py").write_text("import flows\ndef main(task): ...\n")
    (tmp_path / "plain.py").write_text("print('No need to import temporalio.')\n")
    (file := tmp_path / "e.yaml").write_text(f"task: Go.\nagent: {agent}\n")
    loaded = load(file)
    assert (bool(loaded.experiment.agent.temporal), bool(loaded.data["agent"].get("temporal"))) == (found, found)
