"""Telling other commands that a run is live, and finding and stopping one."""

import fcntl
import json
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

lazy import psutil

from dwp_git.errors import DwpError
from dwp_git.files import make_folder, read_if_present, temporary_for
from dwp_git.record.store.plan import Plan

_POLL_SECONDS = 0.05
_STOP_SECONDS = 120.0


class LiveRun(NamedTuple):
    pid: int
    started: float  # seconds since the epoch, as the system gives it for the process
    tasks: list[str] | None  # None if it takes every task

    def takes(self, task: str) -> bool:
        return self.tasks is None or task in self.tasks


def live_file(plan: Plan, suffix: str) -> str:
    """Returns the path of a file about the plan's latest run in this clone."""
    return os.path.join(plan.repo.private_dir, "live", plan.name + suffix)


@contextmanager
def announced(plan: Plan, tasks: list[str] | None) -> Iterator[None]:
    """Marks this process as the plan's live run. The caller holds the plan's run lock.

    The mark is a lock on a file, which the kernel drops if the run is killed. It is not the run
    lock itself, since a look at that would make a starting run think that another has it.
    """
    path = live_file(plan, ".json")
    make_folder(os.path.dirname(path), durable=False)
    with open(temporary_for(path), "w") as mark:
        json.dump(LiveRun(os.getpid(), psutil.Process().create_time(), tasks)._asdict(), mark)
        mark.flush()
        fcntl.flock(mark, fcntl.LOCK_EX)
        os.replace(mark.name, path)
        yield


def latest_run(plan: Plan) -> LiveRun | None:
    """Returns the run that was last live, whether or not it still is."""
    mark = read_if_present(live_file(plan, ".json"))
    with suppress(ValueError):  # a power cut may have left the file empty
        return LiveRun(**json.loads(mark or ""))
    return None


def live_run(plan: Plan) -> LiveRun | None:
    """Returns the plan's run that is going on in this clone, if there is one."""
    with suppress(FileNotFoundError), open(live_file(plan, ".json")) as mark:
        try:
            fcntl.flock(mark, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return LiveRun(**json.load(mark))
    return None


def is_being_run(plan: Plan, task: str) -> bool:
    run = live_run(plan)
    return run is not None and run.takes(task)


def stop_run(plan: Plan) -> LiveRun | None:
    """Interrupts the live run as Ctrl-C would, and returns it once it has ended."""
    run = live_run(plan)
    if run is None:
        return None
    with suppress(psutil.Error):
        process = psutil.Process(run.pid)
        # In another container, the same number is another process.
        if abs(process.create_time() - run.started) < 2:
            process.send_signal(signal.SIGINT)
            process.resume()  # in case Ctrl-Z has suspended it
            _await_end(plan, run)
    if live_run(plan) == run:
        raise DwpError(
            f"the run of {plan.name}, process {run.pid}, has not ended",
            hint="run this again as the user, and in the container, that started it",
        )
    return run


def _await_end(plan: Plan, run: LiveRun) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    while live_run(plan) == run and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
