"""Exclusive locks between processes. The kernel frees a killed holder's lock."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import RLock

lazy from filelock import FileLock, Timeout

from dwp_git import notices
from dwp_git.errors import DwpError
from dwp_git.files import make_folder

_POLL_SECONDS = 0.002
_QUIET_SECONDS = 1.0
_PATIENCE_SECONDS = 600.0


class LockBusy(DwpError):
    pass


class _Lock:
    """A lock between both processes and threads.

    Threads queue up in memory, so that only one of them polls the file.
    """

    def __init__(self, path: str):
        self.file = FileLock(path)
        self.threads = RLock()

    def acquire(self, seconds: float, guarded: str) -> bool:
        """Says so if it waits long for another process. A wait for our own threads is no news."""
        with ExitStack() as unless_acquired:
            if not self.threads.acquire(timeout=seconds):
                return False
            unless_acquired.callback(self.threads.release)
            acquired = self._lock_file(min(seconds, _QUIET_SECONDS))
            if seconds and not acquired:
                notices.inform(f"waiting for another git dwp command, which is using {guarded}")
                acquired = self._lock_file(seconds)
            if acquired:
                unless_acquired.pop_all()
            return acquired

    def _lock_file(self, seconds: float) -> bool:
        with suppress(Timeout):
            self.file.acquire(timeout=seconds, poll_interval=_POLL_SECONDS)
            return True
        return False

    def release(self) -> None:
        try:
            self.file.release()
        finally:
            self.threads.release()


# One instance per path, also for racing threads: with two, one would wait for itself.
_locks: dict[str, _Lock] = {}


@contextmanager
def hold(path: str, guarded: str, *, wait: bool = True) -> Iterator[None]:
    """Holds the lock at `path`, whose file must never be deleted. Re-entrant within a thread."""
    make_folder(os.path.dirname(path), durable=False)  # filelock would make even a missing .git
    lock = _locks.get(path) or _locks.setdefault(path, _Lock(path))
    if not lock.acquire(_PATIENCE_SECONDS if wait else 0, guarded):
        raise LockBusy(
            f"another git dwp command is using {guarded}",
            hint="let it finish, or stop it, and run this command again",
        )
    try:
        yield
    finally:
        lock.release()
