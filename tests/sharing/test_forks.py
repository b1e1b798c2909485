"""Two clones extend one journal, and neither side is lost."""

import re
import shlex
import shutil

import pytest

from support.clones import (
    CHECKPOINT,
    DOCS,
    NAME,
    ROUTE,
    WRITER,
    clone,
    journal,
    observe,
    publish,
    refs,
)
from support.launched import KILLED
from support.project import PLAN
from support.whole_runs import launches, run


@pytest.fixture
def remote(planned):
    remote = publish(planned)
    planned.dwp("sync")
    return remote


def offered(project, text):
    """Runs the commands that a message offers."""
    commands = [line.strip() for line in text.splitlines() if line.strip().startswith("git dwp ")]
    assert commands, text
    return "".join(project.dwp(*shlex.split(command)[2:]).stdout for command in commands)


def quarantined(project):
    return [path.read_bytes() for path in (project.store / "quarantine").rglob("*.*")]


def test_a_fork_is_told_and_the_way_on_loses_neither_side(planned, remote):
    other = clone(remote, "other")
    planned.finish("docs", DOCS)
    planned.git("push")
    planned.dwp("sync")
    other.finish("writer", WRITER)
    other.finish("route", ROUTE)
    ours, theirs, published = journal(other), journal(planned), refs(remote)
    logs = [log.read_bytes() for log in other.store.rglob("prompt.md")]

    refused = other.dwp("sync", expect=1).stderr
    assert f"{NAME} has forked" in refused
    assert (journal(other), refs(remote)) == (ours, published)
    assert refs(other)[f"refs/dwp/forks/{NAME}"] == published[CHECKPOINT]

    way_on = offered(other, refused)
    assert journal(other).startswith(theirs)
    assert all(kept in quarantined(other) for kept in (ours, *logs))
    assert [task for task, status in other.statuses().items() if status == "completed"] == [
        "T-docs"
    ]
    assert "true copy" not in other.dwp("verify").stdout
    other.git("pull", "--rebase")
    other.dwp("verify", "--range", "origin/main..HEAD", expect=6)

    offered(other, way_on)
    other.dwp("verify", "--range", "origin/main..HEAD")
    other.git("push")
    other.dwp("sync")
    assert not refs(other, "refs/dwp/forks")
    planned.git("pull")
    planned.dwp("sync")
    assert set(planned.statuses().values()) == {"completed"}
    planned.dwp("verify", "--range", "HEAD~3..HEAD", "--rerun")
    assert planned.json("why", "HEAD")["stories"][0]["fate"] == "set_aside"


def test_a_task_that_both_sides_did_must_be_gated_again_for_this_sides_commit(planned, remote):
    other = clone(remote, "other")
    planned.finish("writer", WRITER)
    planned.dwp("sync")
    other.finish("writer", f"{WRITER}; echo too >> src/writer.txt")
    way_on = other.dwp("sync", "--take-remote").stdout
    assert "since its plan forked" in other.dwp("verify", "--range", "@^..@", expect=6).stderr
    offered(other, way_on)
    other.dwp("verify", "--range", "@^..@")


def test_an_open_delegation_is_not_set_aside(planned, remote):
    other = clone(remote, "other")
    observe(planned, "theirs")
    planned.dwp("sync")
    delegation = other.launch("writer", WRITER)
    before = journal(other)
    assert delegation in other.dwp("sync", "--take-remote", expect=1).stderr
    assert journal(other) == before
    other.dwp("delegate", "collect", "--id", delegation, "--wait")
    assert delegation in other.dwp("sync", "--take-remote").stdout
    other.dwp("clean")
    assert list(other.root.glob(f".git/dwp/runs/*/{delegation}/work.bundle"))


def test_two_plans_of_one_name_are_a_fork_from_the_first_line(planned, remote):
    other = clone(remote, "other", sync=False)
    other.create(PLAN.replace("Users can", "Clerks can"))
    ours = journal(other)
    refused = other.dwp("sync", expect=1).stderr
    assert "share no event" in refused
    offered(other, refused)
    assert ours in quarantined(other) and journal(other).startswith(journal(planned))
    assert "Users can" in (other.folder / "README.md").read_text()
    other.dwp("verify")


def moments(points):
    """Just before and just after each rename of a whole store, and the seal of the repair."""
    wholes = [at for at, point in enumerate(points) if re.fullmatch(f"os.rename .*/{NAME}", point)]
    seals = [at for at, point in enumerate(points) if point.endswith(f"plans/{NAME}/seals")]
    assert len(wholes) == 3
    return sorted({at + step for at in wholes for step in (0, 1)} | {seals[-1], seals[-1] + 5})


def test_taking_the_remotes_side_can_be_killed_and_run_again(planned, remote, tmp_path):
    other = clone(remote, "other")
    observe(planned, "theirs")
    planned.dwp("sync")
    other.finish("writer", WRITER)
    ours, theirs = journal(other), journal(planned)
    for each in (other, remote):
        shutil.copytree(each.root, tmp_path / "saved" / each.root.name, symlinks=True)

    for at in moments(other.dwp("sync", "--take-remote", fault="trace").points):
        for each in (other, remote):
            shutil.rmtree(each.root)
            shutil.copytree(tmp_path / "saved" / each.root.name, each.root, symlinks=True)
        other.dwp("sync", "--take-remote", fault="kill", at=at, expect=KILLED)
        other.dwp("sync", "--take-remote")
        assert ours in quarantined(other) and journal(other).startswith(theirs), at
        causes = [repair["cause"] for repair in other.events("journal_repair")]
        assert sum("had forked" in cause for cause in causes) == 1, at
        assert other.json("verify")["plans"][0]["remarks"] == [], at
        assert (other.folder / "journal.ndjson").read_bytes() == journal(other), at
        assert remote.git("show", f"{CHECKPOINT}:journal.ndjson") + "\n" == journal(other).decode()


def test_a_run_pays_no_agent_for_work_that_landed_on_the_losing_side(planned, remote):
    other = clone(remote, "other")
    observe(planned, "first")
    planned.dwp("sync")
    other.finish("docs", DOCS)
    other.dwp("sync", "--take-remote")
    summary = run(other, "echo done > src/${DWP_TASK#T-}.txt", expect=4)
    assert launches(other) == ["T-writer", "T-route"]
    other.run("sh", "-c", summary["undone"][0]["next"].partition(", or")[0])
    assert set(other.statuses().values()) == {"completed"}
