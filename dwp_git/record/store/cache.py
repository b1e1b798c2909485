"""Caches a plan's folded state beside its journal, so that a command need not fold it again.

An entry is keyed by the seal and by the code that folded. It is safe to delete, and `verify` never
reads it.
"""

import os
import pickle
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import Any

from dwp_git import __version__, model, record
from dwp_git.files import list_folder, read_bytes, remove_if_present, write_atomically
from dwp_git.record.store import layout
from dwp_git.record.store.files import Seal, Store

# The fold is in the model, which is pure. This layer feeds it, and derives the notes from it.
_FOLDING_CODE = (*model.__path__, *record.__path__)
_CHECK_BYTES = 32
_AT_REST = "at-rest-"


def load(store: Store, name: str, seal: Seal) -> Any:
    """Returns what this code saved for exactly this seal, or None."""
    try:
        data = memoryview(read_bytes(_path(store, name)))
    except OSError:
        return None
    check, payload = data[:_CHECK_BYTES], data[_CHECK_BYTES:]
    return pickle.loads(payload) if check == _check(seal, payload) else None


def save(store: Store, name: str, seal: Seal, value: object) -> None:
    """Saves a value if it can, since a missing entry only costs time.

    All who save under one name must hold the same lock, which is the plan's unless they say so.
    """
    payload = pickle.dumps(value)
    with suppress(OSError):
        write_atomically(_path(store, name), _check(seal, payload) + payload, durable=False)


def drop(store: Store, name: str) -> None:
    remove_if_present(_path(store, name))


def mark_at_rest(store: Store, at_rest: bool) -> None:
    """Records whether a plan is finished and has no open work. Needs the plan's lock.

    The mark is a file's name, so that looking through hundreds of plans opens no file. It is void
    once `seals` is written again.
    """
    with suppress(OSError):
        for name in list_folder(store.file(layout.CACHE)):
            if name.startswith(_AT_REST):
                drop(store, name)
        if at_rest:
            open(_rest_mark(store), "wb").close()


def is_at_rest(store: Store) -> bool:
    try:
        return os.access(_rest_mark(store), os.F_OK)
    except OSError:
        return False


def _rest_mark(store: Store) -> str:
    seals = os.stat(store.file(layout.SEALS))
    return _path(store, f"{_AT_REST}{_code_stamp()}-{seals.st_size}-{seals.st_mtime_ns}")


def _check(seal: Seal, payload: bytes | memoryview) -> bytes:
    running = sha256(_code_stamp().encode() + seal.line())
    running.update(payload)
    return running.digest()


@cache
def _code_stamp() -> str:
    """Returns a digest that changes with any source file that the fold depends on."""
    sources = [source for folder in _FOLDING_CODE for source in _sources(folder)]
    return sha256(repr([__version__, sys.hexversion, sorted(sources)]).encode()).hexdigest()[:16]


def _sources(folder: str) -> list[tuple[str, int, int]]:
    """Returns the name, size and time of each Python file under a folder."""
    found = []
    for entry in os.scandir(folder):
        if entry.name.endswith(".py"):
            found.append((entry.name, entry.stat().st_size, entry.stat().st_mtime_ns))
        elif entry.is_dir() and entry.name != "__pycache__":
            found += _sources(entry.path)
    return found


def _path(store: Store, name: str) -> str:
    return store.file(f"{layout.CACHE}/{name}")
