"""Faults that worktree tools are known for."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.checkouts import ONE_TASK, contents, files_of, set_up, worktrees_of
from support.project import Project

DONE = "echo done > src/done"


def wait_for_the_agent(repo):
    while repo.json("delegate", "observe")["delegations"][0]["activity"] == "running":
        pass


def many_tasks(count):
    task = '[[task]]\nid = "t{0}"\ntitle = "Task {0}"\ntouches = ["t{0}"]\ngate = "test -f t{0}"\n'
    return ONE_TASK.partition("[[task]]")[0] + "".join(map(task.format, range(count)))


@pytest.mark.parametrize("verb", ["collect", "cancel"])
def test_all_that_a_delegate_left_outlives_its_worktree(repo, tmp_path, verb):
    repo.git("config", "status.showUntrackedFiles", "no")
    os.mkfifo(ready := tmp_path / "ready")
    script = "echo committed > a; git add a; git commit -qm a; echo edited >> README.md; "
    script += f"echo untracked > b; echo > {ready}; {'sleep 60' if verb == 'cancel' else 'exit 1'}"
    name = set_up(repo).launch("work", script)
    ready.read_text()
    repo.dwp("delegate", verb, "--id", name, *["--wait"] * (verb == "collect"), expect=None)
    repo.dwp("clean")
    assert worktrees_of(repo) == []
    repo.git("gc", "--quiet", "--prune=now")
    patch = repo.dwp("delegate", "diff", "--id", name).stdout
    assert {"+committed", "+edited", "+untracked"} <= set(patch.splitlines())


def test_a_worktree_with_a_nested_repository_is_kept_and_named(repo):
    name = set_up(repo).launch("work", f"git init -q inner; echo only > inner/copy; {DONE}")
    done = repo.dwp("delegate", "collect", "--id", name, "--wait")
    (kept,) = map(Path, worktrees_of(repo))
    assert kept.name in done.stdout + done.stderr
    repo.dwp("delegate", "integrate", "--id", name)
    repo.dwp("clean")
    assert (kept / "inner/copy").read_text() == "only\n"
    repo.dwp("clean", "--id", name)
    assert not kept.exists()


def test_a_recorded_worktree_that_is_not_ours_is_never_touched(repo, tmp_path):
    theirs = repo.root.with_name("project.dwp") / "dwp-theirs"
    set_up(repo).git("worktree", "add", theirs)
    (theirs / "work").write_text("uncommitted")
    before = contents(theirs)
    repo.dwp("start", "-t", "work")
    fields = f'{{"via": "local", "worktree": "{theirs}", "prompt_digest": "sha256:{"0" * 64}"}}'
    repo.dwp("delegate", "launch", "-t", "work", "--json", fields)
    repo.dwp("delegate", "cancel", "-t", "work")
    repo.finish("work", DONE)
    repo.dwp("clean")
    assert contents(theirs) == before
    assert worktrees_of(repo) == [str(theirs)]
    assert "dwp-theirs" in repo.git("branch")


@pytest.mark.parametrize("path", [".dwp/config.json", ".dwp/plans/{plan}/journal.ndjson"])
def test_a_delegates_changes_under_dwp_never_land(repo, path):
    repo.dwp("init", "--enable", "local", "--track-plans")
    repo.create(ONE_TASK)
    repo.commit()
    path = path.format(plan=repo.folder.name)
    repo.delegate("work", f"echo stale >> {path}; {DONE}")
    assert path in repo.dwp("delegate", "integrate", "-t", "work", expect=5).stderr
    repo.dwp("delegate", "integrate", "-t", "work", "--drop-outside")
    assert repo.git("show", "--name-only", "--format=") == "src/done"
    assert "stale" not in repo.read(path).split()


def test_sixteen_launches_at_once_succeed_and_leave_a_bounded_pool(project):
    project.git("config", "dwp.maxDelegates", "16")
    project.create(many_tasks(16))
    tasks = [f"t{number}" for number in range(16)]
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(lambda task: project.launch(task, f"touch {task}"), tasks))
        assert len(set(worktrees_of(project))) == 16
        collect = ("delegate", "collect", "--wait", "-t")
        list(threads.map(lambda task: project.dwp(*collect, task), tasks))
    assert len(worktrees_of(project)) == 8
    assert project.git("branch", "--format=%(refname)") == "refs/heads/main"
    project.dwp("verify")


def test_looking_and_launching_never_write_the_users_index(repo):
    set_up(repo).write("draft", "x")
    os.utime(repo.root / "README.md", (1, 1))  # `git status` would now refresh the index
    before = (repo.root / ".git/index").stat()
    repo.delegate("work", DONE)
    for command in ("status", "next", "delegate observe", "clean"):
        repo.dwp(*command.split())
    after = (repo.root / ".git/index").stat()
    assert (after.st_ino, after.st_ctime_ns) == (before.st_ino, before.st_ctime_ns)


@pytest.mark.parametrize(
    "obstacle",
    [
        "touch ../file; git config dwp.worktreeRoot ../file/below",
        "touch .git/dwp/pool",
        "printf '#!/bin/sh\nexit 1' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout",
        "git config dwp.setup false",
    ],
)
def test_without_a_worktree_no_agent_starts(repo, tmp_path, obstacle):
    set_up(repo).run("sh", "-c", obstacle)
    assert repo.launch("work", f"touch {tmp_path}/ran", expect=1) == ""
    assert [event["state"] for event in repo.events("delegation")] in ([], ["launched", "failed"])
    assert not (tmp_path / "ran").exists()
    assert repo.git("branch", "--format=%(refname)") == "refs/heads/main"


def test_what_setup_writes_is_there_for_the_delegate_and_not_in_its_result(repo):
    repo.git("config", "dwp.setup", "echo installed | tee lock >> README.md")
    set_up(repo).finish("work", f"test -f lock && {DONE}")
    assert repo.git("show", "--name-only", "--format=") == "src/done"


def test_a_deleted_pool_fails_its_delegate_and_heals(repo):
    set_up(repo).launch("work", DONE)
    wait_for_the_agent(repo)
    shutil.rmtree(repo.root.with_name("project.dwp"))
    repo.dwp("delegate", "collect", "-t", "work", "--wait", expect=1)
    repo.finish("work", DONE)
    assert all(map(os.path.isdir, worktrees_of(repo)))


def test_a_moved_repository_finishes_its_delegation(repo, tmp_path):
    set_up(repo).launch("work", DONE)
    wait_for_the_agent(repo)
    moved = Project(repo.root.rename(tmp_path / "moved"))
    moved.dwp("delegate", "collect", "-t", "work")
    moved.dwp("delegate", "integrate", "-t", "work")
    assert "src/done" in files_of(moved, "HEAD")


def test_a_copy_leaves_the_originals_delegate_alone(repo, tmp_path):
    os.mkfifo(go := tmp_path / "go")
    set_up(repo).launch("work", f"{DONE}; cat {go}")
    with go.open("w"):  # The delegate runs until this is closed.
        copy = Project(shutil.copytree(repo.root, tmp_path / "copy", symlinks=True))
        copy.dwp("delegate", "cancel", "-t", "work")
        copy.dwp("clean")
    repo.dwp("delegate", "collect", "-t", "work", "--wait")
    repo.dwp("delegate", "integrate", "-t", "work")
    assert "src/done" in files_of(repo, "HEAD")
