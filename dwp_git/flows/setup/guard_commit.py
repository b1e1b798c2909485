"""Judging a commit or a merge, once the sh hook has seen bytes that differ."""

import os
from collections.abc import Callable, Iterator, Sequence

from dwp_git import notices
from dwp_git.errors import RecordInvalid
from dwp_git.files import read_if_present
from dwp_git.git.repository import Repository, find_repository
from dwp_git.record.folder.plan_folder import PlanFolder
from dwp_git.record.folder.raw_writes import came_by_pull, raw_write_error
from dwp_git.record.store.files import Store, plan_lock, plan_names, store_of
from dwp_git.record.store.plan import Plan
from dwp_git.record.tracked.changes import staged_changes
from dwp_git.record.tracked.faults import Fault, refusal
from dwp_git.record.tracked.rule import TrackedPlans


def own_stores(repo: Repository) -> Callable[[str], Store | None]:
    return {name: store_of(repo, name) for name in plan_names(repo)}.get


def check_commit(checkouts: Sequence[str], *, merging: bool) -> None:
    """Refuses what is staged here, and a raw write in any of `checkouts`."""
    repo = find_repository()
    if faults := _staged_faults(repo, merging):
        raise refusal(faults)
    errors = [error for root in checkouts for error in _raw_writes(repo, root)]
    if len(errors) == 1:
        raise errors[0]
    if errors:
        raise RecordInvalid(
            "several plan folders hold a raw write, which counts for nothing",
            details=[detail for error in errors for detail in error.details],
            hint="\n      ".join(str(error.hint) for error in errors),
        )


def _parents(repo: Repository, merging: bool) -> list[str]:
    head = repo.git.query("rev-parse", "--verify", "--quiet", "HEAD")
    if head is None:
        return [repo.git.text("hash-object", "-t", "tree", "--stdin")]
    if merging:  # git writes MERGE_HEAD only after this hook
        named = (name for name in os.environ if name.startswith("GITHEAD_"))
        return [head, *(name.removeprefix("GITHEAD_") for name in named)]
    merged = read_if_present(os.path.join(repo.git_dir, "MERGE_HEAD")) or b""
    return [head, *merged.decode().split()]


def _staged_faults(repo: Repository, merging: bool) -> list[Fault]:
    index = os.environ.get("GIT_INDEX_FILE")
    env = {"GIT_INDEX_FILE": os.path.abspath(index)} if index else {}
    tracked = TrackedPlans(repo, own_stores(repo), witnessed=True)
    changes = (staged_changes(repo, parent, env) for parent in _parents(repo, merging))
    return [fault for each in changes for fault in tracked.faults_in(each)]


def _raw_writes(here: Repository, root: str) -> Iterator[RecordInvalid]:
    elsewhere = not os.path.samefile(root, here.root)
    repo = Repository(root, here.common_dir, here.common_dir) if elsewhere else here
    for name in plan_names(repo):
        folder = PlanFolder(repo.root, store_of(repo, name))
        file_stats = folder.file_stats()
        if not (file_stats and folder.raw_writes(file_stats, folder.store.last_seal())):
            continue
        with plan_lock(repo, name):  # a repair or a sync may be under way
            writes = Plan(repo, name).raw_writes
        if not writes:
            continue
        error = raw_write_error(repo, name, writes)
        if elsewhere:
            error.details = [os.path.join(root, detail) for detail in error.details]
            error.hint = f"in {root}, {error.hint}"
        if all(came_by_pull(repo, name, write) for write in writes):
            notices.warn(f"{error}\n  {error.hint}")
        else:
            yield error
