"""`run --detach`: starting a run that outlives the terminal."""

import os
import subprocess
import sys
import time
from itertools import takewhile
from typing import NamedTuple

from dwp_git.files import make_folder, read_bytes, temporary_for
from dwp_git.flows.unattended.live_run import latest_run, live_file
from dwp_git.record.store.plan import Plan

_POLL_SECONDS = 0.02


class Detached(NamedTuple):
    pid: int
    log: str
    warnings: list[str]  # what it said before it began


class NotStarted(NamedTuple):
    """A run that was refused before it began, with all that it printed."""

    exit_code: int
    output: list[str]


def start_detached(plan: Plan, arguments: list[str]) -> Detached | NotStarted:
    """Runs `git dwp ARGUMENTS` in a session of its own, and returns once that run is live.

    So whatever would refuse a run at once still reaches the person who typed the command.
    """
    log = live_file(plan, ".log")
    make_folder(os.path.dirname(log), durable=False)
    earlier = latest_run(plan)
    # Until this run is live, the log may be that of another which is.
    with open(temporary_for(log), "wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "dwp_git", *arguments],  # -P: no code from this folder
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    while True:
        exit_code, run = process.poll(), latest_run(plan)
        if run and run != earlier and run.pid == process.pid:
            os.replace(output.name, log)
            warnings = takewhile(lambda line: line.startswith(("warning: ", "  ")), _lines(log))
            return Detached(process.pid, log, list(warnings))
        if exit_code is not None:
            said = _lines(output.name)
            os.unlink(output.name)
            return NotStarted(exit_code, said)
        time.sleep(_POLL_SECONDS)


def _lines(path: str) -> list[str]:
    return read_bytes(path).decode(errors="replace").splitlines()
