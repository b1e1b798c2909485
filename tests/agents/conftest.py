import subprocess

import pytest

from support.model_server import ModelServer
from support.processes import Escapees
from support.real_agents import wire_real_agents
from support.runs import Runs
from support.standins import StandIns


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


@pytest.fixture
def model(home, monkeypatch):
    with ModelServer() as server:
        wire_real_agents(server, home, monkeypatch)
        yield server


@pytest.fixture
def standins(tmp_path, monkeypatch):
    with StandIns(tmp_path / "standins", monkeypatch) as standins:
        yield standins
