"""Forging a record as a careless agent would, and watching what the hooks do about it."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from dwp_git.model.canonical import canonical
from support.checkouts import use_current_git
from support.project import CHECKOUT, Project
from support.records import append_to, note, opened

JOURNAL = ".dwp/plans/PLAN_001_csv_export/journal.ndjson"


@pytest.fixture(params=["system git", "current git"])
def each_git(request, monkeypatch):
    """Name it before the fixture that makes the repository."""
    if request.param == "current git":
        use_current_git(monkeypatch)


@pytest.fixture
def tracked(repo):
    """A repository whose plan is committed."""
    repo.dwp("init", "--enable", "local", "--track-plans")
    repo.create()
    repo.commit("Plan")
    return repo


def has_config_hooks(project):
    return project.run("git", "hook", "list", "-h", expect=None).stdout.count("hook list") > 0


def next_line(journal, statement="forged"):
    """An event that the schemas and the record rules accept, with the right seq."""
    last = json.loads(journal.splitlines()[-1])
    event = {name: last[name] for name in ("schema", "ts", "plan", "contract_id")}
    event |= {"seq": last["seq"] + 1, "type": "observation", "statement": statement}
    event |= {"trust": "asserted", "actor": {"kind": "agent", "identity": "caller"}}
    return canonical(event) + b"\n"


def forge(project, statement="forged"):
    journal = project.root / JOURNAL
    append_to(journal, next_line(journal.read_bytes(), statement))


def seal(project, *statements):
    note(opened(project), *statements)


def try_commit(project, *flags, **options):
    command = ("git", "commit", "--quiet", "--allow-empty", "--message", "Try", *flags)
    return project.run(*command, **options)


def refusal(project, *flags, **options):
    """What a commit that must be refused is told."""
    head = project.git("rev-parse", "HEAD")
    said = try_commit(project, *flags, expect=1, **options).stderr
    assert project.git("rev-parse", "HEAD") == head
    return said


def assert_guarded(project, committer=None):
    """A commit passes, and is refused after a raw write. Leaves the record as it was."""
    try_commit(committer or project)
    before = (project.root / JOURNAL).read_bytes()
    forge(project)
    assert refusal(committer or project).count("git dwp repair") == 1
    project.write(JOURNAL, before)


def linked_worktree(project, name="linked"):
    project.git("worktree", "add", "--quiet", "--detach", project.root.parent / name)
    return Project(project.root.parent / name)


def path_without_tool(folder, leaving_out=()):
    """An environment as a desktop client gives it: git and the system's programs."""
    folder.mkdir()
    programs = "git sh cat find cksum head tail awk rm mv mkdir ln sed env chmod"
    for name in set(programs.split()) - set(leaving_out):
        os.symlink(shutil.which(name), folder / name)
    return {"PATH": str(folder)}


def reinstall_from_copy(project, folder):
    """Installs the hooks from a git-dwp that a test may change or remove; returns its path."""
    folder.mkdir()
    tool = Path(shutil.copy(Path(sys.executable).with_name("git-dwp"), folder))
    project.run(tool, "hooks", "install")
    return tool


def use_hook_manager(monkeypatch, name):
    folder = CHECKOUT / ".tools/hook-managers/bin"
    if not (folder / name).exists():
        pytest.skip(f"tests/tools/hook-managers installs {name}")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{folder}")
    return folder / name


def entries(*folders):
    """Each entry's mode, and its bytes or where it leads."""
    return {
        path: (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for folder in folders
        for path in (folder, *folder.rglob("*"))
    }
