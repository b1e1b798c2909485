"""Results of the fold, kept beside the journal so that cost does not grow with it.

Keyed by the seal and by the code that folded, safe to delete, and never read by `verify`.
"""

import marshal
import os
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from typing import Any

from dwp_git import __version__, model
from dwp_git.files import list_folder, read_bytes, remove_if_present, write_atomically
from dwp_git.record.store import layout
from dwp_git.record.store.files import Seal, Store

_CHECK_BYTES = 32
_AT_REST = "at-rest-"


@cache
def _code_stamp() -> bytes:
    sources = (os.path.join(model.__path__[0], name) for name in ("fold.py", "state.py"))
    return repr([__version__, sys.hexversion, *map(os.path.getmtime, sources)]).encode()


def _check(seal: Seal, payload: bytes | memoryview) -> bytes:
    running = sha256(_code_stamp() + seal.line())
    running.update(payload)
    return running.digest()


def load(store: Store, name: str, seal: Seal) -> Any:
    """What was saved for exactly this seal, or None."""
    try:
        data = memoryview(read_bytes(_path(store, name)))
    except OSError:
        return None
    check, payload = data[:_CHECK_BYTES], data[_CHECK_BYTES:]
    return marshal.loads(payload) if check == _check(seal, payload) else None


def save(store: Store, name: str, seal: Seal, value: Any) -> None:
    """The caller holds the plan's lock. A cache that cannot be written is only slower."""
    payload = marshal.dumps(value)
    with suppress(OSError):
        write_atomically(_path(store, name), _check(seal, payload) + payload, durable=False)


def mark_at_rest(store: Store, at_rest: bool) -> None:
    """For a plan that is done with, which among hundreds must cost less than opening a file.

    The caller holds the plan's lock. The mark is void once `seals` is written again.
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
    return _path(store, f"{_AT_REST}{__version__}-{seals.st_size}-{seals.st_mtime_ns}")


def drop(store: Store, name: str) -> None:
    remove_if_present(_path(store, name))


def _path(store: Store, name: str) -> str:
    return store.file(f"{layout.CACHE}/{name}")
