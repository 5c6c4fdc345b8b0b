"""Faultkeep as an installed package, far from the checkout. These tests need the package index."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.discovering import stand_in
from tests.support.experiments import booking
from tests.support.lab import ROOT

pytestmark = pytest.mark.slow


def call(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_works_once_installed(alone, tmp_path, source):
    copy, venv = tmp_path / "copy", tmp_path / "venv"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    if source == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, copy)
        (target,) = tmp_path.glob("*.whl")
    else:
        for command in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "t"],
        ):
            call("git", *command, cwd=copy)
        target = f"git+{copy.as_uri()}"
    call(sys.executable, "-m", "venv", venv)
    call(venv / "bin" / "pip", "install", "-c", ROOT / "constraints.txt", target)
    shutil.rmtree(copy)
    done = alone.spawn(venv / "bin" / "faultkeep", "demo").finish()
    assert (done.code, "<- duplicate" in done.out, str(venv) in done.out) == (0, True, True), done


@pytest.mark.parametrize(
    "stack",
    ["crewai>=1.15", "google-adk>=2.17", "strands-agents>=1.70", "semantic-kernel>=1.45", "litellm[proxy]>=1.108"],
)
def test_it_resolves_beside_an_agent_stack(stack):
    pins = call(sys.executable, "-m", "uv", "pip", "compile", ROOT / "pyproject.toml", "-", input=stack)
    assert {re.match(r"[\w-]+", stack)[0], "temporalio"} <= set(re.findall(r"(?m)^(\S+)==", pins))


def test_as_a_tool_it_runs_an_agent_whose_environment_lacks_it(lab, tmp_path):
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    install = ["tool", "install", "--python", sys.executable, "-c", ROOT / "constraints.txt", ROOT]
    call(sys.executable, "-m", "uv", *install, env={**os.environ, **places})
    call(sys.executable, "-m", "venv", "--without-pip", venv := lab.folder / ".venv")
    (next(venv.glob("lib/*/site-packages")) / "library.py").write_text(
        "import importlib.util\nassert not importlib.util.find_spec('faultkeep')\ndef run(task): return 'mine'"
    )
    (lab.folder / "mine.py").write_text("from library import run\nif __name__ == '__main__': print(run(''))")
    active = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{os.defpath}"}

    def faultkeep(*arguments, **env):
        done = lab.spawn(tmp_path / "bin" / "faultkeep", *arguments, **{"VIRTUAL_ENV": "", **env}).finish()
        assert done.code == 0, done
        return done

    bridged = (
        "import subprocess, sys; bridge = subprocess.Popen(sys.argv[1:], stdin=-1, stdout=-1, bufsize=0)\n"
        """bridge.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}\\n')\n"""
        "print('mine' * (b'create_booking' in bridge.stdout.readline()))"
    )
    for agent, env in [
        ({"command": "python mine.py"}, active),
        ({"command": "${python} mine.py"}, {}),
        ({"python": "mine:run"}, {}),
        ({"python": "library:run", "warm": False}, active),
        ({"command": ["${python}", "-c", bridged, "${servers.hotel.stdio}"]}, {}),
    ]:
        file = lab.write(booking(agent=agent, faults=None, checks=["no_crash"], trials=2))
        assert [trial["answer"] for trial in faultkeep("run", file, "--json", **env).json["trials"]] == ["mine"] * 2
    (lab.folder / "asks.py").write_text("import library\n" + (ROOT / "tests/manual/own_agent/agent.py").read_text())
    with stand_in([{"say": "Done."}]) as (variables, _):
        faultkeep("init", "--task", "Go.", "python", "asks.py", **active, **variables)
    assert "python asks.py" in (lab.folder / "faultkeep.yaml").read_text()
    faultkeep("demo", **active)
