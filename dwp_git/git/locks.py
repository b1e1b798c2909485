"""Exclusive locks between processes. The kernel frees a killed holder's lock."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from threading import Timer
from typing import TYPE_CHECKING

from dwp_git import notices
from dwp_git.errors import DwpError

if TYPE_CHECKING:
    from filelock import BaseFileLock

_POLL_SECONDS = 0.002
_QUIET_SECONDS = 1.0
_PATIENCE_SECONDS = 600.0
# An importing thread keeps the interpreter to itself, so git must have been started by then.
_SPAWN_SECONDS = 0.003
_locks: dict[str, "BaseFileLock"] = {}


class LockBusy(DwpError):
    pass


def _lock_at(path: str) -> "BaseFileLock":
    """One instance per path, also for racing threads: with two, one would wait for itself."""
    from filelock import FileLock

    if path in _locks:
        return _locks[path]
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return _locks.setdefault(path, FileLock(path))


def load_ahead() -> None:
    """Imports filelock in the background. Call it before waiting for git, whose time is free."""
    if "filelock" not in sys.modules:
        Timer(_SPAWN_SECONDS, import_module, ["filelock"]).start()


def _acquired(lock: "BaseFileLock", seconds: float) -> bool:
    from filelock import Timeout

    try:
        lock.acquire(timeout=seconds, poll_interval=_POLL_SECONDS)
    except Timeout:
        return False
    return True


@contextmanager
def hold(path: str, guarded: str, *, wait: bool = True) -> Iterator[None]:
    """Holds the lock at `path`, whose file must never be deleted. Re-entrant within a thread."""
    lock = _lock_at(path)
    if not _acquired(lock, _QUIET_SECONDS if wait else 0):
        if wait:
            notices.inform(f"waiting for another git dwp command, which is using {guarded}")
        if not wait or not _acquired(lock, _PATIENCE_SECONDS):
            raise LockBusy(
                f"another git dwp command is using {guarded}",
                hint="let it finish, or stop it, and run this command again",
            )
    try:
        yield
    finally:
        lock.release()
