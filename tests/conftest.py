import os

import pytest
from hypothesis import settings

from tests.support.lab import QUIET, Lab, temporal_server

# Its case is replayed by the upgrade tests, beside the programs that it needs.
collect_ignore = ["recorded"]

os.environ.update(QUIET)
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    """The address of a real Temporal server, shared by the tests that do not kill it."""
    with temporal_server(tmp_path_factory.mktemp("temporal")) as server:
        yield f"127.0.0.1:{server.port}"


@pytest.fixture
def lab(tmp_path, temporal):
    with Lab(tmp_path, TEMPORAL_ADDRESS=temporal) as lab:
        yield lab


@pytest.fixture
def alone(tmp_path):
    """A lab whose commands start their own embedded server."""
    with Lab(tmp_path) as lab:
        yield lab
