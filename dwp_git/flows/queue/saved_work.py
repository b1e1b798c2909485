"""A try's saved work, and what of it fits on another commit."""

from collections.abc import Callable
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.flows.delegation.lookup import run_folder
from dwp_git.git.merging import Merge, merge_work, restrict
from dwp_git.git.objects.trees import differences, edited_tree, is_absent
from dwp_git.git.repository import Repository
from dwp_git.git.streams import blobs_over
from dwp_git.model.commits.union_merge import keep_both, may_keep_both
from dwp_git.model.journal.state import Reason
from dwp_git.model.paths.ownership import is_shared, is_work, may_change
from dwp_git.model.queue.facts import is_approved, tries_of
from dwp_git.pool.saving import load_work
from dwp_git.record.store.plan import Plan

_LARGEST_MERGED_FILE = 4 << 20


class SavedWork(NamedTuple):
    base: str
    commit: str  # a child of `base`
    paths: list[str]

    def restricted(self, repo: Repository, keep: Callable[[str], bool]) -> SavedWork:
        paths = list(filter(keep, self.paths))
        if paths == self.paths:
            return self
        return SavedWork(self.base, restrict(repo, self.base, self.commit, keep), paths)


def saved_work(plan: Plan, delegation: str) -> SavedWork | None:
    """Returns the try's work, or None if it left none that is usable or that was cleaned away."""
    folder = run_folder(plan, delegation)
    result = folder.result()
    if not (result and result.usable and result.commit):
        return None
    try:
        load_work(plan.repo, folder.bundle, result.commit)
    except DwpError:
        return None
    return SavedWork(result.base, result.commit, result.changed_paths)


def allowed_paths(plan: Plan, task: str) -> Callable[[str], bool]:
    """Returns a test for the paths that the task may change, with those that a person approved."""
    contract, state = plan.contract, plan.state
    tries = (name for name in tries_of(state, task) if is_approved(state, name, Reason.OUTSIDE))
    results = filter(None, (run_folder(plan, name).result() for name in tries))
    approved = {path for result in results for path in result.changed_paths}
    return lambda path: (
        may_change(contract, task, path) or (path in approved and is_work(contract, path))
    )


def merge_onto(plan: Plan, commit: str, work: SavedWork) -> Merge:
    """Merges the work into `commit`. Lines that both added to a shared text file are all kept."""
    repo = plan.repo
    merge = merge_work(repo, commit, work.base, work.commit)
    shared = {p for p in merge.conflicts if is_shared(plan.contract, p) and may_keep_both(p)}
    if not shared:
        return merge
    ours, theirs = (
        {each.path: each for each in differences(repo.git, work.base, side)}
        for side in (commit, work.commit)
    )
    entries = {
        path: entry
        for path in shared & ours.keys() & theirs.keys()
        if (entry := _with_both(repo, ours[path].old, ours[path].new, theirs[path].new))
    }
    conflicts = [path for path in merge.conflicts if path not in entries]
    return Merge(edited_tree(repo, merge.tree, entries), conflicts)


def _with_both(repo: Repository, base: str, ours: str, theirs: str) -> str | None:
    """Takes three "mode oid" entries, and returns the one that has both sides' additions."""
    mode = ours.split()[0]
    if not (mode.startswith("100") and theirs.startswith(mode)):
        return None
    oids = [entry.split()[1] for entry in (base, ours, theirs) if not is_absent(entry)]
    if blobs_over(repo.git, oids, _LARGEST_MERGED_FILE):
        return None
    versions = [b"", *(repo.git.run("cat-file", "blob", oid).stdout for oid in oids)]
    merged = keep_both(*versions[-3:])
    if merged is None:
        return None
    return f"{mode} {repo.git.text('hash-object', '-w', '--stdin', stdin=merged)}"
