"""The git layer, driven in this process against a real repository."""

import os
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from dwp_git.git.checkout.snapshot import commit_snapshot, take_snapshot
from dwp_git.git.repository import find_repository
from dwp_git.pool.pool import Pool
from dwp_git.pool.saving import save_work
from dwp_git.pool.slots import read_slots
from support.project import CHECKOUT, Project

ONE_TASK = """\
name = "work"
goal = "Change the source."
delegate = true

[[task]]
id = "work"
title = "Do the work"
touches = ["src/", "--dash"]
gate = "grep -q done src/done"
"""


def set_up(project):
    """Any repository, with git dwp set up and the plan ONE_TASK."""
    project.dwp("init", "--enable", "local")
    project.commit("Set up git dwp")
    plan = Path(os.environ["HOME"], "plan.toml")
    plan.write_text(ONE_TASK)
    project.dwp("create", plan)
    return project


def opened(project):
    """A fresh Repository, as a new command would see it."""
    with chdir(project.root):
        return find_repository()


def files_of(project, commit):
    return project.git("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]


def contents(folder):
    """Every file and link below a folder, but git's own."""
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in Path(folder).rglob("*")
        if ".git" not in path.relative_to(folder).parts and (path.is_symlink() or path.is_file())
    }


def worktrees_of(project):
    """The user's linked worktrees, and the slots of the pool."""
    listed = project.git("worktree", "list", "--porcelain", "-z").split("\0")
    linked = [line.removeprefix("worktree ") for line in listed if line.startswith("worktree ")]
    return linked[1:] + [slot.path for slot in read_slots(opened(project))]


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def use_current_git(monkeypatch):
    folder = CHECKOUT / ".tools/git/bin"
    if not (folder / "git").exists():
        pytest.skip("tests/run installs a current git")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


class Delegate(Project):
    """A pinned pool worktree at a snapshot of `parent`."""

    def __init__(self, parent, holder="one", **options):
        self.parent, self.holder = parent, holder
        repo = opened(parent)
        self.base = commit_snapshot(repo, take_snapshot(repo))
        pool = Pool(repo)
        super().__init__(pool.reserve(holder))
        pool.prepare(str(self.root), self.base, **options)
        pool.pin(holder)
        self.bundle = Path(repo.private_dir, "runs", holder, "work.bundle")

    def does(self, script):
        self.run("sh", "-ec", script)
        return self

    def save(self, drop=lambda path: False, **options):
        repo = opened(self.parent)
        return save_work(repo, str(self.root), self.base, str(self.bundle), drop=drop, **options)

    def release(self):
        Pool(opened(self.parent)).release(self.holder)
