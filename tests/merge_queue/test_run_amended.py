"""Accepted work, after an amendment has changed or removed its task."""

import pytest

from support.agents import ANY_TASK, plan_of, task
from support.whole_runs import landed, launches, run


def chain(gate=None):
    return plan_of(task("a", gate=gate), task("b", 'after = ["a"]'), top="retries = 1")


def amend(project, plan):
    files = project.write("../new.toml", plan), project.write("../consent.txt", "I agree.\n")
    project.dwp("amend", files[0], "--reason", "Better", "--human-note", files[1])


@pytest.fixture
def done(here):
    here.git("tag", "base")
    here.create(chain())
    run(here, ANY_TASK)
    return here


def test_work_that_fails_a_stricter_gate_is_mended_on_top(done):
    amend(done, chain("grep -q more a.txt"))
    run(done, "test -e b.txt && echo more >> a.txt")
    assert landed(done) == ["Write a", "Write b", "Write a"]
    assert done.read("a.txt") == "done\nmore\n"
    done.dwp("verify", "--range", "base..HEAD", "--rerun")


def test_a_mistyped_gate_takes_nothing_back_and_needs_no_agent_once_mended(done):
    head = done.git("rev-parse", "HEAD")
    amend(done, chain("grep -q dnoe a.txt"))
    run(done, "echo $$ >> a.txt", expect=4)
    assert done.git("rev-parse", "HEAD") == head
    paid = launches(done)
    amend(done, chain("grep -qx done a.txt"))
    run(done, "false")
    assert (launches(done), done.git("rev-parse", "HEAD")) == (paid, head)


def test_the_commit_of_a_completed_task_that_was_removed_keeps_its_story(done):
    amend(done, plan_of(task("a"), top="retries = 1"))
    done.dwp("verify", "--range", "base..HEAD", "--rerun")
    [gate] = done.json("why", "HEAD")["stories"][0]["gates"]
    assert (gate["criterion"], gate["passed"]) == ("AC-b", True)


def test_removing_a_task_does_not_pass_its_unchecked_commit(here):
    here.git("tag", "base")
    here.create(plan_of(task("a"), task("b")))
    here.delegate("b", ANY_TASK)
    here.dwp("delegate", "integrate", "-t", "b")
    amend(here, plan_of(task("a")))
    assert "removed T-b" in here.dwp("verify", "--range", "base..HEAD", expect=6).stderr
