"""The files that checks have made in this checkout. While they stay so, they are nobody's work.

A file is one only if a check created it, or git ignored it until we moved the branch. Any other
that changes while a check runs may be somebody's edit, which the check did not see. The list is
about this checkout, not a plan, so it is no part of the record; without it, those files count as
changes.
"""

import json
import os
from collections.abc import Collection

from dwp_git.files import read_if_present, write_atomically
from dwp_git.git.checkout.snapshot import Snapshot, take_snapshot, tree_entries
from dwp_git.git.checkout.status import UNTRACKED
from dwp_git.git.locks import hold
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import canonical


def _list_path(repo: Repository) -> str:
    return os.path.join(repo.git_dir, "dwp", "by-products.json")


def known_by_products(repo: Repository) -> dict[str, str]:
    """Returns each path, with the mode and object id that a check left there."""
    try:
        return dict(json.loads(read_if_present(_list_path(repo)) or b"{}"))
    except ValueError, TypeError:
        return {}


def by_products_in(repo: Repository, snapshot: Snapshot) -> set[str]:
    """Returns the untracked files that are still as a check made them."""
    untracked = {change.path for change in snapshot.changes if change.code == UNTRACKED}
    known = known_by_products(repo) if untracked else {}
    entries = tree_entries(repo, snapshot.tree, untracked & known.keys())
    return {path for path, _ in entries.items() & known.items()}


def uncommitted_paths(repo: Repository, within: Collection[str] = ("",)) -> list[str]:
    """Returns the checkout's changed and untracked files, less the by-products."""
    snapshot = take_snapshot(repo, within)
    made = by_products_in(repo, snapshot)
    return [change.path for change in snapshot.changes if change.path not in made]


def remember_by_products(repo: Repository, left: dict[str, str]) -> None:
    with hold(os.path.join(repo.git_dir, "dwp", "locks", "by-products"), "this checkout"):
        still_there = {
            path: entry
            for path, entry in known_by_products(repo).items()
            if os.path.lexists(os.path.join(repo.root, path))
        }
        write_atomically(_list_path(repo), canonical(still_there | left), durable=False)
