"""Finding and ending all that a program started, and nothing else."""

import os
import signal
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from math import inf

import psutil

from dwp_git.files import remove_if_present
from dwp_git.process.environment import mark_file

GRACE_SECONDS = 2.0
PATIENCE_SECONDS = 10.0
_PAUSE_SECONDS = 0.01
# psutil dates a process from the boot time, which it knows to the second.
_CLOCK_SLACK_SECONDS = 2.0


class Descendants:
    """Processes that carry `mark`, are in `session`, or descend from those or from `parent`.

    A process carries the mark as a variable, or by holding the mark's file open.

    Process ids are used again. So a `session` that was recorded at `started`, and not watched
    since, counts only if its leader dates from then or one of its members carries the mark.
    """

    def __init__(
        self, mark: str, *, session: int = 0, started: float | None = None, parent: int = 0
    ):
        self._mark = mark
        self._session = session
        self._started = started
        self._parent = parent
        # Kept between searches: once its parent has died, nothing else may tie a process to us.
        self._known: set[psutil.Process] = set()

    def end(
        self,
        pause: Callable[[float], object] = time.sleep,
        hidden: Callable[[], bool] = lambda: False,
    ) -> list[int]:
        """Sends SIGTERM, later SIGKILL, and returns the ids of those that could not be ended.

        `hidden` says whether some are left that a search missed, by forking while it ran.
        """
        began, asked = time.monotonic(), set[psutil.Process]()
        while (living := self.find()) or hidden():
            waited = time.monotonic() - began
            if waited > PATIENCE_SECONDS:
                break
            if waited > GRACE_SECONDS:
                _send(living, signal.SIGKILL)
                self._kill_group()
            else:
                _send(living - asked, signal.SIGTERM, signal.SIGCONT)
            asked |= living
            pause(_PAUSE_SECONDS + waited / 50)
        remove_if_present(mark_file(self._mark))
        return sorted(process.pid for process in living)

    def _kill_group(self) -> None:
        """Kills the process group in one step, which no process escapes by forking."""
        if self._session and self._started is None:
            with suppress(OSError):
                os.killpg(self._session, signal.SIGKILL)

    def find(self) -> set[psutil.Process]:
        # A process descends from its parent, and from the leader of its session.
        below: dict[int, set[psutil.Process]] = defaultdict(set)
        found, members, file_made = set(), set(), _time_made(mark_file(self._mark))
        for pid in set(psutil.pids()) - {0, 1, os.getpid()}:
            with suppress(psutil.Error, OSError):
                process, session = psutil.Process(pid), os.getsid(pid)
                if _has_ended(process):
                    continue
                below[process.ppid()].add(process)
                below[session].add(process)
                if session == self._session != 0:
                    members.add(process)
                if process in self._known or self._is_marked(process, file_made):
                    found.add(process)
        if self._started is None or members & found or any(map(self._is_the_leader, members)):
            found |= members
        if self._parent:
            found |= below[self._parent]
        waiting = list(found)
        while waiting:
            more = below[waiting.pop().pid] - found
            found |= more
            waiting += more
        self._known = found
        return found

    def _is_marked(self, process: psutil.Process, file_made: float) -> bool:
        with suppress(psutil.AccessDenied):
            if self._mark in process.environ():
                return True
        # Listing open files is slow, so it is left out for what is older than the file.
        return process.create_time() + _CLOCK_SLACK_SECONDS > file_made and any(
            os.path.basename(file.path) == self._mark for file in process.open_files()
        )

    def _is_the_leader(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            age_gap = abs(process.create_time() - (self._started or 0))
            return process.pid == self._session and age_gap < _CLOCK_SLACK_SECONDS
        return False


def _time_made(path: str) -> float:
    return os.path.getmtime(path) if os.path.exists(path) else inf


def _has_ended(process: psutil.Process) -> bool:
    # A process whose first thread has ended shows as a zombie while its others run.
    return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1


def _send(processes: set[psutil.Process], *signals: signal.Signals) -> None:
    for process in sorted(processes, key=lambda each: each.pid):
        with suppress(psutil.Error):
            for number in signals:
                process.send_signal(number)


def signal_if_named(pid: int, word: str, *signals: signal.Signals) -> None:
    """Signals `pid` only if `word` is on its command line: the id may be someone else's by now."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if word in process.cmdline():
            _send({process}, *signals)
