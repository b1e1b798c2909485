"""Clearing up and looking on never harm a worktree that is in use, or the user's."""

import subprocess

from support.crash_jobs import COLLECT, WRITE
from support.processes import wait_until
from support.project import Project
from support.records import contents

DOCS = "mkdir docs && echo done > docs/export.txt"


def test_a_worktree_is_neither_reused_nor_removed_while_its_delegate_lives(planned, tmp_path):
    where, go = tmp_path / "where", tmp_path / "go"
    waiting = f"until [ -e '{go}' ]; do sleep 0.05; done"
    name = planned.launch(
        "writer", f"echo d > src/writer.txt; pwd > '{where}'; {waiting}; echo one >> src/writer.txt"
    )
    try:
        wait_until(where.exists)
        planned.dwp("clean")
        planned.dwp("clean", "--id", name, expect=None)
        planned.finish("docs", DOCS)
        planned.dwp("clean")
    finally:
        go.touch()
    planned.dwp(*COLLECT)
    assert "+d\n+one\n" in planned.dwp("delegate", "diff", "-t", "writer").stdout


def test_in_a_bare_layout_only_what_we_made_is_removed(repo, tmp_path):
    layout = Project(tmp_path / "layout")
    repo.git("clone", "--quiet", "--bare", ".", layout.root / ".git")
    layout.git("worktree", "add", "--quiet", "main", "main")
    layout.git("worktree", "add", "--quiet", "-b", "feature", "feature")
    layout.git("worktree", "add", "--quiet", "--detach", "feature.dwp/1")
    layout.git("config", "dwp.worktreeRoot", layout.root)
    theirs = (layout.root / "main", layout.root / "feature.dwp/1")
    before = contents(*theirs), layout.git("worktree", "list", "--porcelain").count("worktree ")

    feature = Project(layout.root / "feature")
    feature.dwp("init", "--enable", "local")
    feature.commit()
    feature.create()
    feature.finish("writer", WRITE)
    feature.dwp("clean")
    assert (
        contents(*theirs),
        layout.git("worktree", "list", "--porcelain").count("worktree "),
    ) == before
    assert layout.git("branch", "--format=%(refname:short)").split() == ["feature", "main"]


def test_polling_status_never_fails_a_users_commit(planned):
    planned.dwp("start", "-t", "writer")
    script = "for n in $(seq 25); do echo $n > src/app.txt; git commit -qam $n; done"
    committer = subprocess.Popen(["sh", "-ec", script], cwd=planned.root)
    while committer.poll() is None:
        for command in (("status",), ("next",), ("context", "-t", "writer")):
            planned.dwp(*command)
    assert committer.returncode == 0
