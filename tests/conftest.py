import os

import pytest
from hypothesis import settings

from tests.support.lab import QUIET, Lab, temporal_server

# Its case is replayed by the upgrade tests, beside the programs that it needs.
collect_ignore = ["recorded"]

os.environ.update(QUIET)
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--isolated", action="store_true", help="isolate the trials of every lab, as if marked 'isolated'")


@pytest.fixture
def isolation_setting(request):
    """The variable that gives a lab the product's default isolation, if the test is marked for it.

    The mark does not cover slow tests.
    """
    marks = {mark.name for mark in request.node.iter_markers()}
    wanted = ("isolated" in marks and "slow" not in marks) or request.config.getoption("--isolated")
    return {"FAULTKEEP_ISOLATION": "" if wanted and "unisolated" not in marks else "off"}


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    """The address of a real Temporal server, shared by the tests that do not kill it."""
    with temporal_server(tmp_path_factory.mktemp("temporal")) as server:
        yield f"127.0.0.1:{server.port}"


@pytest.fixture
def lab(tmp_path, temporal, isolation_setting):
    with Lab(tmp_path, TEMPORAL_ADDRESS=temporal, **isolation_setting) as lab:
        yield lab


@pytest.fixture
def alone(tmp_path, isolation_setting):
    """A lab whose commands start their own embedded server."""
    with Lab(tmp_path, **isolation_setting) as lab:
        yield lab
