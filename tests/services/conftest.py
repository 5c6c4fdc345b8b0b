import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.lab import ROOT
from tests.support.postgres import postgres_server


@pytest.fixture
def need():
    def find(program):
        return shutil.which(program) or pytest.fail(f"this test needs '{program}' on PATH; .ci/run installs it")

    return find


@pytest.fixture
def node_modules(need):
    """The folder of the pinned npm packages."""
    pins, folder = Path(__file__).with_name("mcp_servers") / "package.json", ROOT / ".tools" / "mcp-servers"
    if not (stamp := folder / "installed").exists() or stamp.read_text() != pins.read_text():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(pins, folder)
        options = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"]
        subprocess.run([need("npm"), "install", "--prefix", folder, *options], check=True)
        shutil.copy(pins, stamp)
    return folder / "node_modules"


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server
