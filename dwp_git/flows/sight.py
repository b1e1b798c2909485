"""The working tree as one task sees it."""

from typing import NamedTuple

from dwp_git.git.snapshot import Snapshot, take_snapshot, tree_entries
from dwp_git.model.canonical import canonical, hex_digest
from dwp_git.model.work import on_surface, surface_of
from dwp_git.record.plan import Plan

# Several digests share a note's 500 characters with the commit and tree ids.
_DIGEST_LENGTH = 32


class Sight(NamedTuple):
    snapshot: Snapshot
    files: dict[str, str]  # the task's surface: path -> mode and object id

    @property
    def digest(self) -> str:
        return hex_digest(canonical(self.files))[:_DIGEST_LENGTH]

    @property
    def untracked(self) -> set[str]:
        return {change.path for change in self.snapshot.changes if change.code == "??"}


def look(plan: Plan, task: str, earlier: Sight | None = None) -> Sight:
    snapshot = take_snapshot(plan.repo)
    if earlier and earlier.snapshot.tree == snapshot.tree:
        return Sight(snapshot, earlier.files)
    return sight_of(plan, task, snapshot)


def sight_of(plan: Plan, task: str, snapshot: Snapshot) -> Sight:
    entries = tree_entries(plan.repo, snapshot.tree, surface_of(plan.contract, task).prefixes)
    work = on_surface(plan.contract, task, list(entries))
    return Sight(snapshot, {path: entries[path] for path in work})


def only_by_products(before: Sight, after: Sight) -> bool:
    """Whether a check left the surface as it was, but for files that git does not track.

    A tracked file that changed meanwhile may be somebody's edit, which the check did not see.
    """
    changed = {path for path, _ in before.files.items() ^ after.files.items()}
    tracked = (before.files.keys() - before.untracked) | (after.files.keys() - after.untracked)
    return changed.isdisjoint(tracked)
