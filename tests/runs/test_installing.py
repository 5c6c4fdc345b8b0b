"""Faultkeep as an installed package, far from the checkout. These tests need the package index."""

import re
import shutil
import subprocess
import sys

import pytest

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
