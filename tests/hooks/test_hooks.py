"""Installing the guard beside the user's own hooks, and taking it away again."""

import os
import shutil

import pytest

from support.checkouts import require, use_current_git
from support.hooks import (
    assert_guarded,
    each_git,  # noqa: F401
    entries,
    has_config_hooks,
    linked_worktree,
    refusal,
    try_commit,
)
from support.project import Project

pytestmark = pytest.mark.usefixtures("each_git")

CHECKPOINT = "refs/dwp/plans/PLAN_009_no_plan"
BLOCKS = '#!/bin/sh\n! test -e blocked || { echo "mine says no" >&2; exit 7; }\n'
LOGS = '#!/bin/sh\necho "${0##*/}" >>"$HOME/ran"\n'


def set_up(project):
    project.dwp("init", "--enable", "local")
    project.create()


def ran(home):
    names = (home / "ran").read_text().split()
    (home / "ran").unlink()
    return names


def test_after_two_installs_the_users_hook_blocks_and_uninstall_restores_all(repo):
    hooks = repo.root / ".git/hooks"
    repo.write(hooks / "pre-commit", BLOCKS, 0o750)
    repo.write(hooks / "pre-push", b"switched off \xff\r\n", 0o600)
    repo.write("scripts/merge", LOGS, 0o755)
    (hooks / "pre-merge-commit").symlink_to("../../scripts/merge")
    before, config = entries(hooks, repo.root / "scripts"), repo.read(".git/config")
    set_up(repo)
    repo.dwp("hooks", "install")
    assert_guarded(repo)
    repo.write("blocked", "")
    assert "mine says no" in refusal(repo)
    repo.run(".git/hooks/pre-commit", expect=7)
    repo.dwp("hooks", "uninstall")
    assert entries(hooks, repo.root / "scripts") == before
    assert repo.read(".git/config") == config
    assert not list(repo.root.glob(".git/hooks.*"))
    assert "git dwp hooks install" in repo.dwp("status").stderr


def test_a_hook_keeps_its_name_neighbours_arguments_and_input(repo, tmp_path):
    hook = """#!/bin/sh
here=$(dirname "$0")
. "$here/library.sh"
{ echo "$(basename "$0") $word $(cat "$here/../../README.md") $1"; cat; } >"$here/seen"
"""
    repo.write(".git/hooks/pre-push", hook, 0o755)
    repo.dwp("hooks", "install")
    repo.write(".git/hooks/library.sh", "word=added-later\n")
    repo.git("init", "--quiet", "--bare", tmp_path / "remote.git")
    repo.git("push", "--quiet", "../remote.git", "main")
    head = repo.git("rev-parse", "HEAD")
    assert repo.read(".git/hooks/seen").splitlines() == [
        "pre-push added-later A project. ../remote.git",
        f"refs/heads/main {head} refs/heads/main {'0' * 40}",
    ]


def test_hooks_that_are_links_to_one_script_keep_their_own_names(repo, home):
    hooks = repo.write(".git/hooks/pre-commit", LOGS, 0o755).parent
    for name in ("commit-msg", "pre-push"):
        (hooks / name).symlink_to("pre-commit")
    before = entries(hooks)
    repo.dwp("hooks", "install")
    try_commit(repo)
    repo.git("hook", "run", "pre-push")
    assert ran(home) == ["pre-commit", "commit-msg", "pre-push"]
    repo.dwp("hooks", "uninstall")
    assert entries(hooks) == before


def test_a_hook_written_over_ours_does_not_replace_the_first(repo, home):
    hook = repo.write(".git/hooks/pre-commit", BLOCKS, 0o755)
    set_up(repo)
    hook.write_text(LOGS)
    assert ("guard is off" in repo.dwp("status").stderr) != has_config_hooks(repo)
    assert "pre-commit.saved-1" in repo.dwp("hooks", "install").stdout
    assert_guarded(repo)
    assert "pre-commit" in ran(home)
    repo.dwp("hooks", "uninstall")
    assert (hook.read_text(), repo.read(".git/hooks/pre-commit.saved-1")) == (LOGS, BLOCKS)


@pytest.mark.parametrize("linked", [True, False])
def test_an_install_that_was_killed_before_its_rename_loses_no_hook(repo, linked):
    hook = repo.write(".git/hooks/pre-commit", BLOCKS, 0o755)
    before = entries(hook.parent)
    repo.dwp("hooks", "install")
    hook.rename(hook.with_name(".pre-commit.tmp"))
    if linked:
        hook.hardlink_to(repo.root / ".git/hooks.dwp/pre-commit")
    repo.dwp("hooks", "install")
    repo.write("blocked", "")
    assert "mine says no" in refusal(repo)
    repo.dwp("hooks", "uninstall")
    assert entries(hook.parent) == before


def test_lines_added_to_our_hook_run_and_are_kept(repo, home):
    repo.dwp("hooks", "install")
    hook = repo.root / ".git/hooks/pre-commit"
    hook.write_text(hook.read_text() + LOGS.removeprefix("#!/bin/sh\n"))
    repo.dwp("hooks", "install")
    try_commit(repo)
    assert ran(home) == ["pre-commit"]
    repo.dwp("hooks", "uninstall")
    assert hook.read_text() == LOGS


def test_lines_added_to_our_hook_see_the_users_own_variables(repo):
    repo.dwp("hooks", "install")
    hook = repo.root / ".git/hooks/pre-commit"
    hook.write_text(hook.read_text() + 'echo "$tool $cache $event $CDPATH" >&2\n')
    mine = dict.fromkeys(("tool", "cache", "event", "CDPATH"), "mine")
    assert try_commit(repo, env=mine).stderr == "mine mine mine mine\n"


def test_the_users_hook_outlives_our_folder(repo):
    repo.write(".git/hooks/pre-commit", BLOCKS, 0o755)
    repo.dwp("hooks", "install")
    shutil.rmtree(repo.root / ".git/dwp")
    assert try_commit(repo).stderr == ""
    repo.write("blocked", "")
    assert "mine says no" in refusal(repo)


@pytest.mark.parametrize("how", ["global", "tracked", "linked folder"])
def test_hooks_in_another_folder_keep_running_and_are_not_written(repo, home, how):
    folder = home / "hooks" if how == "global" else repo.root / "githooks"
    for name in ("pre-commit", "post-commit"):
        repo.write(folder / name, LOGS, 0o755)
    repo.commit()
    if how == "global":
        repo.git("config", "--global", "core.hooksPath", "~/hooks")
    elif how == "tracked":
        repo.git("config", "core.hooksPath", "githooks")
    else:
        shutil.rmtree(repo.root / ".git/hooks")
        (repo.root / ".git/hooks").symlink_to("../githooks")
    before, config = entries(folder), repo.read(".git/config")
    set_up(repo)
    assert entries(folder) == before
    assert "guard is off" not in repo.dwp("status").stderr
    for checkout in (repo, linked_worktree(repo)):
        try_commit(checkout)
        assert ran(home) == ["pre-commit", "post-commit"]
        assert_guarded(repo, committer=checkout)
        ran(home)
    for name in ("commit-msg", "reference-transaction"):
        repo.write(folder / name, LOGS, 0o755)
    try_commit(repo)
    assert {"commit-msg", "reference-transaction"} < set(ran(home))
    repo.dwp("hooks", "uninstall")
    assert repo.read(".git/config") == config
    assert not (repo.root / ".git/dwp/forward").exists()


def test_changing_the_hooks_path_or_moving_the_repository_loses_no_hook(repo, home, tmp_path):
    repo.git("config", "--global", "core.hooksPath", home / "nothing")
    set_up(repo)
    repo.write("githooks/pre-commit", LOGS, 0o755)
    repo.git("config", "core.hooksPath", "githooks")
    assert_guarded(repo)
    assert set(ran(home)) == {"pre-commit"}
    moved = Project(repo.root.rename(tmp_path / "moved"))
    try_commit(moved)
    assert ran(home) == ["pre-commit"]
    assert ("guard is off" in moved.dwp("status").stderr) != has_config_hooks(moved)


def test_where_we_cannot_get_in_the_line_to_add_is_printed(repo):
    if has_config_hooks(repo):
        pytest.skip("a config hook runs whatever core.hooksPath says")
    hook = repo.write("githooks/pre-commit", "#!/bin/sh\n", 0o755)
    repo.git("config", "extensions.worktreeConfig", "true")
    repo.git("config", "--worktree", "core.hooksPath", "githooks")
    set_up(repo)
    told = repo.dwp("hooks", "install", expect=1).stdout
    assert hook.read_text() == "#!/bin/sh\n"
    for _ in range(3):
        path, _, line = told.partition("add at the top of ")[2].splitlines()[0].partition(": ")
        repo.write(path, f"#!/bin/sh\n{line}\n", 0o755)
        told = repo.dwp("hooks", "install", expect=None).stdout
    assert "guard is off" not in told
    assert_guarded(repo)
    repo.write(path, repo.read(path) + "cat >seen\n")
    repo.git("push", "--quiet", ".", "main:other")
    assert "refs/heads/other" in repo.read("seen")
    assert "not a checkpoint" in repo.run(*f"git push . main:{CHECKPOINT}".split(), expect=1).stderr


def test_the_guard_holds_when_another_git_opens_the_repository(planned, monkeypatch):
    tool = os.path.dirname(shutil.which("git-dwp"))
    if has_config_hooks(planned):
        monkeypatch.setenv("PATH", os.pathsep.join([tool, os.defpath]))
    else:
        use_current_git(monkeypatch)
    assert_guarded(planned)
    assert "guard is off" not in planned.dwp("status").stderr


def test_git_lfs_still_uploads_although_its_hooks_name_is_taken(repo, tmp_path):
    require("git-lfs")
    repo.dwp("hooks", "install")
    repo.git("lfs", "install", "--skip-repo")
    repo.git("lfs", "track", "*.bin")
    repo.write("large.bin", "large\n")
    repo.commit()
    repo.git("init", "--quiet", "--bare", tmp_path / "remote.git")
    repo.git("push", "--quiet", (tmp_path / "remote.git").as_uri(), "main")
    assert list(tmp_path.glob("remote.git/lfs/objects/*/*/*"))


def test_the_wrong_kind_of_repository_is_named(repo, tmp_path):
    assert "bare repository" in repo.dwp("hooks", "install", "--server", expect=2).stderr
    repo.git("init", "--quiet", "--bare", tmp_path / "remote.git")
    assert "--server" in Project(tmp_path / "remote.git").dwp("hooks", "install", expect=2).stderr


def test_a_delegate_cannot_remove_the_guard(planned):
    planned.dwp("hooks", "uninstall", env={"DWP_DELEGATION_ID": "one"}, expect=5)
    assert_guarded(planned)
