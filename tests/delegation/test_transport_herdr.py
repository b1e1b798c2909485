import pytest

from support.processes import wait_until
from support.standins import DOES_ANY_TASK, StandIns

TASK = '[[task]]\nid = "t{0}"\ntitle = "Task {0}"\ntouches = ["{0}.txt"]\ngate = "true"\n'


@pytest.fixture
def herdr(repo, tmp_path, monkeypatch):
    with StandIns(tmp_path / "standins", monkeypatch) as standins:
        repo.dwp("init", "--enable", "herdr")
        repo.commit("Set up git dwp")
        repo.git("config", "dwp.agent", "claude")
        yield standins


def launch(repo, *flags, task="writer", **options):
    return repo.dwp("delegate", "launch", "-t", task, "--start", *flags, **options)


def test_a_plan_goes_to_green_and_leaves_no_pane(repo, herdr):
    repo.create()
    herdr.agent_does(DOES_ANY_TASK)
    repo.dwp("run")
    assert set(repo.statuses().values()) == {"completed"}
    recorded = {(event["via"], event["transport"]) for event in repo.events("delegation")}
    assert recorded == {("herdr", "interactive")}
    assert herdr.panes() == ["local:w1:p1"]
    repo.dwp("verify")


def test_another_machine_is_asked_only_to_read(repo, herdr):
    repo.create()
    herdr.add_pane("build:w1:p2")
    herdr.agent_does("echo Looks fine.")
    refused = launch(repo, "--target", "build:w1:p2", expect=5)
    assert "cannot see a local worktree" in " ".join(refused.stderr.split())
    assert repo.events("delegation") == []
    launch(repo, "--target", "build:w1:p2", "--read-only")
    assert (
        repo.json("delegate", "collect", "-t", "writer", "--wait")["result"]["text"]
        == "Looks fine."
    )
    assert repo.events("delegation")[-1]["target"] == "build:w1:p2"


def test_an_oversized_prompt_or_a_delegates_pane_launches_nothing(repo, herdr):
    repo.create()
    assert "16,384" in launch(repo, "--prompt", "word " * 4000, expect=5).stderr
    launch(repo, env={"HERDR_PEERS_DEPTH": "1"}, expect=5)
    assert (repo.events("delegation"), herdr.calls("herdr")) == ([], [])


def test_a_fifth_peer_is_refused_and_cancel_frees_a_place(repo, herdr):
    heading = 'name = "five tasks"\ngoal = "Five files."\ndelegate = true\n'
    repo.create(heading + "".join(map(TASK.format, range(5))))
    herdr.agent_does("exec sleep 100")
    for number in range(4):
        launch(repo, task=f"t{number}")
    wait_until(lambda: repo.dwp("delegate", "observe").stdout.count("waiting for") == 4)
    launch(repo, task="t4", expect=5)
    for number in range(4):
        repo.dwp("delegate", "cancel", "-t", f"t{number}")
    herdr.agent_does("echo done > 4.txt; echo Done.")
    launch(repo, task="t4")
    repo.dwp("delegate", "collect", "-t", "t4", "--wait")
    assert [ask["state"] for ask in herdr.asks()] == [*["cancelled"] * 4, "answered"]


def test_the_worktree_of_a_peer_that_cannot_be_stopped_is_not_used_again(repo, herdr):
    repo.create()
    herdr.add_pane("local:w1:p2")
    herdr.agent_does("exec sleep 100")
    launch(repo, "--target", "local:w1:p2")
    wait_until(lambda: "waiting for" in repo.dwp("delegate", "observe").stdout)
    repo.dwp("delegate", "cancel", "-t", "writer")
    launch(repo)
    repo.dwp("delegate", "cancel", "-t", "writer")
    first, _, second, _ = (event["worktree"] for event in repo.events("delegation"))
    assert first != second
