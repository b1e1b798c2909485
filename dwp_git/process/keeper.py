"""Running a program so that nothing it starts outlives it.

This takes over the calling process's signals and children, so it gets a process of its
own: an agent's supervisor, or the runner of gates.
"""

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from math import inf
lazy import ctypes

from dwp_git.process.environment import mark_file, shell_command
lazy from dwp_git.process.descendants import Descendants

Sink = Callable[[bytes], None]

_PR_SET_CHILD_SUBREAPER = 36
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
_CHUNK_BYTES = 1 << 16
_DRAIN_SECONDS = 1.0
_INTERRUPT_SECONDS = 2.0
_SEARCH_SECONDS = 1.0


def _adopt_orphans() -> bool:
    """On Linux, makes a descendant whose parent dies our child instead of init's."""
    if sys.platform != "linux":
        return False
    on, unused = ctypes.c_ulong(1), ctypes.c_ulong(0)
    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, on, unused, unused, unused) == 0)


class Keeper:
    """Runs one program at a time. A signal, or the end of the `lifeline` pipe, stops it."""

    _child: subprocess.Popen[bytes]

    def __init__(self, lifeline: int | None = None):
        self.exit_code: int | None = None
        self.timed_out = False
        self.overstayed = False  # it was ended after `expect_exit`
        self.stopped = False
        self.survivors: list[int] = []
        self._mark = ""
        self._exit_by = inf
        self._family: Descendants | None = None
        self._sinks: dict[int, Sink] = {}
        self._lifelines = [] if lifeline is None else [lifeline]
        self._sees_orphans = _adopt_orphans()
        self._signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda *_: setattr(self, "stopped", True))
        signal.pthread_sigmask(signal.SIG_SETMASK, ())

    def start(
        self,
        script: str,
        arguments: Sequence[str] = (),
        *,
        mark: str,
        cwd: str,
        env: Mapping[str, str],
        stdin_path: str,
        sinks: Sequence[Sink],
    ) -> int:
        """Starts a script of sh, and returns its pid.

        One sink takes both output streams; two take stdout and stderr.
        """
        self._mark, self._exit_by, self._family = mark, inf, None
        self.exit_code, self.timed_out, self.overstayed = None, False, False
        pipes = [os.pipe() for _ in sinks]
        with ExitStack() as files:
            marked = (
                [] if self._sees_orphans else [files.enter_context(open(mark_file(mark), "xb"))]
            )
            # Not posix_spawn: Pythons built for old C libraries cannot start a session with it.
            self._child = subprocess.Popen(
                [*shell_command(script, env), "sh", *arguments],
                executable="/bin/sh",
                cwd=cwd,
                env={**env, "PWD": cwd, mark: "1"},
                stdin=files.enter_context(open(stdin_path, "rb")),
                stdout=pipes[0][1],
                stderr=pipes[-1][1],
                pass_fds=[file.fileno() for file in marked],
                start_new_session=True,
            )
        for (reading, writing), sink in zip(pipes, sinks, strict=True):
            os.close(writing)
            self._sinks[reading] = sink
        return self._child.pid

    def expect_exit(self, seconds: float | None) -> None:
        """Gives the program that long to exit, from the first such call. None takes it back."""
        self._exit_by = inf if seconds is None else min(self._exit_by, time.monotonic() + seconds)

    def watch(self, timeout: float, *, interrupt: bool = False) -> None:
        """Returns when the program and all its descendants have ended and their output is read.

        With `interrupt`, a program that must be ended first gets SIGINT and a moment to answer.
        """
        try:
            self._await_exit(time.monotonic() + timeout)
            if interrupt and self.exit_code is None:
                self._interrupt()
        finally:
            self._end_descendants()
        # A process that is not ours may hold the pipes, so their end is not waited for.
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self._attend(0) and time.monotonic() < deadline:
            pass
        while self._sinks:
            os.close(self._sinks.popitem()[0])

    def _await_exit(self, deadline: float) -> None:
        next_search = time.monotonic() + _SEARCH_SECONDS
        while self.exit_code is None and not self.stopped:
            now = time.monotonic()
            if now >= min(deadline, self._exit_by):
                self.overstayed = self._exit_by < inf
                self.timed_out = not self.overstayed
                return
            if now >= next_search:
                next_search = now + _SEARCH_SECONDS
                if not self._sees_orphans:  # Note them while their parents still lead to them.
                    self._descendants().find()
            self._attend(min(deadline, self._exit_by, next_search) - now)

    def _interrupt(self) -> None:
        with suppress(OSError):
            os.killpg(self._child.pid, signal.SIGINT)
        deadline = time.monotonic() + _INTERRUPT_SECONDS
        while self.exit_code is None and (left := deadline - time.monotonic()) > 0:
            self._attend(left)

    def _attend(self, seconds: float) -> bool:
        """Handles what happens within `seconds`, and returns whether anything did."""
        watched = [self._signals, *self._lifelines, *self._sinks]
        ready = select.select(watched, [], [], max(seconds, 0))[0]
        for descriptor in ready:
            chunk = os.read(descriptor, _CHUNK_BYTES)
            if descriptor == self._signals:
                self._reap()
            elif descriptor in self._lifelines:
                self.stopped, self._lifelines = True, []
            elif chunk:
                self._sinks[descriptor](chunk)
            else:
                del self._sinks[descriptor]
                os.close(descriptor)
        return bool(ready)

    def _reap(self) -> bool:
        """Collects the children that have ended, and returns whether any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._child.pid and self.exit_code is None:
                    code = self._child.returncode = os.waitstatus_to_exitcode(ended[1])
                    self.exit_code = code if code >= 0 else 128 - code
        except ChildProcessError:
            return False
        return True

    def _descendants(self) -> Descendants:
        if self._family is None:
            self._family = Descendants(self._mark, session=self._child.pid, parent=os.getpid())
        return self._family

    def _end_descendants(self) -> None:
        if self._reap() or not self._sees_orphans:
            self.survivors = self._descendants().end(pause=self._attend_for, hidden=self._reap)

    def _attend_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._attend(left)
