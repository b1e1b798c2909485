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

Sink = Callable[[bytes], None]

_PR_SET_CHILD_SUBREAPER = 36
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
_CHUNK_BYTES = 1 << 16
_DRAIN_SECONDS = 1.0


def _adopt_orphans() -> bool:
    """On Linux, makes a descendant whose parent dies our child instead of init's."""
    if sys.platform != "linux":
        return False
    import ctypes

    on, unused = ctypes.c_ulong(1), ctypes.c_ulong(0)
    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, on, unused, unused, unused) == 0)


class Keeper:
    """Told to stop by a signal, or by the end of the `lifeline` pipe."""

    _child: "subprocess.Popen[bytes]"

    def __init__(self, lifeline: int | None = None):
        self.exit_code: int | None = None
        self.timed_out = False
        self.stopped = False
        self.survivors: list[int] = []
        self._mark = ""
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
        command: Sequence[str],
        *,
        mark: str,
        cwd: str,
        env: Mapping[str, str],
        stdin_path: str,
        sinks: Sequence[Sink],
    ) -> int:
        """One sink takes both output streams; two take stdout and stderr. Returns the pid."""
        self._mark, self.exit_code, self.timed_out = mark, None, False
        pipes = [os.pipe() for _ in sinks]
        # Not posix_spawn: Pythons built for old C libraries cannot start a session with it.
        with open(stdin_path, "rb") as stdin:
            self._child = subprocess.Popen(
                ["sh", *command],
                executable="/bin/sh",
                cwd=cwd,
                env={**env, "PWD": cwd, self._mark: "1"},
                stdin=stdin,
                stdout=pipes[0][1],
                stderr=pipes[-1][1],
                start_new_session=True,
            )
        for (reading, writing), sink in zip(pipes, sinks, strict=True):
            os.close(writing)
            self._sinks[reading] = sink
        return self._child.pid

    def watch(self, timeout: float) -> None:
        """Returns when the program and all its descendants have ended and their output is read."""
        deadline = time.monotonic() + timeout
        try:
            while self.exit_code is None and not self.stopped and not self.timed_out:
                self._attend(min(deadline - time.monotonic(), 60))
                self.timed_out = self.exit_code is None and time.monotonic() >= deadline
        finally:
            self._end_descendants()
        # A process that is not ours may hold the pipes, so their end is not waited for.
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self._attend(0) and time.monotonic() < deadline:
            pass
        while self._sinks:
            os.close(self._sinks.popitem()[0])

    def _attend(self, seconds: float) -> bool:
        """Handles what happens within `seconds`; false if nothing did."""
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
        """Whether any child is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._child.pid and self.exit_code is None:
                    code = self._child.returncode = os.waitstatus_to_exitcode(ended[1])
                    self.exit_code = code if code >= 0 else 128 - code
        except ChildProcessError:
            return False
        return True

    def _end_descendants(self) -> None:
        if self._reap() or not self._sees_orphans:
            from dwp_git.process.descendants import Descendants

            family = Descendants(self._mark, session=self._child.pid, parent=os.getpid())
            self.survivors = family.end(pause=self._attend_for, hidden=self._reap)

    def _attend_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._attend(left)
