"""Tells whether an agent's run is still going, and waits for its end, from any process."""

import fcntl
import os
import select
import time
from collections.abc import Iterable
from contextlib import ExitStack

from dwp_git.agents import supervisor_files as run_folder
from dwp_git.files import read_if_present

_POLL_SECONDS = 0.02
_RECHECK_SECONDS = 1.0


def was_started(run_dir: str) -> bool:
    """Returns whether `start` got as far as handing the worktree to a supervisor."""
    return os.path.exists(os.path.join(run_dir, run_folder.SUPERVISOR_ERRORS))


def is_running(run_dir: str) -> bool:
    try:
        with open(os.path.join(run_dir, run_folder.SUPERVISOR), "rb") as beacon:
            fcntl.flock(beacon, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError, NotADirectoryError:
        pass
    return False


def supervisor_pid(run_dir: str) -> int:
    return int(read_if_present(os.path.join(run_dir, run_folder.SUPERVISOR)) or 0)


def wait_for_any(run_dirs: Iterable[str], timeout: float | None) -> list[str]:
    """Waits until a run has ended, and returns all that have; none once `timeout` has passed."""
    watched = list(run_dirs)
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    with ExitStack() as cleanup:
        exits = _exit_signals(watched, cleanup)
        while not (ended := [run_dir for run_dir in watched if not is_running(run_dir)]):
            left = deadline - time.monotonic()
            if left <= 0 or not watched:
                break
            if exits is None:
                time.sleep(min(left, _POLL_SECONDS))
            elif exits.poll(1000 * min(left, _RECHECK_SECONDS)):
                exits = None  # it stays ready, so asking again would spin
    return ended


def _exit_signals(run_dirs: list[str], cleanup: ExitStack) -> select.poll | None:
    """Returns a poll that is ready once a supervisor exits, where the system offers one."""
    pidfd_open = getattr(os, "pidfd_open", None)
    if pidfd_open is None:
        return None
    exits = select.poll()
    for run_dir in run_dirs:
        try:
            descriptor = pidfd_open(supervisor_pid(run_dir))
        except OSError:
            return None
        cleanup.callback(os.close, descriptor)
        exits.register(descriptor, select.POLLIN)
    return exits
