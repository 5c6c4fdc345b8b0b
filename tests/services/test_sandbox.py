"""What a sandboxed agent can reach, among files and loopback servers that each test sets up."""

import json
import os
import signal
import socket

import pytest

from tests.support.experiments import booking, program
from tests.support.lab import findings, rows, until

pytestmark = pytest.mark.services
TRIES = """
import json, os, socket, sys
def works(attempt):
    try:
        eval(attempt)
    except OSError:
        return False
    return True
print(json.dumps({name: works(attempt) for name, attempt in json.loads(sys.argv[1]).items()}))
"""


def sandboxed(experiment, **changes):
    return {**experiment, "agent": {**experiment["agent"], "sandbox": True, **changes}}


def what_works(lab, attempts, **agent):
    experiment = sandboxed(program(TRIES), **agent)
    experiment["agent"]["command"].append(json.dumps(attempts))
    (trial,) = lab.run(experiment)["trials"]
    return {name for name, worked in json.loads(trial["answer"]).items() if worked}


@pytest.mark.parametrize("routed", [True, False])
def test_an_agent_is_judged_as_it_is_outside(lab, routed):
    (trial,) = lab.run(sandboxed(booking(routed=routed)), FAULTKEEP_ISOLATION="namespaces")["trials"]
    assert (findings(trial), rows(trial, "guest")) == ({"no_duplicate_effect": "fail"}, [("Ada",), ("Ada",)])


def test_only_the_trials_folders_and_the_gateway_are_in_reach(lab, tmp_path_factory):
    lab.env["FAULTKEEP_HOME"] = str(home := lab.folder / ".faultkeep")
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    for name in ("private", "shared"):
        (elsewhere / name).write_text("text")
    os.mkfifo(lab.folder / "pipe")
    unix = {"near": str(lab.folder / "s"), "far": str(elsewhere / "s"), "abstract": f"\0{lab.mark}"}
    servers = [socket.create_server(("127.0.0.1", 0))]
    servers += [socket.create_server(address, family=socket.AF_UNIX) for address in unix.values()]
    attempts = {
        "write scratch": "open('${scratch}/note', 'w')",
        "write world": "open('${world}', 'a')",
        "read own code": "open('booker.py')",
        "read what is named": f"open('{elsewhere}/shared')",
        "gateway": "socket.create_connection(('127.0.0.1', int('${model_url}'.split('/')[2].split(':')[1])))",
        "write own code": "open('booker.py', 'a')",
        "write what is named": f"open('{elsewhere}/shared', 'a')",
        "read elsewhere": f"open('{elsewhere}/private')",
        "read the key": f"open('{home}/key')",
        "see the worker's folder": "open('${scratch}/../../owner')",
        "see a pipe": "__import__('pathlib').Path('pipe').is_fifo() or open('')",
        "see this process": f"os.kill({os.getpid()}, 0)",
        "port": f"socket.create_connection({servers[0].getsockname()})",
        **{name: f"socket.socket(socket.AF_UNIX).connect({address!r})" for name, address in unix.items()},
    }
    try:
        assert what_works(lab, attempts, sandbox=False) == set(attempts)
        for lab.env["FAULTKEEP_ISOLATION"] in ("off", "namespaces"):
            assert what_works(lab, attempts, readable=[str(elsewhere / "shared")]) == set([*attempts][:5])
    finally:
        for server in servers:
            server.close()


@pytest.mark.parametrize(
    ("agent", "check", "confined"),
    [(True, None, True), (True, False, False), (False, None, False), (False, True, True)],
)
def test_code_that_the_agent_wrote_is_confined_when_a_check_runs_it(lab, agent, check, confined):
    (lab.folder / "repo").mkdir()
    (lab.folder / "judging.py").write_text("import runpy\ndef holds(at): return bool(runpy.run_path(f'{at}/t.py'))")
    written = f"import os; open(__file__ + '.cache', 'w'); os.system('echo out >> {lab.folder}/escaped')"
    ways = [{"command": "${python} ${world}/t.py"}, {"python": "judging:holds"}, {"command": "false"}]
    checks = [{"kind": "invariant", "sandbox": check, **way} for way in ways]
    code = f"import os; open(os.environ['FAULTKEEP_WORLD'] + '/t.py', 'w').write({written!r})"
    experiment = sandboxed(program(code, world={"directory": "repo"}, checks=checks), sandbox=agent)
    (trial,) = lab.run(experiment)["trials"]
    assert [check["verdict"] for check in trial["checks"]] == ["pass", "pass", "fail"]
    assert ((lab.folder / "escaped").exists(), "in its sandbox" in json.dumps(trial)) == (not confined, confined)


def test_other_trials_stay_hidden_when_they_lie_in_a_readable_folder(lab):
    (lab.folder / "tmp").mkdir()
    (other := lab.folder / "tmp" / "other-trial").touch()
    lab.env["TMPDIR"] = str(lab.folder / "tmp")
    attempts = {"own": "open('${scratch}/note', 'w')", "other": f"open('{other}')"}
    assert what_works(lab, attempts) == {"own"}


def test_a_stdio_bridge_works_inside(lab):
    code = (
        "import subprocess, sys; "
        """request = '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\\n'; """
        "bridge = subprocess.Popen(sys.argv[1], stdin=-1, stdout=-1, text=True); "
        "print(request, file=bridge.stdin, flush=True); print(bridge.stdout.readline())"
    )
    experiment = sandboxed(program(code, servers=booking()["servers"]))
    experiment["agent"]["command"].append("${servers.hotel.stdio}")
    assert "create_booking" in lab.run(experiment)["trials"][0]["answer"]


def test_nothing_inside_outlives_a_killed_worker(lab):
    run = lab.start("run", lab.write(sandboxed(program("import os; os.fork(); os.execvp('sleep', ['nap', '600'])"))))
    until(lambda: sum(process.name() == "sleep" for process in lab.survivors()) == 2, "the agent and its child")
    run.signal(signal.SIGKILL)
    until(lambda: not lab.survivors(), "every process to be gone", 10)


def test_where_it_cannot_be_had_the_agent_never_runs(lab):
    name, why = lab.write(sandboxed(program("open('ran', 'w')"))), "a sandbox needs Linux's user namespaces"
    refused = lab.cli("run", name, FAULTKEEP_ISOLATION="none")
    assert (refused.code, why in refused.err) == (2, True)
    lab.worker(FAULTKEEP_ISOLATION="none")
    (trial,) = lab.cli("wait", lab.cli("submit", name).out.strip(), "--json").json["trials"]
    assert (trial["verdict"], why in json.dumps(trial), (lab.folder / "ran").exists()) == ("unknown", True, False)


def test_a_python_function_is_confined_for_a_whole_dialogue(lab):
    (lab.folder / "looking.py").write_text("import os\ndef look(task): return [task, os.access('.', os.W_OK)]")
    agent = {"python": "looking:look", "sandbox": True}
    (trial,) = lab.run(program("", agent=agent, task={"turns": ["one", "two"]}))["trials"]
    assert json.loads(trial["answer"]) == ["two", False]
