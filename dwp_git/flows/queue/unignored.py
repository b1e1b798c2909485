"""Ignored files that come to light when we move the branch, because its ignore rules change.

They are nobody's work and may hold secrets, so they become by-products, which no agent is given.
"""

import os

from dwp_git import notices
from dwp_git.errors import listed
from dwp_git.flows.task.by_products import remember_by_products
from dwp_git.git.checkout.snapshot import changed_paths, take_snapshot, tree_entries
from dwp_git.git.checkout.status import IGNORED, UNTRACKED, read_status
from dwp_git.git.objects.trees import ancestors
from dwp_git.git.repository import Repository

_RULES = ".gitignore"
_PATHS_SHOWN = 5


def at_risk(repo: Repository, old: str, new: str) -> list[str]:
    """Returns the ignored paths that a move from `old` to `new` may expose. Call it first."""
    if not any(os.path.basename(path) == _RULES for path in changed_paths(repo, old, new)):
        return []
    entries = read_status(repo.git, "--ignored=matching", "--ignore-submodules=dirty").entries
    return [entry.path.rstrip("/") for entry in entries if entry.code == IGNORED]


def keep_from_agents(repo: Repository, once_ignored: list[str]) -> None:
    """Makes by-products of those paths from `at_risk` that the move has exposed, and warns."""
    if not once_ignored:
        return
    snapshot = take_snapshot(repo)
    untracked = (change.path for change in snapshot.changes if change.code == UNTRACKED)
    places = {at for path in untracked for at in (*ancestors(path), path)}
    if exposed := sorted(places.intersection(once_ignored)):
        remember_by_products(repo, tree_entries(repo, snapshot.tree, exposed))
        notices.warn(
            f"git no longer ignores {listed(exposed, _PATHS_SHOWN)}, as {_RULES} has changed\n"
            "  agents do not get that; see to it before your next `git add`"
        )
