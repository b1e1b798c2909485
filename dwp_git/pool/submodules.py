"""Submodules in a pool worktree: private clones of the parent's, made without the network."""

import os

from dwp_git.files import list_folder
from dwp_git.git.objects.trees import GITLINK, NO_HOOKS
from dwp_git.git.process import Git
from dwp_git.pool.private.config import CUT_OFF


def populate(parent: str, worktree: str) -> dict[str, str]:
    """Checks out those that `parent` has checked out. Returns path to commit, for all."""
    if not os.path.exists(os.path.join(worktree, ".gitmodules")):
        return {}
    found = {}
    for line in Git(worktree).fields("ls-files", "--stage", "-z"):
        if not line.startswith(GITLINK):
            continue
        described, _, path = line.partition("\t")
        commit = found[path] = described.split()[1]
        source, target = os.path.join(parent, path), os.path.join(worktree, path)
        # A sparse checkout has no folder for a submodule that it leaves out.
        if os.path.isdir(target) and has_commit(source, commit):
            _clone(source, target, commit)
            found |= {f"{path}/{inner}": at for inner, at in populate(source, target).items()}
    return found


def has_commit(folder: str, commit: str) -> bool:
    return _is_checked_out(folder) and Git(folder).query("cat-file", "-e", commit) is not None


def holds_own_work(worktree: str, path: str, commit: str) -> bool:
    """Returns whether a submodule's folder has files or commits that only it has.

    What the worktree's own rules would ignore, such as the bytecode of a test run, is no work.
    """
    folder, rules = os.path.join(worktree, path), os.path.join(worktree, ".gitignore")
    if not _is_checked_out(folder):
        return bool(list_folder(folder))
    git = Git(folder)
    changes = git.query("status", "--porcelain", "--untracked-files=no")
    outer = [f"--exclude-from={rules}"] if os.path.isfile(rules) else []
    new = git.query("ls-files", "--others", "--exclude-standard", *outer)
    commits = git.query("rev-list", "-1", "--all", "--reflog", "--not", "--glob=refs/dwp", commit)
    return (changes, new, commits) != ("", "", "")


def _is_checked_out(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def _clone(source: str, target: str, commit: str) -> None:
    options: tuple[str, ...] = ("--quiet", "--no-checkout", "--no-reject-shallow")
    options += tuple(f"--config={key}={value}" for key, value in CUT_OFF.items())
    git = Git(target)
    git.run(*NO_HOOKS, "-c", "protocol.file.allow=always", "clone", *options, "--", source, ".")
    # Marks what came from the parent, so that the delegate's own commits can be told apart.
    inherited = git.text("rev-list", "--no-walk", "--all").split()
    marks = "".join(f"update refs/dwp/{tip} {tip}\n" for tip in inherited)
    git.run(*NO_HOOKS, "update-ref", "--stdin", stdin=marks.encode())
    git.run(*NO_HOOKS, "checkout", "--quiet", "--force", "--detach", commit, "--")
