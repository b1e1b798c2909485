import subprocess

import pytest

from support.processes import Escapees
from support.runs import Runs


@pytest.fixture
def agents(repo):
    with Runs(repo) as runs:
        yield runs


@pytest.fixture
def escapees(tmp_path):
    return Escapees(tmp_path / "escapees")


@pytest.fixture
def bystander(repo):
    """Looks like what an agent leaves behind, in the same folder, but is the user's."""
    with subprocess.Popen(["sleep", "120"], cwd=repo.root, start_new_session=True) as process:
        yield process
        process.kill()
