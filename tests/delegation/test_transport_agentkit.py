import pytest

from support.processes import Escapees
from support.standins import DOES_ANY_TASK, StandIns


@pytest.fixture
def ak(repo, tmp_path, monkeypatch):
    with StandIns(tmp_path / "standins", monkeypatch) as standins:
        repo.dwp("init", "--enable", "agentkit")
        repo.commit("Set up git dwp")
        repo.create()
        yield standins


def launch(repo, *flags, **options):
    return repo.dwp("delegate", "launch", "-t", "writer", "--start", *flags, **options)


def test_a_plan_goes_to_green(repo, ak):
    ak.agent_does(DOES_ANY_TASK)
    repo.dwp("run", "--kind", "codex", "--profile", "work")
    assert set(repo.statuses().values()) == {"completed"}
    fields = ("via", "transport", "kind", "profile")
    recorded = {tuple(event[field] for field in fields) for event in repo.events("delegation")}
    assert recorded == {("agentkit", "headless", "codex", "work")}
    repo.dwp("verify")


def test_a_read_only_delegate_asks_and_fails_if_it_writes_all_the_same(repo, ak):
    ak.agent_does("echo done > src/writer.txt")
    launch(repo, "--kind", "claude", "--read-only")
    repo.dwp("delegate", "collect", "-t", "writer", "--wait", expect=1)
    assert "--ask" in ak.calls("ak", "run")[0]
    assert repo.git("status", "--porcelain") == ""


def test_observe_and_cancel(repo, ak, tmp_path):
    escapees = Escapees(tmp_path / "escapees", ("plain",))
    ak.agent_does(f"{escapees.script}; sleep 100")
    launch(repo, "--kind", "claude")
    escapees.pids()
    assert "running" in repo.dwp("delegate", "observe").stdout
    repo.dwp("delegate", "collect", "-t", "writer", expect=7)
    repo.dwp("delegate", "cancel", "-t", "writer")
    assert escapees.living() == []
    assert repo.events("delegation")[-1]["state"] == "cancelled"


def test_a_missing_cli_stops_the_run(repo, ak):
    done = repo.dwp("run", "--kind", "pi", "-j", "1", expect=4)
    assert "pi is not installed" in " ".join((done.stdout + done.stderr).split())
    assert len(ak.calls("ak", "run")) == 1
