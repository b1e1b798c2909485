"""A plan that version 0.1 ran, and that was killed with an unjudged commit on the branch.

`released_run/` is what that left. `a` was taken back once and then completed, `b` has landed and
has no verdict, `c` is collected, and `d` waits for `b`, whose gate is the script `~/check-b`.
"""

import shutil
from pathlib import Path

import pytest

from support.agents import ANY_TASK
from support.project import Project
from support.whole_runs import landed, launches, run

RELEASED = Path(__file__).with_name("released_run")


@pytest.fixture
def killed(tmp_path):
    project = Project(tmp_path / "project")
    project.root.mkdir()
    project.git("init", "--quiet")
    project.git("fetch", "-q", "--update-head-ok", RELEASED / "history.bundle", "refs/*:refs/*")
    project.git("reset", "--quiet", "--hard")
    shutil.copytree(RELEASED / "dwp", project.root / ".git/dwp")
    project.git("tag", "base", "HEAD~2")
    return project


def test_its_record_verifies_and_the_unjudged_commit_is_accepted_where_it_is(killed, home):
    assert len(killed.statements("REVERTED:")) == 1
    killed.dwp("verify")
    (home / "check-b").write_text("grep -q draft b.txt")
    unjudged, paid = killed.git("rev-parse", "HEAD"), launches(killed)
    run(killed, ANY_TASK)
    assert landed(killed) == ["Write a", "Write b", "Write c", "Write d"]
    assert (killed.git("rev-parse", "HEAD~2"), launches(killed)) == (unjudged, [*paid, "T-d"])
    killed.dwp("verify", "--range", "base..HEAD", "--rerun")


def test_an_unjudged_commit_that_fails_is_mended_on_top(killed, home):
    (home / "check-b").write_text("grep -q done b.txt")
    run(killed, 'echo done >> "${DWP_TASK#T-}.txt"')
    assert landed(killed) == ["Write a", "Write b", "Write c", "Write b", "Write d"]
    assert killed.read("b.txt") == "draft\ndone\n"
    killed.dwp("verify", "--range", "base..HEAD")
