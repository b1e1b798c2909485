"""Reading the files that a delegate left, whatever it did to its index."""

import os
from collections.abc import Callable, Iterable

from dwp_git.files import read_if_present
from dwp_git.git.checkout.index_flags import LIST_FLAGS, hidden_files
from dwp_git.git.checkout.status import IGNORED, Status, StatusEntry, read_status
from dwp_git.git.crypt import crypt_keys
from dwp_git.git.objects.trees import scratch_index
from dwp_git.git.streams import holds_checkout_of
from dwp_git.pool.worktree import PLAIN, Checkout


def working_tree(checkout: Checkout, left_out: Callable[[str], bool]) -> tuple[str, Status]:
    """Returns the slot's files as a tree. The delegate's index tells what it added by force."""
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
        untouched = closed | _unfiltered(checkout, wanted)
        index.take_in(e for e in wanted if not (e.path in untouched or _is_as_written(checkout, e)))
        unreadable = sorted(path for path in closed.union(status.unreadable) if not left_out(path))
        return index.write_tree(), status._replace(unreadable=unreadable)


def _is_closed(checkout: Checkout, path: str) -> bool:
    """Returns whether we may not read the file, as when a container wrote it as another user."""
    whole = os.path.join(checkout.path, path)
    return os.path.isfile(whole) and not os.path.islink(whole) and not os.access(whole, os.R_OK)


def _unfiltered(checkout: Checkout, entries: Iterable[StatusEntry]) -> set[str]:
    """Returns the files that hold their blob's very bytes, as after `git-crypt lock`."""
    if not crypt_keys(checkout.repo):
        return set()
    found = set()
    for entry in entries:
        path = os.path.join(checkout.path, entry.path)
        if entry.code == " M" and not os.path.islink(path) and os.path.isfile(path):
            raw = checkout.git.query("hash-object", "--no-filters", "--", path)
            if entry.committed == f"100{755 if os.access(path, os.X_OK) else 644} {raw}":
                found.add(entry.path)
    return found


def _is_as_written(checkout: Checkout, entry: StatusEntry) -> bool:
    """Returns whether git calls the file modified only because of today's attributes."""
    if entry.code != " M" or not entry.committed.startswith("100"):
        return False
    path = os.path.join(checkout.path, entry.path)
    if os.lstat(path).st_ctime_ns > checkout.filled_at():
        return False
    mode, oid = entry.committed.split()
    same_mode = os.access(path, os.X_OK) == (mode == "100755")
    return same_mode and holds_checkout_of(checkout.git, oid, entry.path)
