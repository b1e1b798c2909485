"""The guard beside the real pre-commit, prek, lefthook and husky."""

import shutil

import pytest

from support.hooks import (
    JOURNAL,
    assert_guarded,
    each_git,  # noqa: F401
    entries,
    forge,
    has_config_hooks,
    linked_worktree,
    refusal,
    try_commit,
    use_hook_manager,
)
from support.project import CHECKOUT, Project

LOG = 'echo manager >>"$HOME/ran"'
PRE_COMMIT = f"""\
repos:
  - repo: local
    hooks:
      - {{id: log, name: log, entry: sh -c '{LOG}', language: system, always_run: true}}
"""
CONFIGS = {
    "pre-commit": (".pre-commit-config.yaml", PRE_COMMIT),
    "prek": (".pre-commit-config.yaml", PRE_COMMIT),
    "lefthook": ("lefthook.yml", f"pre-commit:\n  commands:\n    log:\n      run: {LOG}\n"),
    "husky": (".husky/pre-commit", f"{LOG}\n"),
}


class Manager:
    def __init__(self, name, project, monkeypatch):
        self.name, self.project = name, project
        self.program = use_hook_manager(monkeypatch, name)
        project.write(*CONFIGS[name])
        project.commit()

    def install(self):
        self.project.run(self.program, *([] if self.name == "husky" else ["install"]))

    def assert_runs_once(self, home):
        (home / "ran").unlink(missing_ok=True)
        self.project.write("README.md", self.project.read("README.md") + "More.\n")
        try_commit(self.project, "README.md")
        assert (home / "ran").read_text() == "manager\n"


def mend_if_knocked_out(project, manager):
    """Without config hooks, lefthook and husky can take our place; `status` must then say so."""
    if "guard is off" in project.dwp("status").stderr:
        assert not has_config_hooks(project)
        assert manager.name in ("lefthook", "husky")
        assert "git dwp hooks install" in project.dwp("doctor", expect=None).stdout
        project.dwp("hooks", "install")


@pytest.mark.usefixtures("each_git")
@pytest.mark.parametrize("name", CONFIGS)
@pytest.mark.parametrize("order", ["before", "after"])
def test_both_run_in_either_order_and_after_a_reinstall(repo, home, monkeypatch, name, order):
    manager = Manager(name, repo, monkeypatch)
    if order == "before":
        manager.install()
    repo.dwp("init", "--enable", "local")
    repo.create()
    if order == "before":
        assert_guarded(repo)
        manager.assert_runs_once(home)
    manager.install()
    mend_if_knocked_out(repo, manager)
    manager.assert_runs_once(home)
    assert_guarded(repo, committer=linked_worktree(repo))
    repo.dwp("hooks", "uninstall")
    manager.assert_runs_once(home)
    left = entries(repo.root / ".git/hooks").values()
    assert not [script for _, script in left if script and b"git dwp" in script]


def test_the_hook_that_pre_commit_keeps_is_not_lost(repo, home, monkeypatch):
    manager = Manager("pre-commit", repo, monkeypatch)
    repo.write(".git/hooks/pre-commit", '#!/bin/sh\necho mine >>"$HOME/ran"\n', 0o755)
    manager.install()
    before = entries(repo.root / ".git/hooks")
    repo.dwp("hooks", "install")
    manager.install()
    try_commit(repo)
    assert (home / "ran").read_text().split() == ["mine", "manager"]
    repo.dwp("hooks", "uninstall")
    assert entries(repo.root / ".git/hooks") == before


def test_lefthook_can_reinstall_and_uninstall_beside_a_hook_that_it_keeps(repo, monkeypatch):
    manager = Manager("lefthook", repo, monkeypatch)
    mine = repo.write(".git/hooks/pre-commit", "#!/bin/sh\n", 0o755)
    before = entries(mine.parent)
    for _ in range(2):
        manager.install()
        repo.dwp("hooks", "install")
    repo.run(manager.program, "uninstall")
    repo.dwp("hooks", "uninstall")
    assert entries(mine.parent) == before


def test_the_guard_as_a_hook_of_pre_commit(planned, tmp_path, monkeypatch):
    program = use_hook_manager(monkeypatch, "pre-commit")
    source = Project.with_first_commit(tmp_path / "source")
    shutil.copytree(CHECKOUT / "hooks", source.root / "hooks")
    shutil.copy(CHECKOUT / ".pre-commit-hooks.yaml", source.root)
    config = f"repos:\n- repo: {source.root}\n  rev: {source.commit()}\n  hooks: [id: git-dwp]\n"
    planned.dwp("hooks", "uninstall")
    planned.write(".pre-commit-config.yaml", config)
    planned.run(program, "install")
    planned.commit()
    forge(planned)
    assert f"{JOURNAL}:2" in refusal(planned)
