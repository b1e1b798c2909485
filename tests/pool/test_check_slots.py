"""A check's slot holds its commit, and build output from accepted commits only."""

import os
import sys
import time
from pathlib import Path

import pytest

from dwp_git.errors import DelegationRefused
from dwp_git.flows.worktrees import commit_with_hooks
from dwp_git.git.checkout.mtimes import Stamp
from dwp_git.pool.committing import commit_without_hooks, has_commit_hooks
from dwp_git.pool.pool import Pool
from dwp_git.pool.worktree import Checkout
from support import ecosystems
from support.checkouts import Delegate, opened, require
from support.project import Project


@pytest.fixture
def pool(repo):
    repo.write(".gitignore", "out/\n__pycache__/\n")
    repo.commit()
    return Pool(opened(repo))


def check(pool, commit, accepted, script=":"):
    """Runs a script in a check's slot, and returns the output that was there before."""
    with pool.borrowed(commit, accepted=accepted) as slot:
        found = sorted(path.name for path in Path(slot).glob("out/*"))
        Project(slot).run("sh", "-ec", f"mkdir -p out; {script}")
        return found


def test_output_stays_only_from_commits_that_were_accepted(repo, pool):
    first, second, third, fourth = (repo.commit() for _ in range(4))
    Delegate(repo).does("mkdir out; touch out/agents").release()
    assert check(pool, first, first, "touch out/first") == []
    assert check(pool, third, second, "touch out/third") == ["first"]
    assert check(pool, fourth, second, "touch out/fourth") == []
    assert check(pool, fourth, None) == []


def test_what_the_hooks_of_a_refused_commit_built_does_not_stay(repo, pool):
    head = repo.git("rev-parse", "HEAD")
    work = Delegate(repo).does("touch work").save().commit
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\nmkdir out; touch out/hook; exit 1", 0o755)
    with pytest.raises(DelegationRefused):
        commit_with_hooks(pool.repo, head, work, "Work", accepted=head)
    assert check(pool, head, head) == []


def test_spared_paths_outlive_every_cleaning_and_are_no_work(repo, pool):
    head, spared = repo.git("rev-parse", "HEAD"), "src/my [env]"
    with pool.borrowed(head) as slot:
        Checkout(pool.repo, slot).spare([spared])
        file = Project(slot).write(f"{spared}/.gitignore", "")
    with pool.borrowed(head) as slot:
        assert file.exists()
        assert Project(slot).git("status", "--short") == ""
    delegate = Delegate(repo)
    Checkout(pool.repo, str(delegate.root)).spare([spared])
    delegate.write(f"{spared}/file", "x")
    assert not any(delegate.does("git add --force .").save()[1:])


def test_bytecode_of_one_commit_is_never_taken_for_anothers(repo, pool, monkeypatch):
    """Each checkout is made to happen in the same second, which the cache cannot tell apart."""
    commits = {}
    for value in ("1", "22", "3"):
        repo.write("value.py", f"print({value})\n")
        commits[value] = repo.commit()
    second = int(time.time()) + 100
    monkeypatch.setattr("dwp_git.git.checkout.mtimes.is_this_second", lambda _: True)
    monkeypatch.setattr(
        "dwp_git.git.checkout.mtimes._stamps",
        lambda root, paths: ((at, Stamp(second, os.path.getsize(f"{root}/{at}"))) for at in paths),
    )
    for value, commit in commits.items():
        with pool.borrowed(commit, accepted=commits["3"]) as slot:
            os.utime(f"{slot}/value.py", (second, second))
            if value != "22":
                assert (
                    Project(slot).run(sys.executable, "-c", "import value").stdout == f"{value}\n"
                )


def test_only_the_users_own_hooks_count_as_commit_hooks(project):
    project.write(".git/hooks/pre-rebase", "#!/bin/sh\n", 0o755)
    assert not has_commit_hooks(opened(project))
    project.write(".git/hooks/pre-commit", "#!/bin/sh\n", 0o755)
    project.dwp("hooks", "install")
    assert has_commit_hooks(opened(project))


def test_a_commit_without_a_worktree_is_the_users_and_signed(repo, tmp_path):
    require("ssh-keygen")
    head, key = repo.git("rev-parse", "HEAD"), tmp_path / "key"
    for name, value in {
        "gpg.format": "ssh",
        "user.signingKey": key,
        "commit.gpgSign": "yes",
    }.items():
        repo.git("config", name, value)
    with pytest.raises(DelegationRefused):
        commit_without_hooks(opened(repo), head, f"{head}^{{tree}}", "Work\n")
    repo.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    commit = commit_without_hooks(opened(repo), head, f"{head}^{{tree}}", "Work\n")
    signers = repo.write("../signers", f"test@example.com {repo.read('../key.pub')}")
    repo.git("-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", commit)
    assert repo.git("log", "-1", "--format=%an %P %s", commit) == f"Test User {head} Work"


@pytest.mark.parametrize("many", [0, 60])
def test_nothing_that_a_check_left_outlives_the_switch_to_other_files(repo, many):
    first = repo.git("rev-parse", "HEAD")
    repo.git("mv", "README.md", "new")
    repo.write("fresh/file", "")
    second = repo.commit()
    litter = "rm README.md; mkdir -p README.md new fresh empty; touch README.md/x new/x fresh/x"
    ecosystems.check(repo, first, f"{litter} ':(odd)*' $(seq {many}); mv src was; ln -s was src")
    found = ecosystems.check(repo, second, "find . ! -name .git").split()
    assert sorted(found) == [".", "./fresh", "./fresh/file", "./new", "./src", "./src/app.txt"]
