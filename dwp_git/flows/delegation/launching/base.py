"""The parent's tree that a delegate starts from."""

from typing import NamedTuple

from dwp_git.flows.task.by_products import by_products_in
from dwp_git.git.checkout.snapshot import Snapshot, commit_snapshot, take_snapshot
from dwp_git.git.objects.trees import edited_tree
from dwp_git.git.repository import Repository


class Base(NamedTuple):
    snapshot: Snapshot
    commit: str
    branch: str | None


def take_base(repo: Repository) -> Base:
    """Returns the checkout as a launch's base, without what checks have left in it.

    Those files would pass for the user's uncommitted work.
    """
    snapshot = head, tree, changes = take_snapshot(repo)
    if made := by_products_in(repo, snapshot):
        tree = edited_tree(repo, tree, dict.fromkeys(made, f"000000 {'0' * len(head)}"))
        snapshot = Snapshot(head, tree, [each for each in changes if each.path not in made])
    return Base(snapshot, commit_snapshot(repo, snapshot), repo.branch())
