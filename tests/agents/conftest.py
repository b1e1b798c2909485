import pytest

from support.model_server import ModelServer
from support.real_agents import wire_real_agents
from support.runs import Runs
from support.standins import StandIns


@pytest.fixture
def agents(repo):
    with Runs(repo) as runs:
        yield runs


@pytest.fixture
def model(home, monkeypatch):
    with ModelServer() as server:
        wire_real_agents(server, home, monkeypatch)
        yield server


@pytest.fixture
def standins(tmp_path, monkeypatch):
    with StandIns(tmp_path / "standins", monkeypatch) as standins:
        yield standins
