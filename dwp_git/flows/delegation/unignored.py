"""Ignored files that come to light when we move the branch, because its ignore rules change.

They are nobody's work and may hold secrets, so they become by-products, which no agent is given.
"""

import os
from contextlib import suppress

from dwp_git import notices
from dwp_git.errors import listed
from dwp_git.flows.by_products import remember_by_products
from dwp_git.git.repository import Repository
from dwp_git.git.snapshot import changed_paths, take_snapshot, tree_entries, working_changes
from dwp_git.git.status import IGNORED, UNTRACKED, read_status
from dwp_git.git.trees import ancestors

_RULES = ".gitignore"
_IGNORE_ALL = b"# git dwp: a commit that was taken back ignored this folder.\n*\n"
_PATHS_TOLD = 5


def at_risk(repo: Repository, old: str, new: str, base: str) -> list[str]:
    """Call before a move between `old` and `new`. What the snapshot `base` holds is the user's."""
    if not any(os.path.basename(path) == _RULES for path in changed_paths(repo, old, new)):
        return []
    entries = read_status(repo.git, "--ignored=matching", "--ignore-submodules=dirty").entries
    ignored = [entry.path.rstrip("/") for entry in entries if entry.code == IGNORED]
    theirs = {at for path in tree_entries(repo, base, ignored) for at in (*ancestors(path), path)}
    return [path for path in ignored if path not in theirs]


def after_landing(repo: Repository, once_ignored: list[str]) -> None:
    if exposed := _exposed(repo, once_ignored):
        _keep_from_agents(repo, exposed)
        notices.warn(
            f"git no longer ignores {listed(exposed, _PATHS_TOLD)}, as the work changed {_RULES}\n"
            "  see to that before your next `git add`"
        )


def after_taking_back(repo: Repository, once_ignored: list[str]) -> None:
    """A folder such as node_modules is too large for every snapshot, so it ignores itself."""
    if exposed := _exposed(repo, once_ignored):
        for place in exposed:
            with suppress(OSError), open(os.path.join(repo.root, place, _RULES), "xb") as rules:
                rules.write(_IGNORE_ALL)
        _keep_from_agents(repo, exposed)


def _exposed(repo: Repository, once_ignored: list[str]) -> list[str]:
    changes = working_changes(repo) if once_ignored else []
    untracked = (change.path for change in changes if change.code == UNTRACKED)
    return sorted({at for path in untracked for at in (*ancestors(path), path)} & {*once_ignored})


def _keep_from_agents(repo: Repository, places: list[str]) -> None:
    remember_by_products(repo, tree_entries(repo, take_snapshot(repo).tree, places))
