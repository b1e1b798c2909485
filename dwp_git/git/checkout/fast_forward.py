"""Fast-forwarding the user's checkout by one commit, in a way that survives being cut off."""

import os
from collections.abc import Iterable
from contextlib import suppress

from dwp_git.errors import DelegationRefused, DwpError
from dwp_git.files import read_if_present, remove_if_present, write_atomically
from dwp_git.git.checkout.mtimes import fresh_stamps, tell_apart
from dwp_git.git.checkout.operations import require_no_operation
from dwp_git.git.checkout.status import IGNORED, read_status
from dwp_git.git.objects.commits import resolved
from dwp_git.git.objects.trees import (
    GITLINK,
    Difference,
    Index,
    ancestors,
    differences,
    is_absent,
    scratch_index,
)
from dwp_git.git.process import GitError
from dwp_git.git.repository import Repository
from dwp_git.git.streams import holds_checkout_of

_MOST_PATHSPECS = 200
_MARK = "dwp-landing"
_AGAIN = "run the command again"
_FAST_FORWARD = (
    *("-c", "maintenance.auto=false", "merge", "--quiet", "--ff-only", "--no-squash"),
    *("--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"),
)


class IndexBusy(DelegationRefused):
    """The fast-forward could not lock the index, and has written nothing."""


def in_the_way(repo: Repository, paths: Iterable[str]) -> list[str]:
    """Returns the user's uncommitted or ignored files at, above or below these paths."""
    wanted = set(paths)
    if not wanted:
        return []
    above = {folder for path in wanted for folder in ancestors(path)}
    tops = {path.partition("/")[0] for path in wanted}
    limits = tops if len(tops) <= _MOST_PATHSPECS else ()
    status = read_status(repo.git, "--ignored=matching", "--ignore-submodules=dirty", "--", *limits)
    found, ignored_folders = set(), set()
    for entry in status.entries:
        path = entry.path.rstrip("/")
        if not wanted.isdisjoint([path, *ancestors(path)]):
            found.add(path)
        elif entry.code == IGNORED and entry.path.endswith("/"):
            ignored_folders.add(path)
        elif path in above:
            found.add(path)
    # An ignored folder may gain a file, as long as that takes no other's place.
    for path in wanted:
        if not ignored_folders.isdisjoint(ancestors(path)):
            found.update(at for at in ancestors(path) if _is_file(repo, at))
            found.update([path] if os.path.lexists(os.path.join(repo.root, path)) else [])
    return sorted(found)


def land(repo: Repository, head: str, commit: str) -> None:
    """Fast-forwards from `head` to `commit`; the user's other changes stay as they are."""
    move = _CheckoutUpdate(repo, head, commit)
    if move.is_done():
        return
    if ours := [path for path in move.paths if _is_ours(path)]:
        raise DelegationRefused(
            "an agent's changes under .dwp/ never land",
            details=ours,
            hint="leave them out: git dwp delegate integrate --drop-outside",
        )
    move.begin()
    fresh = fresh_stamps(repo.root, move.paths)
    try:
        repo.git.run_to_the_end(*_FAST_FORWARD, commit)
    except GitError as error:
        if not move.is_done():
            # Git never waits for this lock, which even a shell prompt's `git status` takes.
            names_it = any("/index.lock" in line for line in error.details)
            if names_it and not in_the_way(repo, move.paths):
                move.end()
                text = "git cannot lock the index"
                raise IndexBusy(text, details=error.details, hint=_AGAIN) from None
            raise _undo_failed_landing(repo, head, commit, error) from None
    if tell_apart(repo.root, fresh):
        repo.git.run("update-index", "-q", "--refresh", check=False)
    move.end()


def undo_cut_off_landing(repo: Repository) -> None:
    """Puts back as HEAD has them the files that a killed `land` had begun to write."""
    mark = os.path.join(repo.git_dir, _MARK)
    commits = (read_if_present(mark) or b"").decode().split()
    if not commits:
        return
    require_no_operation(repo)
    head = repo.head()
    if head in commits and (other := resolved(repo, commits[commits[0] == head])):
        back = _CheckoutUpdate(repo, other, head)
        back.absorb()
        back.move_files()
    remove_if_present(mark)


def _undo_failed_landing(repo: Repository, head: str, commit: str, error: GitError) -> DwpError:
    """Undoes a fast-forward that failed, and returns the error to raise.

    Git may have written files before it failed, for instance on a full disk.
    """
    back = _CheckoutUpdate(repo, commit, head)
    try:
        with suppress(DelegationRefused):  # Git met an edit of the user's, and wrote nothing.
            back.absorb()
            back.move_files()
    except GitError, OSError:
        return DwpError(
            "git stopped halfway through updating your files",
            details=error.details,
            hint="mend what git names and run the command again, which finishes the job",
        )
    back.end()
    return DelegationRefused(
        "git cannot fast-forward your branch",
        details=error.details,
        hint="mend what git names and try again; the work is kept",
    )


class _CheckoutUpdate:
    def __init__(self, repo: Repository, source: str, target: str):
        self.repo = repo
        self.source = source
        self.target = target
        self.changes = differences(repo.git, source, target)
        self.paths = [change.path for change in self.changes]
        self.index = os.path.join(repo.git_dir, "index")
        # While this names the two commits, a missing or cut file is git's doing, not the user's.
        self.mark = os.path.join(repo.git_dir, _MARK)
        self.name = " ".join(sorted((source, target))).encode()

    def is_done(self) -> bool:
        now = self.repo.head()
        if now == self.target:
            self.end()
        elif now != self.source:
            raise DelegationRefused(
                f"HEAD has moved from {self.source[:12]} to {now[:12]} meanwhile",
                hint=_AGAIN,
            )
        return now == self.target

    def begin(self) -> None:
        require_no_operation(self.repo)
        self._require_writable()
        if in_the_way(self.repo, self.paths):
            self.absorb()
        write_atomically(self.mark, self.name)

    def end(self) -> None:
        remove_if_present(self.mark)

    def move_files(self) -> None:
        self.repo.git.run("update-index", "-q", "--refresh", check=False)
        options = ("-m", "-u", "--no-recurse-submodules")
        self.repo.git.run_to_the_end("read-tree", *options, self.source, self.target)

    def absorb(self) -> None:
        """Makes the index agree with files that an earlier try wrote. Refuses any other edit."""
        changes = [c for c in self.changes if GITLINK not in (c.old[:6], c.new[:6])]
        with scratch_index(self.repo, self.repo.git, self.index) as scratch:
            staged = scratch.entries()
            present = {change.path for change in changes if _is_file(self.repo, change.path)}
            scratch.add(sorted(present))
            on_disk = {path: entry for path, entry in scratch.entries().items() if path in present}
        interrupted = read_if_present(self.mark) == self.name
        agreed, cut, foreign = {}, [], []
        for change in changes:
            sides = {None if is_absent(side) else side: side for side in (change.old, change.new)}
            file = on_disk.get(change.path)
            if staged.get(change.path) not in sides:
                foreign.append(change.path)
            elif file in sides:
                agreed[change.path] = sides[file]
            elif interrupted and (file is None or self._is_cut(change)):
                agreed[change.path] = change.old
                cut.append(change.path)
            else:
                foreign.append(change.path)
        if foreign:
            raise DelegationRefused(
                "you have changes in files that would be overwritten",
                details=foreign,
                hint="commit them or move them away, and try again",
            )
        for path in present.intersection(cut):
            os.unlink(os.path.join(self.repo.root, path))
        stale = {path: entry for path, entry in agreed.items() if staged.get(path) != entry}
        Index(self.repo.git, self.index).put(stale)

    def _is_cut(self, change: Difference) -> bool:
        path = os.path.join(self.repo.root, change.path)
        if os.path.islink(path):
            return False
        oids = (side.split()[1] for side in (change.old, change.new) if not is_absent(side))
        git = self.repo.git
        return any(holds_checkout_of(git, oid, change.path, or_beginning=True) for oid in oids)

    def _require_writable(self) -> None:
        folders = set()
        for change in self.changes:
            above = (os.path.join(self.repo.root, folder) for folder in ancestors(change.path))
            folders.add(max(filter(os.path.isdir, above), key=len, default=self.repo.root))
        if closed := sorted(folder for folder in folders if not os.access(folder, os.W_OK)):
            raise DelegationRefused(
                "these folders cannot be written",
                details=closed,
                hint="mend their permissions and try again; the work is kept",
            )


def _is_ours(path: str) -> bool:
    # On macOS, .DWP is the same folder.
    return path.partition("/")[0].lower() == ".dwp"


def _is_file(repo: Repository, path: str) -> bool:
    """Returns whether a path is a file or a link, with no link above it."""
    if any(os.path.islink(os.path.join(repo.root, folder)) for folder in ancestors(path)):
        return False
    whole = os.path.join(repo.root, path)
    return os.path.islink(whole) or os.path.isfile(whole)
