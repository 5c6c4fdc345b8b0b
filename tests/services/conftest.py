import shutil

import pytest


@pytest.fixture
def need():
    def find(program):
        return shutil.which(program) or pytest.fail(f"this test needs '{program}' on PATH; .ci/run installs it")

    return find
