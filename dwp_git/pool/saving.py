"""Saving what a delegate left as a bundle. A ref would be published by `git push --mirror`."""

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.files import read_if_present, remove_if_present, sync_folder
from dwp_git.git.checkout.index_flags import LIST_FLAGS, hidden_files
from dwp_git.git.checkout.operations import unfinished_operation
from dwp_git.git.checkout.status import IGNORED, UNTRACKED, Entry, Status, read_status
from dwp_git.git.objects.trees import (
    GITLINK,
    NO_HOOKS,
    Difference,
    differences,
    edited_tree,
    is_private,
    private_commit,
    scratch_index,
)
from dwp_git.git.repository import Repository
from dwp_git.pool import submodules
from dwp_git.pool.saving_extras import (
    history_of,
    new_ignored_paths,
    save_ignored,
    warn_of_config_changes,
)
from dwp_git.pool.worktree import PLAIN, Checkout, Filling


class Saved(NamedTuple):
    # The result, whose parent is the base; None if nothing changed.
    commit: str | None
    changed: list[str]
    new_ignored: list[str]
    # What a bundle cannot hold: the worktree must be kept.
    unsaved: list[str]
    # A git operation left half done, such as "rebase": the result is not usable.
    unfinished: str | None


def save_work(
    repo: Repository, worktree: str, base: str, bundle_path: str, *, drop: Callable[[str], bool]
) -> Saved:
    """Changes no file of the worktree, nor its index or HEAD, so it can be run again."""
    checkout = Checkout(repo, worktree)
    filling = checkout.filling()
    if not os.path.isdir(checkout.admin):
        return Saved(None, [], [], ["all its files (git no longer knows this worktree)"], None)
    if filling is None or filling.commit != base:  # The launch was cut off: no agent has run.
        return Saved(None, [], [], [], None)
    included = set(filling.included)

    def left_out(path: str) -> bool:
        return path in included or drop(path)

    tree, (head, entries, unreadable) = _working_tree(checkout, left_out)
    found = differences(checkout.git, base, tree)
    changes = _without_set_up([each for each in found if not left_out(each.path)], filling)
    if changes != found:
        tree = edited_tree(repo, base, {change.path: change.new for change in changes})
    result = private_commit(repo.git, tree, [base], "a delegate's result") if changes else None
    new_ignored = new_ignored_paths(checkout, entries, left_out)
    history, withheld = history_of(checkout, base, head, tree, filling.included)
    ignored = save_ignored(checkout, new_ignored, left_out)
    _write_bundle(checkout, bundle_path, base, result=result, history=history, ignored=ignored)
    warn_of_config_changes(checkout)
    unfinished = unfinished_operation(checkout.git, checkout.admin)
    if unfinished in (None, "bisect"):
        unfinished = "merge" if any(entry.conflicted for entry in entries) else None
    unsaved = _nested_work(checkout, filling, entries, changes, drop) + withheld + unreadable
    return Saved(result, [change.path for change in changes], new_ignored, unsaved, unfinished)


def load_work(repo: Repository, bundle_path: str, commit: str) -> None:
    """Makes a result and its base readable again, should `git gc` have taken them."""
    if _is_readable(repo, commit):
        return
    done = repo.git.run("bundle", "unbundle", bundle_path, check=False)
    if not _is_readable(repo, commit):
        raise DwpError(
            f"the delegate's work cannot be read from {bundle_path}",
            details=done.stderr.decode(errors="replace").splitlines(),
            hint="fetch any commit that git names as missing, or launch the task again",
        )


def lay_over(repo: Repository, worktree: str, base: str, tree: str) -> None:
    """Makes a worktree that was prepared at `base` hold `tree`, as staged changes."""
    Checkout(repo, worktree).lay(base, tree)


def note_setup(repo: Repository, worktree: str) -> None:
    """Call after `dwp.setup`: what that wrote is no part of the delegate's result."""
    checkout = Checkout(repo, worktree)
    if filling := checkout.filling():
        checkout.settle(filling)


def _without_set_up(changes: Iterable[Difference], filling: Filling) -> list[Difference]:
    own = []
    for change in changes:
        before, after = filling.set_up.get(change.path, ("", ""))
        own.append(change._replace(new=before) if change.new == after else change)
    return [change for change in own if change.old != change.new]


def _is_readable(repo: Repository, commit: str) -> bool:
    walk = ("rev-list", "--quiet", "--objects", "--missing=allow-promisor")
    options = (*walk, commit, f"^{commit}^", "--")
    return not repo.git.run(*options, env={"GIT_NO_LAZY_FETCH": "1"}, check=False).returncode


def _working_tree(checkout: Checkout, left_out: Callable[[str], bool]) -> tuple[str, Status]:
    """Starts from the delegate's index, which knows what it added by force."""
    own = read_if_present(checkout.index)
    start = checkout.index if own else checkout.first_index
    with scratch_index(checkout.repo, checkout.git, start) as index:
        if own != read_if_present(checkout.first_index):
            listing = os.fsencode(index.run(*PLAIN, *LIST_FLAGS))
            hidden_files(checkout.path, listing).reveal(index)
        options = ("--ignored=matching", "--ignore-submodules=dirty")
        status = read_status(checkout.git, *options, env=index.env)
        wanted = [e for e in status.entries if e.conflicted or not left_out(e.path)]
        closed = {e.path for e in wanted if e.code != IGNORED and _is_closed(checkout, e.path)}
        index.take_in(e for e in wanted if not (e.path in closed or _is_as_written(checkout, e)))
        unreadable = sorted(path for path in closed.union(status.unreadable) if not left_out(path))
        return index.write_tree(), status._replace(unreadable=unreadable)


def _is_closed(checkout: Checkout, path: str) -> bool:
    """Such as a file that a container wrote as another user."""
    whole = os.path.join(checkout.path, path)
    return os.path.isfile(whole) and not os.path.islink(whole) and not os.access(whole, os.R_OK)


def _is_as_written(checkout: Checkout, entry: Entry) -> bool:
    """Git calls an untouched file modified if it was committed against today's attributes."""
    if entry.code != " M" or not entry.committed.startswith("100"):
        return False
    path = os.path.join(checkout.path, entry.path)
    if os.lstat(path).st_ctime_ns > checkout.filled_at():
        return False
    mode, oid = entry.committed.split()
    written = checkout.git.run("cat-file", "--filters", f"--path={entry.path}", oid).stdout
    return written == read_if_present(path) and os.access(path, os.X_OK) == (mode == "100755")


def _nested_work(
    checkout: Checkout,
    filling: Filling,
    entries: Iterable[Entry],
    changes: Iterable[Difference],
    drop: Callable[[str], bool],
) -> list[str]:
    """Repositories inside the worktree that hold files or commits found nowhere else."""
    found = {e.path[:-1] for e in entries if e.code == UNTRACKED and e.path.endswith("/")}
    links = dict(filling.submodules)
    for path, _, new in changes:
        if new.startswith(GITLINK):
            links[path] = new.split()[1]
            if not submodules.has_commit(os.path.join(checkout.repo.root, path), links[path]):
                found.add(path)
    for path, commit in links.items():
        if submodules.holds_own_work(checkout.path, path, commit):
            found.add(path)
    if os.path.isdir(os.path.join(checkout.path, ".git")):
        found.add(".git")
    return sorted(path for path in found if not drop(path))


def _write_bundle(checkout: Checkout, path: str, base: str, **commits: str | None) -> None:
    # A bundle needs refs. These are the worktree's own, and go when it is wiped.
    refs = {f"refs/worktree/{name}": commit for name, commit in commits.items() if commit}
    if not refs:
        return
    for stale in (*(os.path.join(checkout.admin, ref) for ref in refs), path):
        if os.path.exists(f"{stale}.lock"):
            remove_if_present(f"{stale}.lock")
    git = checkout.git
    updates = "".join(f"update {ref} {commit}\n" for ref, commit in refs.items())
    git.run(*NO_HOOKS, "update-ref", "--stdin", stdin=updates.encode())
    # No branch holds a snapshot of uncommitted work, so the bundle must.
    is_snapshot = is_private(checkout.repo.git, base)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    git.run("bundle", "create", "--quiet", path, *refs, f"^{base}^" if is_snapshot else f"^{base}")
    with open(path, "rb") as bundle:
        os.fsync(bundle.fileno())
    sync_folder(os.path.dirname(path))
