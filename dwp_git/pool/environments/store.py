"""The pool's own copies of dependencies, from which every worktree gets its.

A set lists files by path. Their contents are stored once, by digest, so a set that differs from
another by one package costs the disk only that package.
"""

import json
import os
import stat
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from enum import IntEnum
from hashlib import file_digest
from io import BufferedIOBase, BytesIO
from typing import NamedTuple
lazy import shutil

lazy from filelock import FileLock

from dwp_git.errors import DwpError
from dwp_git.files import list_folder, read_bytes, remove_if_present, write_atomically
from dwp_git.git.objects.trees import Difference, ancestors, is_absent
from dwp_git.pool.environments.relocation import Relocation

STORE_NAME = "dwp-dependencies"
WHOLE_TREE = ""
_MOST_SETS = 8
# Sets that were made from sources are counted apart, since each candidate of a run may have one.
_MOST_BUILDS = 24
_SMALLEST_LINKED = 4 << 20
# Stored files have this time, in nanoseconds, so a later write to one shows.
_SEALED = 1_000_000_000 * 10**9


class StoreDamaged(DwpError):
    """A stored file is gone or has been written to, so its set must be made again."""


class EntryKind(IntEnum):
    FOLDER = 0
    FILE = 1
    TEMPLATE = 2  # a file that names its worktree
    LINK = 3


class Entry(NamedTuple):
    kind: EntryKind
    content: str  # the name of the stored file, or a link's target
    mode: int
    modified: int  # in nanoseconds; bytecode and build caches depend on it


class DependencySet(NamedTuple):
    name: str
    roots: list[str]  # its outermost files and folders
    hidden: list[str]  # the roots that are never part of anybody's work
    # Whether the command that made it does more than a copy can, and so runs in every worktree.
    is_incomplete: bool = False
    # What it was made from, besides the manifests: files, `folder/` for a listing, or WHOLE_TREE.
    inputs: Sequence[str] = ()

    def is_outdated_by(self, changes: Iterable[Difference], folders: Container[str]) -> bool:
        """`folders` are those that both trees have. A listing of one shows only its own names."""
        inputs = set(self.inputs)
        for path, old, new in changes:
            above = [".", *(folder for folder in ancestors(path) if folder in folders)][-1]
            listing = [f"{above}/"] if is_absent(old) or is_absent(new) else []
            if not inputs.isdisjoint([WHOLE_TREE, path, *listing]):
                return True
        return False


def walk(path: str, place: str, skipped: Container[str] = ()) -> dict[str, os.stat_result]:
    """Describes `path` and all below it, each folder before its contents, as if it lay at `place`.

    Links are not followed. What vanishes meanwhile, or cannot be listed, is left out.
    """
    found: dict[str, os.stat_result] = {}
    waiting = []
    with suppress(FileNotFoundError, NotADirectoryError):
        found[place] = os.lstat(path)
        waiting += [(path, place)] if stat.S_ISDIR(found[place].st_mode) else []
    while waiting:
        folder, above = waiting.pop()
        with suppress(FileNotFoundError, PermissionError), os.scandir(folder) as entries:
            for entry in entries:
                if (name := f"{above}/{entry.name}") not in skipped:
                    found[name] = entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append((entry.path, name))
    return found


def is_linked(path: str, size: int) -> bool:
    """Returns whether worktrees share this file through hard links: only large native libraries do.

    They are most of the bytes of the largest environments, and tools replace them whole.
    """
    return size >= _SMALLEST_LINKED and (path.endswith((".so", ".dylib")) or ".so." in path)


class DependencyStore:
    def __init__(self, pool_folder: str):
        self.folder = os.path.join(pool_folder, STORE_NAME)

    def names(self) -> list[str]:
        return list_folder(self._file("sets"))

    def load(self, name: str) -> DependencySet | None:
        """Returns the set, and notes that it is in use."""
        with suppress(FileNotFoundError):
            os.utime(self._file("sets", name))
        return self.describe(name)

    def describe(self, name: str) -> DependencySet | None:
        with suppress(FileNotFoundError, ValueError), open(self._file("sets", name), "rb") as file:
            return DependencySet(*json.loads(file.readline()))
        return None

    def entries(self, name: str) -> dict[str, Entry]:
        try:
            listed = json.loads(read_bytes(self._file("sets", name)).partition(b"\n")[2])
        except FileNotFoundError, ValueError:
            raise self._damaged(name) from None
        return {path: Entry(*entry) for path, entry in listed.items()}

    def content(self, name: str, entry: Entry) -> str:
        """Returns the path of the stored file for an entry of the set `name`."""
        path = self._file("files", entry.content)
        if not _is_intact(path):
            raise self._damaged(name)
        return path

    def add(
        self,
        described: DependencySet,
        files: Iterable[tuple[str, str]],
        relocation: Relocation,
        is_relocated: Callable[[str], bool],
    ) -> DependencySet:
        """Stores a set. `files` yields each one's path in a worktree, and where it is now."""
        with self.lock("store"):
            os.makedirs(self._file("files"), exist_ok=True)
            entries = {}
            for place, source in files:
                with suppress(FileNotFoundError, PermissionError):
                    if entry := self._entry(source, place, relocation, is_relocated(place)):
                        entries[place] = entry
            text = f"{json.dumps(described)}\n{json.dumps(entries)}"
            write_atomically(self._file("sets", described.name), text.encode(), durable=False)
            self._prune()
        return described

    def lock(self, name: str) -> AbstractContextManager[object]:
        """Lets one thread or process make a set. Others wait as long as its time-outs allow."""
        return FileLock(self._file("locks", name))

    def _entry(self, source: str, place: str, relocation: Relocation, moves: bool) -> Entry | None:
        facts = os.lstat(source)
        mode = stat.S_IMODE(facts.st_mode)
        if stat.S_ISDIR(facts.st_mode):
            return Entry(EntryKind.FOLDER, "", mode | stat.S_IRWXU, 0)
        if stat.S_ISLNK(facts.st_mode):
            return Entry(EntryKind.LINK, relocation.link_target(source, place), 0, 0)
        if not stat.S_ISREG(facts.st_mode):
            return None
        template = relocation.template(source, may_name_checkout=moves)
        with BytesIO(template) if template else open(source, "rb") as content:
            name = self._keep(content, mode)
        return Entry(
            EntryKind.TEMPLATE if template else EntryKind.FILE, name, mode, facts.st_mtime_ns
        )

    def _keep(self, content: BufferedIOBase, mode: int) -> str:
        """Stores the content unless it is there already, and returns its name."""
        name = (
            f"{file_digest(content, 'sha256').hexdigest()}-{mode:o}-{content.seek(0, os.SEEK_END)}"
        )
        if not _is_intact(path := self._file("files", name)):
            remove_if_present(path)
            content.seek(0)
            with open(path, "xb") as file:
                shutil.copyfileobj(content, file)
            os.chmod(path, mode)
            os.utime(path, ns=(_SEALED, _SEALED))
        return name

    def _prune(self) -> None:
        """Keeps the sets that were used last, and their files."""
        sets = sorted(self.names(), key=lambda name: -os.path.getmtime(self._file("sets", name)))
        builds = [name for name in sets if (found := self.describe(name)) and found.inputs]
        others = [name for name in sets if name not in builds]
        if not (surplus := {*builds[_MOST_BUILDS:], *others[_MOST_SETS:]}):
            return
        for name in surplus:
            remove_if_present(self._file("sets", name))
        used: set[str] = set()
        for name in set(sets) - surplus:
            with suppress(StoreDamaged):
                used.update(entry.content for entry in self.entries(name).values())
        for name in set(list_folder(self._file("files"))) - used:
            remove_if_present(self._file("files", name))

    def _damaged(self, name: str) -> StoreDamaged:
        """Forgets the set, so that it is made again."""
        remove_if_present(self._file("sets", name))
        message = f"the dependencies in {self.folder} were changed while they were being copied"
        return StoreDamaged(message, hint="run the command again")

    def _file(self, *names: str) -> str:
        return os.path.join(self.folder, *names)


def _is_intact(stored: str) -> bool:
    """Returns False if the file is gone, was written to, or was cut short by a crash."""
    with suppress(FileNotFoundError):
        facts = os.lstat(stored)
        return facts.st_mtime_ns == _SEALED and stored.endswith(f"-{facts.st_size}")
    return False
