"""Saving what a delegate left in its slot, and using it again."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from io import BytesIO
from typing import IO, NamedTuple

from dwp_git.git.checkout.operations import unfinished_operation
from dwp_git.git.checkout.status import UNTRACKED, StatusEntry
from dwp_git.git.merging import Merge
from dwp_git.git.objects.trees import (
    GITLINK,
    Difference,
    ancestors,
    differences,
    edited_tree,
    is_absent,
    private_commit,
)
from dwp_git.git.repository import Repository
from dwp_git.git.streams import spooled
from dwp_git.pool import submodules
from dwp_git.pool.work import bundles, history
from dwp_git.pool.work.files import working_tree
from dwp_git.pool.work.ignored import named_ignored_files, new_ignored_paths, save_ignored
from dwp_git.pool.worktree import Checkout, Filling

# A folder holds installed or built files if it has one of these names, or one of these files.
_DEPENDENCY_FOLDERS = {"node_modules", "bower_components", "site-packages", "Pods"}
_DEPENDENCY_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")
# With fewer new files than this, such a folder may be a test's fixture.
_MANY_FILES = 500


class Saved(NamedTuple):
    # The result's parent: the user's commit, with the uncommitted files that the delegate changed.
    base: str
    commit: str | None = None  # the result; None if nothing changed
    changed: Sequence[str] = ()
    new_ignored: Sequence[str] = ()
    # What a bundle cannot hold, so that the slot must be kept.
    unsaved: Sequence[str] = ()
    # A git operation that was left half done, such as "rebase".
    unfinished: str | None = None
    # Where the delegate's change cannot be told from commits that it merged or rebased onto.
    entangled: Sequence[str] = ()
    # Dependency folders that nobody ignored. They are left out of the result.
    unignored: Sequence[str] = ()
    # Ignored files that the task's paths name, and that the result lacks.
    withheld: Sequence[str] = ()
    # The files that the delegate was given and the user has never committed.
    users_files: Sequence[str] = ()

    @property
    def usable(self) -> bool:
        """Returns whether there is a result that may land, or that a retry can start from."""
        return bool(self.commit) and not (self.unfinished or self.entangled)


def save_work(
    repo: Repository,
    worktree: str,
    base: str,
    bundle_path: str,
    *,
    drop: Callable[[str], bool],
    touches: Sequence[str] = (),
) -> Saved:
    """Writes the delegate's work to a bundle, and its result to the user's object store too.

    It changes none of the slot's files, nor its index or HEAD, so it can be run again.
    """
    checkout = Checkout(repo, worktree)
    private, filling = checkout.private, checkout.filling()
    if not os.path.isdir(private.git_dir):
        return Saved(base, unsaved=["all its files (git no longer knows this worktree)"])
    if filling is None or filling.commit != base:  # The launch was cut off: no agent has run.
        return Saved(base)
    private.restore_settings()
    included, left_out = set(filling.included), _leaving_out(checkout, filling, drop)
    left, (head, entries, unreadable) = working_tree(checkout, left_out)
    unfinished = _unfinished(checkout, entries)
    visited = history.visited_commits(private, base, head)
    own = Merge(left, []) if unfinished else history.own_change(private, base, head, visited, left)
    tree = left if own.conflicts else own.tree
    found = differences(checkout.git, base, tree)
    changes = _without_set_up([each for each in found if not left_out(each.path)], filling)
    if unignored := _dependency_folders(checkout, base, changes):
        changes = [each for each in changes if not each.path.startswith(tuple(unignored))]

    footing = bundles.footing_for(private, base, {change.path for change in changes})
    if changes != found or footing.base != base:
        tree = edited_tree(private, footing.base, {change.path: change.new for change in changes})
    result = private_commit(private.git, tree, [footing.base], "a result") if changes else None
    commits, lost_commits = _history(checkout, filling, head, visited, tree)
    new_ignored = new_ignored_paths(checkout, entries, left_out)
    named = named_ignored_files(checkout, entries, touches, included)
    withheld = [
        path for path in named if not drop(path) and (path in included or not left_out(path))
    ]
    # An included file may hold secrets, so it enters no bundle.
    secret = [path for path in withheld if path in included]
    ignored = save_ignored(checkout, new_ignored, sorted(set(withheld) - included), left_out)

    bundles.write_bundle(
        private, bundle_path, footing, result=result, history=commits, ignored=ignored
    )
    if result:
        lfs_names = private.bring_home(result, footing.committed)
        bundles.keep_lfs_objects(private, bundle_path, lfs_names)
    nested = _nested_work(checkout, filling, entries, changes, drop)
    return Saved(
        base=footing.base,
        commit=result,
        changed=[change.path for change in changes],
        new_ignored=new_ignored,
        unsaved=[*nested, *lost_commits, *unreadable, *secret],
        unfinished=unfinished,
        entangled=own.conflicts,
        unignored=unignored,
        withheld=withheld,
        users_files=[each.path for each in footing.uncommitted if is_absent(each.old)],
    )


def work_so_far(
    repo: Repository, worktree: str, base: str, *options: str, drop: Callable[[str], bool]
) -> IO[bytes]:
    """Returns `git diff-tree OPTIONS` of what a delegate has changed, without disturbing it."""
    checkout = Checkout(repo, worktree)
    filling = checkout.filling()
    if filling is None or filling.commit != base:
        return BytesIO()
    left_out = _leaving_out(checkout, filling, drop)
    found = differences(checkout.git, base, working_tree(checkout, left_out)[0])
    changes = _without_set_up([each for each in found if not left_out(each.path)], filling)
    tree = edited_tree(checkout.private, base, {change.path: change.new for change in changes})
    return spooled(checkout.git, "diff-tree", *options, base, tree)


def _leaving_out(
    checkout: Checkout, filling: Filling, drop: Callable[[str], bool]
) -> Callable[[str], bool]:
    """Returns the test for paths that are no work: dropped ones, and those that we provided."""
    provided = {*filling.included, *checkout.spared()}
    return lambda path: drop(path) or not provided.isdisjoint([path, *ancestors(path)])


def load_work(repo: Repository, bundle_path: str, commit: str) -> None:
    """Makes a result and its base readable again, should `git gc` have taken them."""
    bundles.load_bundle(repo, bundle_path, commit)


def lay_over(repo: Repository, worktree: str, base: str, tree: str) -> None:
    """Makes a slot that was prepared at `base` hold `tree`, as staged changes."""
    Checkout(repo, worktree).lay(base, tree)


def _unfinished(checkout: Checkout, entries: Iterable[StatusEntry]) -> str | None:
    operation = unfinished_operation(checkout.git, checkout.private.git_dir)
    if operation in (None, "bisect"):
        return "merge" if any(entry.conflicted for entry in entries) else None
    return operation


def _history(
    checkout: Checkout, filling: Filling, head: str | None, visited: set[str], tree: str
) -> tuple[str | None, list[str]]:
    """Returns one commit that reaches the delegate's commits and stashes, and what it omits."""
    tips = history.own_tips(checkout.private, filling.commit, visited)
    if not tips:
        return None, []
    if filling.included and history.holds_any(
        checkout.private, tips, filling.commit, filling.included
    ):
        # The result has the content of the last commit, but of no other.
        return None, ["commits that hold an included file"] if tips != [head] else []
    return private_commit(checkout.git, tree, tips, "a delegate's commits and stashes"), []


def _dependency_folders(checkout: Checkout, base: str, changes: Iterable[Difference]) -> list[str]:
    """Returns the new dependency folders that hold many of the changes, each with its slash."""
    counts = Counter(at for each in changes if is_absent(each.old) for at in ancestors(each.path))
    found = {
        folder
        for folder, count in counts.items()
        if count >= _MANY_FILES
        and (
            os.path.basename(folder) in _DEPENDENCY_FOLDERS
            or any(os.path.exists(f"{checkout.path}/{folder}/{at}") for at in _DEPENDENCY_MARKS)
        )
    }
    outermost = (folder for folder in sorted(found) if found.isdisjoint(ancestors(folder)))
    # A project that tracks such a folder means to.
    return [f"{at}/" for at in outermost if checkout.git.query("rev-parse", f"{base}:{at}") is None]


def _without_set_up(changes: Iterable[Difference], filling: Filling) -> list[Difference]:
    own = []
    for change in changes:
        before, after = filling.set_up.get(change.path, ("", ""))
        own.append(change._replace(new=before) if change.new == after else change)
    return [change for change in own if change.old != change.new]


def _nested_work(
    checkout: Checkout,
    filling: Filling,
    entries: Iterable[StatusEntry],
    changes: Iterable[Difference],
    drop: Callable[[str], bool],
) -> list[str]:
    """Returns the repositories inside the slot that hold files or commits found nowhere else."""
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
