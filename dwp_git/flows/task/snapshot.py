"""The working tree as one task sees it."""

import os
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.flows.task.by_products import known_by_products, remember_by_products
from dwp_git.git.checkout.snapshot import Snapshot, take_snapshot, tree_entries
from dwp_git.git.checkout.status import UNTRACKED
from dwp_git.git.objects.trees import GITLINK, ancestors
from dwp_git.git.process import Git
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import canonical, hex_digest
from dwp_git.model.paths.ownership import on_surface, surface_of
from dwp_git.record.store.plan import Plan

# Several digests share a note's 500 characters with the commit and tree ids.
_DIGEST_LENGTH = 32


class TaskSnapshot(NamedTuple):
    snapshot: Snapshot
    files: dict[str, str]  # the task's surface: path -> mode and object id
    untracked: set[str]  # on the surface or not
    by_products: set[str]  # those of `files` that are as a check left them
    nested: bool  # whether some files are another repository's, and so not in the snapshot

    @property
    def work(self) -> dict[str, str]:
        return {path: entry for path, entry in self.files.items() if path not in self.by_products}

    @property
    def digest(self) -> str:
        return hex_digest(canonical(self.work))[:_DIGEST_LENGTH]

    def without(self, by_products: set[str]) -> TaskSnapshot:
        return self._replace(by_products=self.by_products | (by_products & self.files.keys()))


def take_task_snapshot(plan: Plan, task: str, earlier: TaskSnapshot | None = None) -> TaskSnapshot:
    snapshot = take_snapshot(plan.repo)
    if earlier and earlier.snapshot == snapshot and not earlier.nested:
        return earlier
    return task_snapshot_of(plan, task, snapshot)


def task_snapshot_of(plan: Plan, task: str, snapshot: Snapshot) -> TaskSnapshot:
    """Returns the task's part of `snapshot`, which must be of the working tree as it is now."""
    entries, untracked, nested = _contents(
        plan.repo, snapshot, surface_of(plan.contract, task).prefixes
    )
    files = {path: entries[path] for path in on_surface(plan.contract, task, list(entries))}
    left = {path for path, _ in known_by_products(plan.repo).items() & files.items()}
    return TaskSnapshot(snapshot, files, untracked, left, nested)


def note_by_products(repo: Repository, before: TaskSnapshot, after: TaskSnapshot) -> set[str]:
    """Remembers what the check that ran between two looks has made, and returns the paths."""
    if (before.snapshot.tree, before.files) == (after.snapshot.tree, after.files):
        return set()
    known = known_by_products(repo).keys()
    paths = after.untracked - (before.untracked - known)
    was, now = (tree_entries(repo, at.snapshot.tree, paths) | at.files for at in (before, after))
    left = {
        path: now[path]
        for path in paths & now.keys()
        if path not in was or (path in known and was[path] != now[path])
    }
    if left:
        remember_by_products(repo, left)
    return set(left)


def _contents(
    repo: Repository, snapshot: Snapshot, prefixes: list[str]
) -> tuple[dict[str, str], set[str], bool]:
    """Returns the entries under the prefixes, the untracked paths, and whether any is nested.

    A tree holds only the commit of a nested repository, so its files are looked up there.
    """
    entries = tree_entries(repo, snapshot.tree, prefixes)
    untracked = {change.path for change in snapshot.changes if change.code == UNTRACKED}
    suspects = [path for path, entry in entries.items() if entry.startswith(GITLINK)]
    suspects += [path.rstrip("/") for path in untracked if path.endswith("/")]
    nested = nested_surfaces(repo.root, prefixes, suspects)
    for place, inner_prefixes in nested.items():
        with suppress(DwpError):  # it has no commit, or git cannot open it
            inner = _nested_repository(repo, place)
            found, loose, _ = _contents(inner, take_snapshot(inner), inner_prefixes)
            entries.pop(place, None)
            entries |= {f"{place}/{path}": entry for path, entry in found.items()}
            untracked |= {f"{place}/{path}" for path in loose}
    return entries, untracked, bool(nested)


def nested_surfaces(
    root: str, prefixes: list[str], suspects: Collection[str]
) -> dict[str, list[str]]:
    """Returns the nested repositories above the prefixes, or among `suspects` below them.

    Each comes with the prefixes as they are named inside it.
    """
    found: dict[str, list[str]] = {}
    for prefix in filter(None, prefixes):
        above = sorted((*ancestors(prefix), prefix), key=len)
        if place := next((each for each in above if _is_repository(root, each)), None):
            found.setdefault(place, []).append(prefix[len(place) + 1 :])
    for place in suspects:
        if not {"", *ancestors(place)}.isdisjoint(prefixes) and _is_repository(root, place):
            found[place] = [""]
    return found


def _is_repository(root: str, place: str) -> bool:
    """Returns whether a place is a repository that is reached without a symbolic link.

    A link could lead out of the checkout, or round in a circle.
    """
    path = os.path.join(root, place)
    return os.path.lexists(os.path.join(path, ".git")) and os.path.realpath(path) == path


def nested_git(root: str, place: str) -> Git:
    """Fails where that `.git` is broken, instead of answering for the outer repository."""
    folder = os.path.join(root, place)
    return Git(folder, {"GIT_DIR": os.path.join(folder, ".git"), "GIT_WORK_TREE": folder})


def _nested_repository(outer: Repository, place: str) -> Repository:
    git = nested_git(outer.root, place)
    git_dir = git.text("rev-parse", "--absolute-git-dir")
    # With the outer common folder, none of our scratch files goes into the nested one.
    return Repository(git.folder, git_dir, outer.common_dir, git)
