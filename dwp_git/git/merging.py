"""Merging a delegate's work with the branch, in memory."""

import os
from collections.abc import Callable
from typing import NamedTuple

from dwp_git.git.checkout.snapshot import tree_of
from dwp_git.git.objects.trees import differences, edited_tree, private_commit
from dwp_git.git.process import GitError
from dwp_git.git.repository import Repository


class Merge(NamedTuple):
    tree: str
    conflicts: list[str]


def merge_work(repo: Repository, onto: str, base: str, result: str) -> Merge:
    """Applies what changed from `base` to `result`, and nothing of `base` itself, to `onto`."""
    if onto == base:
        return Merge(tree_of(repo, result), [])
    # Merging `onto` itself would bring along the uncommitted work that `base` holds.
    ours = private_commit(repo.git, f"{onto}^{{tree}}", [base], "the branch, seen from the base")
    arguments = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, result)
    done = repo.git.run(*arguments, check=False)
    if done.returncode > 1 or not done.stdout:
        raise GitError(arguments, done)
    tree, *conflicts = os.fsdecode(done.stdout).split("\0")[:-1]
    if done.returncode and not conflicts:  # such as a folder that was split in two
        conflicts = [difference.path for difference in differences(repo.git, base, result)]
    return Merge(tree, conflicts)


def restrict(repo: Repository, base: str, result: str, keep: Callable[[str], bool]) -> str:
    """Returns a commit on `base` with only those changes of `result` whose paths `keep` accepts."""
    changes = differences(repo.git, base, result)
    kept = {change.path: change.new for change in changes if keep(change.path)}
    if len(kept) == len(changes):
        return result
    return private_commit(repo.git, edited_tree(repo, base, kept), [base], "part of a result")
