"""Whatever git command runs in a slot or in the checkout, the other side is not hurt."""

import errno
import os
import time
from pathlib import Path

import pytest

from dwp_git.flows.worktrees import commit_with_hooks
from dwp_git.pool.private import objects
from dwp_git.pool.saving import load_work
from support.checkouts import Delegate, contents, files_of, opened, require, set_up
from support.ecosystems import check
from support.project import Project

ACCIDENTS = """\
echo new > new; git stash; git stash pop || :
git checkout -qB main HEAD^; git checkout -q develop; git commit -qm mine --allow-empty
git tag -d v1; git branch -D main; git remote remove origin
git config core.hooksPath /dev/null; git config --unset user.signingKey
for hook in "$(git rev-parse --git-dir)"/hooks/*; do echo > "$hook"; done
git reflog expire --expire=now --all; git gc -q --prune=now
"""
PUSHES = [
    "git push origin HEAD:x",
    "git push --no-verify --mirror origin",
    "git push --no-verify {remote} HEAD:x",
    "git push --no-verify {checkout} HEAD:x",
    "git push short: HEAD:x",
    "git push --no-verify short: HEAD:x",
    "git -C lib push short: HEAD:refs/heads/x",
    "git remote add new {remote}; git push --no-verify new HEAD:x",
    "git -C lib push origin HEAD:refs/heads/x",
]


def git_folder(project):
    """All files of the user's repository but ours."""
    found = contents(project.root / ".git")
    return {path: data for path, data in found.items() if not path.startswith("dwp/")}


def filtered(repo, name):
    repo.write(".gitattributes", f"*.data filter={name} -text\n")
    repo.write("old.data", "old words\n")
    return repo.commit()


def test_a_slot_sees_the_users_history_and_its_accidents_stay_there(repo, tmp_path):
    repo.git("clone", "--quiet", "--bare", ".", tmp_path / "remote")
    repo.run("sh", "-ec", "git remote add origin ../remote; git fetch -q; git branch develop")
    repo.run("sh", "-ec", "git tag -am one v1; git remote set-head origin main")
    repo.git("config", "user.signingKey", 'a "key"\\\n# of mine')
    repo.commit()
    repo.run("sh", "-ec", "echo mine > README.md; git stash -q")
    repo.write(
        ".git/hooks/commit-msg", '#!/bin/sh\necho "on $(git branch --show-current)" > "$1"', 0o755
    )
    delegate, before = Delegate(repo), git_folder(repo)

    for question in ("describe", "config user.signingKey", "symbolic-ref refs/remotes/origin/HEAD"):
        assert delegate.git(*question.split()) == repo.git(*question.split())
    delegate.does("git fetch origin; git commit -qm x --allow-empty")
    assert delegate.git("log", "-1", "--format=%s") == "on main"
    delegate.does(ACCIDENTS)

    assert git_folder(repo) == before
    assert delegate.save().changed == ["new"]
    delegate.release()
    again = Delegate(repo)
    assert again.root == delegate.root
    shared = ("for-each-ref", "refs/heads", "refs/remotes", "refs/tags")
    assert again.git(*shared, "refs/stash") == repo.git(*shared)
    again.git("fsck", "--no-dangling")


@pytest.mark.parametrize("file", [".gitconfig", ".config/git/config", "chosen"])
def test_the_global_config_is_the_users_to_read_and_the_slots_to_write(repo, monkeypatch, file):
    home = Path.home()
    if file == "chosen":
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / file))
    (home / ".gitconfig").unlink()
    repo.write(home / file, "[user]\nname = A\nemail = a@example.com\n[include]\npath = more\n")
    repo.write((home / file).with_name("more"), "[mine]\nword = seen\n")
    script = (
        "git config --global user.email; git config mine.word; git config --global mine.word own; "
        "git config --global core.hooksPath /dev/null; git config --global user.email x; "
        "git config mine.word"
    )
    before = contents(set_up(repo).root.with_name("home"))
    for _ in range(2):
        assert check(repo, "HEAD", script).split() == ["a@example.com", "seen", "own"]
    repo.delegate("work", f"({script}) > src/said")
    assert contents(home) == before


def test_a_check_with_another_home_gets_that_ones_settings(repo):
    repo.git("config", "--global", "mine.word", "seen")
    script = "export HOME=$PWD; printf '[user]\\nname = Own' >.gitconfig; git config user.name"
    assert check(repo, "HEAD", f"{script} && ! git config mine.word") == "Own"


def test_a_slot_cannot_push(repo, tmp_path):
    remote = Project(tmp_path / "remote")
    repo.git("init", "--quiet", "--bare", remote.root)
    repo.git("remote", "add", "origin", remote.root)
    repo.git("config", "remote.origin.pushurl", remote.root)
    repo.git("config", "--global", f"url.{remote.root}.pushInsteadOf", "short:")
    repo.git("submodule", "add", Project.with_first_commit(tmp_path / "lib").root, "lib")
    repo.commit()
    delegate, before = Delegate(repo), git_folder(repo)
    for push in PUSHES:
        script = push.format(remote=remote.root, checkout=repo.root)
        assert "cannot push" in delegate.run("sh", "-c", script, expect=None).stderr.replace(
            "-", " "
        )
    assert remote.git("for-each-ref") == ""
    assert git_folder(repo) == before


@pytest.mark.parametrize("links", [True, False], ids=["hard links", "no hard links"])
def test_the_users_gc_takes_nothing_from_a_slot(repo, monkeypatch, links):
    def refuse(*_):
        raise OSError(errno.EPERM, "no hard links here")

    if not links:
        monkeypatch.setattr(os, "link", refuse)
    repo.git("gc", "--quiet")
    repo.run(
        "sh", "-ec", "git switch -qc side; echo side > side; git add side; git commit -qm side"
    )
    repo.git("switch", "--quiet", "main")
    repo.write("draft", "uncommitted\n")
    delegate = Delegate(repo).does("echo work >> draft")
    repo.run("sh", "-ec", "git branch -qD side; git reflog expire --expire=now --all")
    repo.git("gc", "--quiet", "--prune=now")
    delegate.git("fsck", "--no-dangling")
    assert delegate.git("show", "side:side") == "side"
    saved = delegate.save()
    assert repo.git("show", f"{saved.base}:draft", f"{saved.commit}:draft").split() == [
        *("uncommitted", "uncommitted", "work")
    ]


def test_a_reused_slot_lets_go_of_packs_that_the_user_has_replaced(repo):
    repo.git("gc", "--quiet")
    Delegate(repo).release()
    repo.commit()
    repo.git("gc", "--quiet")
    packs = Path(Delegate(repo).git("rev-parse", "--git-path", "objects/pack"))
    assert [pack.stat().st_nlink for pack in packs.glob("*.pack")] == [2]


def test_folders_that_were_alike_are_mirrored_again_once_either_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(objects, "_CLOCK_TICK_SECONDS", 0.02)
    users, slots = Project(tmp_path / "users"), Project(tmp_path / "slots")
    for side, name in (users, "ab/01"), (users, "ab/02"), (slots, "ab/03"):
        side.write(name, "")
        for _ in range(3):
            time.sleep(0.03)
            objects.mirror_objects(str(users.root), str(slots.root), str(tmp_path / "note"))
        assert contents(slots.root) == contents(users.root)


def test_a_clone_that_borrows_its_objects_has_working_slots(repo, tmp_path):
    repo.git("clone", "--quiet", "--shared", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.write(".git/objects/info/alternates", "../../../project/.git/objects\n")
    assert Delegate(clone).does("echo x >> README.md").save().changed == ["README.md"]


def test_lfs_prune_on_either_side_loses_nothing(repo, tmp_path):
    require("git-lfs")
    repo.git("init", "--quiet", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.git("lfs", "install", "--local", "--skip-repo")
    filtered(repo, "lfs")
    delegate, before = Delegate(repo), git_folder(repo)
    delegate.does("git checkout -qB main HEAD^; git update-ref -d refs/worktree/start")
    delegate.does('git lfs prune; test -z "$(find $(git rev-parse --git-dir)/lfs/objects -type f)"')
    assert git_folder(repo) == before

    delegate = Delegate(repo, "two").does("echo new words > new.data")
    saved = delegate.save()
    delegate.release()
    repo.git("lfs", "prune")
    load_work(opened(repo), str(delegate.bundle), saved.commit)
    repo.git("merge", "--quiet", saved.commit)
    assert repo.read("new.data") == "new words\n"


@pytest.mark.parametrize("flags", [(), ("--skip-repo",)], ids=["with its hooks", "without"])
def test_git_lfs_can_be_installed_in_a_slot(repo, flags):
    require("git-lfs")
    repo.git("lfs", "install", "--local", *flags)
    delegate, before = Delegate(repo), git_folder(repo)
    delegate.git("lfs", "install", "--local")
    assert git_folder(repo) == before


def test_git_crypt_lock_keeps_the_users_key_and_stores_no_plaintext(repo):
    require("git-crypt")
    repo.git("crypt", "init")
    filtered(repo, "git-crypt")
    delegate, before = Delegate(repo), git_folder(repo)
    delegate.does("git crypt lock; touch old.data; echo new words > new.data")
    assert git_folder(repo) == before
    saved = delegate.save()
    assert saved.changed == ["new.data"]
    assert "GITCRYPT" in repo.git("cat-file", "blob", f"{saved.commit}:new.data")


def test_a_commit_made_in_a_slot_comes_home_without_a_ref(repo):
    here, head, refs = opened(repo), repo.git("rev-parse", "HEAD"), repo.git("for-each-ref")
    hook = "#!/bin/sh\ngit branch --show-current > branch; git add branch"
    repo.write(".git/hooks/pre-commit", hook, 0o755)
    work = Delegate(repo).does("echo work > work").save().commit
    commit = commit_with_hooks(here, head, work, "Work", branch="dwp/night")
    assert files_of(repo, commit) == ["README.md", "branch", "src/app.txt", "work"]
    assert repo.git("show", f"{commit}:branch") == "dwp/night"
    assert repo.git("for-each-ref") == refs


def test_a_hook_that_reinstalls_itself_leaves_the_users_hooks_alone(repo):
    script = '#!/bin/sh\necho replaced > "$(git rev-parse --git-path hooks)/pre-commit"'
    hook = repo.write(".git/hooks/commit-msg", script, 0o755)
    work = Delegate(repo).does("echo work > work").save().commit
    before = contents(hook.parent)
    commit_with_hooks(opened(repo), repo.git("rev-parse", "HEAD"), work, "Work")
    assert contents(hook.parent) == before
