"""Making a worktree's dependencies those of a stored set, whatever its last user did to them.

Each worktree has copies of its own, which stay between uses. A file whose change time is as we left
it has not been touched, so only what differs is written again.
"""

import json
import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
lazy import shutil

from dwp_git.files import read_bytes, read_if_present, write_atomically
from dwp_git.git.process import Git
from dwp_git.pool.environments.project import is_below
from dwp_git.pool.environments.relocation import filled_in
from dwp_git.pool.environments.store import (
    DependencySet,
    DependencyStore,
    Entry,
    EntryKind,
    is_linked,
    walk,
)
from dwp_git.pool.trash import delete_now
from dwp_git.pool.worktree import Checkout


class _Given(NamedTuple):
    """What a worktree was last given."""

    worktree: str = ""
    name: str = ""
    roots: Sequence[str] = ()
    fingerprints: Mapping[str, int] = {}


class Mirror:
    def __init__(self, checkout: Checkout):
        self.checkout = checkout
        self.worktree = checkout.path
        self._note = os.path.join(checkout.state_folder, "dependencies")
        self._entries_note = os.path.join(checkout.state_folder, "dependency-entries")

    def fill(self, store: DependencyStore, wanted: DependencySet) -> None:
        given = _Given(*_read_note(self._note, []))
        if not wanted.roots and not given.roots:
            return
        untracked = self._untracked({*wanted.roots, *given.roots})
        roots = [root for root in wanted.roots if root in untracked]
        found = self._fingerprints(untracked)
        if given == (self.worktree, wanted.name, roots, found):
            return
        entries = store.entries(wanted.name) if roots else {}
        for root in set(wanted.roots) - untracked:
            entries = {path: each for path, each in entries.items() if not is_below(path, root)}
        earlier = _read_note(self._entries_note, {}) if given.worktree == self.worktree else {}
        sound = {
            path
            for path, fingerprint in found.items()
            if fingerprint == given.fingerprints.get(path)
            and path in entries
            and earlier.get(path) == list(entries[path])
        }
        # Should we be killed, the next user finds these roots and trusts nothing in them.
        _write_note(self._note, _Given(roots=sorted(untracked)))
        delete_now([os.path.join(self.worktree, path) for path in found if path not in sound])
        self.checkout.spare([root for root in roots if root in wanted.hidden])
        fingerprints = {}
        for path, entry in entries.items():
            target = os.path.join(self.worktree, path)
            if path not in sound or not os.path.lexists(target):
                _write(store, wanted.name, entry, target, self.worktree)
                found[path] = _fingerprint(path, os.lstat(target))
            fingerprints[path] = found[path]
        _write_note(self._entries_note, entries)
        _write_note(self._note, _Given(self.worktree, wanted.name, roots, fingerprints))

    def _untracked(self, roots: set[str]) -> set[str]:
        """Returns the roots that lie in a real folder, and hold none of the commit's files."""
        pathspecs = (f":(literal){root}" for root in roots)
        tracked = Git(self.worktree).fields("ls-files", "-z", "--", *pathspecs)
        return {
            root
            for root in roots
            if _is_real_folder(os.path.dirname(os.path.join(self.worktree, root)))
            and not any(is_below(path, root) for path in tracked)
        }

    def _fingerprints(self, roots: Iterable[str]) -> dict[str, int]:
        return {
            path: _fingerprint(path, facts)
            for root in roots
            for path, facts in walk(os.path.join(self.worktree, root), root).items()
        }


def _fingerprint(path: str, facts: os.stat_result) -> int:
    """Returns a number that changes with any write to the file."""
    if stat.S_ISDIR(facts.st_mode):
        return facts.st_mode
    # Each new hard link moves the change time.
    changed = 0 if is_linked(path, facts.st_size) else facts.st_ctime_ns
    return changed + facts.st_mtime_ns + facts.st_size + facts.st_mode


def _write(store: DependencyStore, name: str, entry: Entry, target: str, worktree: str) -> None:
    if entry.kind == EntryKind.FOLDER:
        os.mkdir(target, entry.mode)
        return
    if entry.kind == EntryKind.LINK:
        os.symlink(entry.content, target)
        return
    stored = store.content(name, entry)
    if entry.kind == EntryKind.TEMPLATE:
        with open(target, "xb") as file:
            file.write(filled_in(read_bytes(stored), worktree))
    elif is_linked(target, os.path.getsize(stored)) and _linked(stored, target):
        return
    else:
        shutil.copyfile(stored, target)
        os.utime(target, ns=(entry.modified, entry.modified))
    os.chmod(target, entry.mode)


def _linked(stored: str, target: str) -> bool:
    """Makes a hard link, or returns False on a file system without them."""
    with suppress(OSError):
        os.link(stored, target)
        return True
    return False


def _is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and os.path.realpath(path) == path


def _read_note(path: str, default: object) -> Any:
    with suppress(ValueError):
        return json.loads(read_if_present(path) or b"")
    return default


def _write_note(path: str, note: object) -> None:
    write_atomically(path, json.dumps(note).encode(), durable=False)
