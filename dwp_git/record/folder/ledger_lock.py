"""The lock that the standard's own tools take on a plan folder while they write to it.

It is the folder `.ledger.lock`, with an `owner.json` inside. By their rule it is stale, and anybody
may take it over, once that file is unreadable, 15 minutes old, or names a process that has ended.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
lazy import shutil

from dwp_git import notices
from dwp_git.files import write_atomically
from dwp_git.git.locks import LockBusy
from dwp_git.model.canonical import parse_json, pretty
from dwp_git.model.journal.events import TOOL
from dwp_git.record.clock import now
from dwp_git.record.folder.plan_folder import read_inside

PATIENCE_SECONDS = 30.0
_LOCK = ".ledger.lock"
_OWNER = "owner.json"
_LIFE_SECONDS = 900
_POLL_SECONDS = 0.05


def _holder(lock: str) -> str | None:
    """Returns a description of the other process that holds the lock, or None if none does."""
    try:
        owner = parse_json(read_inside(lock, _OWNER) or b"")
        pid = int(owner["pid"])
        if time.time() - owner["epoch_ts"] > _LIFE_SECONDS or pid <= 0 or pid == os.getpid():
            return None
        with suppress(PermissionError):  # it is alive, and another user's
            os.kill(pid, 0)
    except ValueError, LookupError, TypeError, OverflowError, OSError:
        return None
    return f"{owner.get('identity')} (pid {pid} on {owner.get('host')}, since {owner.get('ts')})"


def wait_for_ledger(folder: str) -> None:
    """Returns once no other tool holds the folder's lock, or raises LockBusy with its holder."""
    lock, deadline = os.path.join(folder, _LOCK), time.monotonic() + PATIENCE_SECONDS
    if holder := os.path.isdir(lock) and _holder(lock):
        notices.inform(f"waiting for {holder}, which holds {lock}")
    while holder:
        if time.monotonic() > deadline:
            raise LockBusy(
                f"{holder} holds {lock}",
                hint="let that tool finish, or stop it, and run this command again",
            )
        time.sleep(_POLL_SECONDS)
        holder = _holder(lock)


@contextmanager
def holding_ledger(folder: str) -> Iterator[None]:
    """Waits for the folder's lock and holds it, so that other tools keep out meanwhile."""
    wait_for_ledger(folder)
    lock = os.path.join(folder, _LOCK)
    owner = {
        "identity": TOOL["identity"],
        "pid": os.getpid(),
        "host": os.uname().nodename,
        "ts": now(),
        "epoch_ts": time.time(),
    }
    shutil.rmtree(lock, ignore_errors=True)
    # Where the folder is missing or read-only, no other tool writes either.
    with suppress(OSError):
        os.mkdir(lock)
        write_atomically(os.path.join(lock, _OWNER), pretty(owner), durable=False)
    try:
        yield
    finally:
        shutil.rmtree(lock, ignore_errors=True)
