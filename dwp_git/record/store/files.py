"""The sealed store of one plan: the truth, read here and written only by the guarded writer."""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from hashlib import sha256
from io import BytesIO
from mmap import ACCESS_READ, mmap
from typing import IO, TYPE_CHECKING, NamedTuple

from dwp_git.errors import DwpError, RecordInvalid
from dwp_git.files import list_folder, read_if_present, shortened, write_at, write_atomically
from dwp_git.git.locks import hold
from dwp_git.git.repository import Repository
from dwp_git.model.canonical import digest, parse_json
from dwp_git.model.plan.contract import Contract, extras_name
from dwp_git.record.store import layout

if TYPE_CHECKING:
    from hashlib import _Hash

# Format 2 has the same files as format 1. It may hold marked events, which 0.1.0 would misread.
NEWEST_FORMAT = 2
CHUNK = 1 << 18
_WINDOW = 1 << 24
_LONGEST_SEAL = 100


class Seal(NamedTuple):
    """The journal's length and SHA-256 after a write. Its line in `seals` is the commit point."""

    length: int
    sha256: str

    @classmethod
    def parse(cls, line: bytes) -> Seal | None:
        length, _, hexadecimal = line.partition(b" ")
        whole = len(line) < _LONGEST_SEAL and len(hexadecimal) == 64
        if whole and length.isdigit() and hexadecimal.isalnum():
            return cls(int(length), hexadecimal.decode())
        return None

    def line(self) -> bytes:
        return f"{self.length} {self.sha256}\n".encode()


class Line(NamedTuple):
    file: str
    number: int
    data: bytes


def format_line(version: int = NEWEST_FORMAT) -> bytes:
    return b"%d\n" % version


def stores_folder(repo: Repository) -> str:
    return f"{repo.private_dir}/plans"


def plan_names(repo: Repository) -> list[str]:
    """Returns the sealed plans, oldest first."""
    names = filter(layout.PLAN_NAME.fullmatch, list_folder(stores_folder(repo)))
    return sorted(names, key=layout.plan_order)


def store_of(repo: Repository, name: str) -> Store:
    return Store(f"{stores_folder(repo)}/{name}")


def plan_lock(repo: Repository, name: str) -> AbstractContextManager[None]:
    return hold(os.path.join(repo.private_dir, "locks", name), name)


class Store:
    def __init__(self, path: str):
        self.path = path
        self.name = os.path.basename(path)
        self.journal = self.file(layout.JOURNAL)

    def file(self, name: str) -> str:
        return f"{self.path}/{name}"

    def read(self, name: str) -> bytes | None:
        return read_if_present(self.file(name))

    def chunks(self, name: str) -> Iterator[bytes]:
        """Yields a file that may be as large as a check's log, or nothing if it is missing."""
        with suppress(FileNotFoundError), open(self.file(name), "rb") as file:
            yield from iter(partial(file.read, CHUNK), b"")

    def damaged(self, problem: str) -> RecordInvalid:
        return RecordInvalid(
            f"the sealed store of {self.name} is damaged",
            details=[problem, f"in {self.path}"],
            hint=f"git dwp repair --plan {self.name}",
        )

    def require_known_format(self) -> int:
        """Returns the store's format, or refuses one that this version cannot read."""
        found = (self.read(layout.FORMAT) or b"").strip()
        if not found.isdigit():
            raise self.damaged("its format version is missing or unreadable")
        if not 1 <= int(found) <= NEWEST_FORMAT:
            raise DwpError(
                f"{self.name} is stored in format {int(found)}, which this git dwp cannot read",
                hint="install the newer git dwp that wrote it",
            )
        return int(found)

    def raise_format(self, version: int) -> None:
        """Makes the format at least `version`. Call it before sealing events that need that."""
        if self.require_known_format() < version:
            write_atomically(self.file(layout.FORMAT), format_line(version))

    def _seals_tail(self) -> tuple[int, bytes]:
        """Returns where the last whole line of `seals` ends, and that line.

        A torn line is no seal.
        """
        try:
            with open(self.file(layout.SEALS), "rb", buffering=0) as file:
                start = file.seek(max(0, file.seek(0, os.SEEK_END) - 2 * _LONGEST_SEAL))
                whole = file.read(2 * _LONGEST_SEAL).rpartition(b"\n")[0]
        except FileNotFoundError:
            return 0, b""
        return start + len(whole) + 1, whole.rpartition(b"\n")[2]

    def last_seal(self) -> Seal:
        seal = Seal.parse(self._seals_tail()[1])
        if seal is None:
            raise self.damaged("its last seal is missing or unreadable")
        return seal

    def first_seal(self) -> Seal:
        with open(self.file(layout.SEALS), "rb") as file:
            seal = Seal.parse(file.readline(_LONGEST_SEAL).removesuffix(b"\n"))
        if seal is None:
            raise self.damaged("its first seal is unreadable")
        return seal

    def seals(self) -> list[Seal | None]:
        """Returns each whole line of `seals` as a seal, or as None if it is malformed."""
        return [Seal.parse(line) for line in (self.read(layout.SEALS) or b"").split(b"\n")[:-1]]

    def append_seal(self, seal: Seal) -> None:
        write_at(self.file(layout.SEALS), self._seals_tail()[0], seal.line())

    def hash_of(self, length: int) -> _Hash:
        """Returns the running hash of the journal's first `length` bytes, or of all it has."""
        running = sha256()
        with suppress(FileNotFoundError), open(self.journal, "rb", buffering=0) as file:
            length = min(length, os.fstat(file.fileno()).st_size)
            # Few and long steps, during which another thread has the interpreter.
            for start in range(0, length, _WINDOW):
                size = min(_WINDOW, length - start)
                with mmap(file.fileno(), size, offset=start, access=ACCESS_READ) as window:
                    running.update(window)
        return running

    def extends(self, seal: Seal) -> bool:
        """Returns whether the journal begins with the bytes that `seal` was made for."""
        return self.hash_of(seal.length).hexdigest() == seal.sha256

    def journal_bytes(self, start: int, end: int | None = None) -> bytes:
        with open(self.journal, "rb") as file:
            file.seek(start)
            return file.read(-1 if end is None else end - start)

    def archives(self) -> list[str]:
        return layout.archives_among(list_folder(self.path))

    def _journals(self, seal: Seal) -> list[tuple[str, int]]:
        archived = [(name, os.path.getsize(self.file(name))) for name in self.archives()]
        return [*archived, (layout.JOURNAL, seal.length)]

    def lines(self, seal: Seal, *, archived: bool = True) -> Iterator[Line]:
        """Yields the whole history up to `seal`, archives first."""
        for name, remaining in self._journals(seal)[0 if archived else -1 :]:
            with open(self.file(name), "rb") as file:
                for number, data in enumerate(file, 1):
                    yield Line(name, number, data)
                    if (remaining := remaining - len(data)) <= 0:
                        break  # before reading on: what follows the seal may be one huge line

    def lines_backwards(self, seal: Seal) -> Iterator[bytes]:
        for name, end in reversed(self._journals(seal)):
            if not end:
                continue
            with (
                open(self.file(name), "rb") as file,
                mmap(file.fileno(), end, access=ACCESS_READ) as data,
            ):
                while end:
                    start = data.rfind(b"\n", 0, end - 1) + 1
                    yield data[start:end]
                    end = start

    def contract(self, revision: int) -> Contract:
        """Reads a revision of the contract.

        It is not validated again, since the caller compares its id with the one that the journal
        cites.
        """
        name = layout.contract_path(revision)
        try:
            contract = Contract(json.loads(self.read(name) or b""))
            pinned, _ = contract.extras_digest, contract.id
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            raise self.damaged(f"{name} is missing or is not a contract") from None
        if pinned is None:
            return contract
        extras = self.read(extras_name(revision))
        if extras is None or digest(extras) != pinned:
            raise self.damaged(f"{extras_name(revision)} is not the file that the contract pins")
        return Contract(contract.document, parse_json(extras))

    def texts(self, revision: int) -> dict[str, bytes]:
        """Returns the plan's `*.md` files as they were sealed with that revision."""
        folder = layout.text_folder(revision)
        names = (name for name in list_folder(self.file(folder)) if name.endswith(".md"))
        return {name: self.read(f"{folder}/{name}") or b"" for name in names}

    def names(self, revision: int) -> list[str]:
        """Returns every file of the record, except the journal, its seals and the format."""
        private = {layout.JOURNAL, *layout.STORE_ONLY} - {layout.TEXT}
        found = []
        for folder, subfolders, files in os.walk(self.path):
            prefix = folder[len(self.path) + 1 :]
            if not prefix:
                subfolders[:] = set(subfolders) - private
                files = list(set(files) - private)
            whole = (name for name in files if not (name[0] == "." and name.endswith(".tmp")))
            found += [os.path.join(prefix, name) for name in whole]
        return sorted(name for name in found if layout.is_live_by(name, revision))

    def quarantine(self, name: str, data: bytes) -> str:
        """Keeps foreign bytes, once however often it is asked; returns their name in the store."""
        return self.quarantine_rest(name, BytesIO(data))

    def quarantine_rest(self, name: str, file: IO[bytes]) -> str:
        """Quarantines the rest of an open file of any size, and returns its name in the store."""
        start, running = file.tell(), sha256()
        for chunk in iter(partial(file.read, CHUNK), b""):
            running.update(chunk)
        file.seek(start)
        kept = f"{layout.QUARANTINE}/{running.hexdigest()[:12]}-{shortened(os.path.basename(name))}"
        write_atomically(self.file(kept), iter(partial(file.read, CHUNK), b""))
        return kept
