"""The plan folder: the copy of the store that people, agents and other tools read."""

import math
import os
import stat
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

from dwp_git import notices
from dwp_git.errors import DwpError
from dwp_git.files import (
    digest_of_file,
    list_folder,
    read_if_present,
    remove_if_present,
    require_inside,
    resolve_inside,
    write_at,
    write_atomically,
)
from dwp_git.record.store import layout
from dwp_git.record.store.files import CHUNK, Seal, Store

# The most that we read of a file in a plan folder that another tool wrote, its journals aside.
LARGEST_READ = 64 << 20
LARGEST_HISTORY = 1 << 30
_USUAL_FILE = 1 << 20


class RawWrite(NamedTuple):
    """The first place where a guarded file holds what the writer did not put there."""

    name: str
    offset: int
    line: int


class FileStat(NamedTuple):
    size: int
    regular: bool
    changed: tuple[int, int]  # tells whether the file was touched between two looks


def read_inside(folder: str, name: str, most: float = math.inf) -> bytes | None:
    """Returns a regular file of at most `most` bytes, unless its path leads out of `folder`."""
    path = resolve_inside(folder, name)
    readable = path and os.path.isfile(path) and os.path.getsize(path) <= most
    return read_if_present(path) if path and readable else None


def digest_inside(folder: str, name: str, most: float = math.inf) -> str | None:
    """Returns the digest of the file that `read_inside` would return, without holding it."""
    path = resolve_inside(folder, name)
    return digest_of_file(path, most) if path else None


def _common_length(ours: bytes, theirs: bytes) -> int:
    pairs = enumerate(zip(ours, theirs, strict=False))
    return next((offset for offset, (a, b) in pairs if a != b), min(len(ours), len(theirs)))


def first_difference(
    copy: BinaryIO, size: int, store: Store, name: str, seal: Seal
) -> RawWrite | None:
    """Returns where the first `size` bytes of `copy` leave the sealed file, if they do."""
    if not os.path.isfile(store.file(name)):
        return RawWrite(name, 0, 1)
    with open(store.file(name), "rb") as sealed:
        length = seal.length if name == layout.JOURNAL else os.fstat(sealed.fileno()).st_size
        offset = 0
        while theirs := copy.read(min(CHUNK, size - offset)):
            ours = sealed.read(min(len(theirs), length - offset))
            if ours != theirs:
                offset += _common_length(ours, theirs)
                sealed.seek(0)
                return RawWrite(name, offset, sealed.read(offset).count(b"\n") + 1)
            offset += len(theirs)
    return None


class PlanFolder:
    def __init__(self, root: str, store: Store):
        self.store = store
        self.relative = f"{layout.PLANS}/{store.name}"
        self.path = require_inside(root, self.relative)
        # A tracked link could aim our writes at the user's own files, or into .git.
        if self.path != os.path.join(os.path.realpath(root), self.relative):
            raise DwpError(
                f"a symbolic link leads {self.relative} to {self.path}",
                hint="remove the link; the next write makes the folder again",
            )

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def file_stats(self) -> dict[str, FileStat]:
        """Returns the guarded files that are there now."""
        names, revisions = list_folder(self.path), self.file(layout.REVISIONS)
        guarded = list(filter(layout.is_guarded, names))
        if layout.REVISIONS in names:
            if os.path.islink(revisions):  # other tools would read whatever it leads to
                guarded.append(layout.REVISIONS)
            else:
                below = (f"{layout.REVISIONS}/{name}" for name in list_folder(revisions))
                guarded += filter(layout.is_guarded, below)
        stats = {}
        for name in guarded:
            try:
                status = os.lstat(self.file(name))
            except FileNotFoundError:
                continue
            changed = (status.st_ino, status.st_ctime_ns)
            stats[name] = FileStat(status.st_size, stat.S_ISREG(status.st_mode), changed)
        return stats

    def raw_writes(self, file_stats: dict[str, FileStat], seal: Seal) -> list[RawWrite]:
        """Returns the raw writes. Stat before reading `seal`, or a live write looks like one."""
        found = (self._raw_write(name, file_stat, seal) for name, file_stat in file_stats.items())
        return [each for each in found if each]

    def _raw_write(self, name: str, file_stat: FileStat, seal: Seal) -> RawWrite | None:
        if not file_stat.regular:
            return RawWrite(name, 0, 1)
        try:
            with open(self.file(name), "rb") as copy:
                return first_difference(copy, file_stat.size, self.store, name, seal)
        except FileNotFoundError:
            return None

    def journal_length(self) -> int:
        path = self.file(layout.JOURNAL)
        return os.path.getsize(path) if os.path.exists(path) else 0

    def cut_inside_a_line(self) -> int | None:
        """Returns where the journal's copy ends, if that is inside an event and can be mended."""
        length = self.journal_length() if os.access(self.file(layout.JOURNAL), os.W_OK) else 0
        return length if length and self.store.journal_bytes(length - 1, length) != b"\n" else None

    def is_current(self, seal: Seal, revision: int) -> bool:
        """Returns whether the guarded files are whole. The folder must hold no raw write."""
        file_stats = self.file_stats()
        names = [*list_folder(self.store.path), *map(layout.contract_path, range(2, revision + 1))]
        return self.journal_length() == seal.length and all(
            name in file_stats and file_stats[name].size == os.path.getsize(self.store.file(name))
            for name in names
            if layout.is_guarded(name)
            and layout.is_live_by(name, revision)
            and name != layout.JOURNAL
        )

    def update(self, seal: Seal, revision: int, added: list[str] | None = None) -> None:
        """Copies `added`, or whatever is missing. The journal goes last: it marks the job done."""
        if added is None:
            self._update_texts(revision)
            added = list(filter(self._lacks, self.store.names(revision)))
        for name in added:
            self.put(name, self.store.chunks(name))
        os.makedirs(self.path, exist_ok=True)
        length = self.journal_length()
        if length < seal.length:
            missing = self.store.journal_bytes(length, seal.length)
            write_at(self.file(layout.JOURNAL), length, missing, durable=False)

    def _lacks(self, name: str) -> bool:
        if name.startswith(f"{layout.TEXT}/"):
            return False
        if not os.path.lexists(self.file(name)):
            return True
        if not layout.is_guarded(name):
            return False
        return os.lstat(self.file(name)).st_size < os.path.getsize(self.store.file(name))

    def _update_texts(self, revision: int) -> None:
        """Writes the revision's plan text, except over files that the user has edited."""
        earlier = [self.store.texts(each) for each in range(1, revision)]
        for name, text in self.store.texts(revision).items():
            found = self.read(name)
            if found is None or any(found == texts.get(name) != text for texts in earlier):
                self.put(name, text)

    def read(self, name: str) -> bytes | None:
        return read_inside(self.path, name)

    def altered_copies(self, digests: dict[str, str]) -> list[str]:
        """Returns those of the store's files whose copy here is present, and has another digest."""
        # Resolving a path costs more than hashing a usual file, so only suspects are resolved.
        suspects = (
            name
            for name, recorded in digests.items()
            if digest_of_file(self.file(name), _USUAL_FILE) != recorded
        )
        return [
            name for name in suspects if digest_inside(self.path, name) not in (None, digests[name])
        ]

    def remove(self, name: str) -> None:
        path = self.file(name)
        if os.path.isdir(path) and not os.path.islink(path):
            os.rename(path, f"{path}.moved-{os.urandom(4).hex()}")  # the user's, whatever is in it
        else:
            remove_if_present(path)

    def put(self, name: str, data: bytes | Iterable[bytes]) -> None:
        """Writes one file, or warns and leaves it out if something of the user's is in its way."""
        way = os.path.dirname(self.file(name))
        if resolve_inside(self.path, os.path.dirname(name)) != way:
            notices.warn(f"{self.relative}/{name} is not written: there is a link on its way")
            return
        try:
            write_atomically(self.file(name), data, durable=False)
        except FileExistsError, NotADirectoryError, IsADirectoryError:
            notices.warn(f"{self.relative}/{name} is not written: something else is in its place")
