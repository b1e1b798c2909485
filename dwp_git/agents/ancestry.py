"""Telling whether this process descends from an agent, whatever its variables say."""

import os
from collections.abc import Iterable
from contextlib import suppress

lazy import psutil

from dwp_git.agents.liveness import is_running
from dwp_git.agents.supervisor_files import PROCESSES, SUPERVISOR, read_note
from dwp_git.files import read_if_present


def descends_from_an_agent(run_dirs: Iterable[str]) -> bool:
    """Returns whether one of these runs is still going, and this process is part of it."""
    running = list(filter(is_running, run_dirs))
    if not running:
        return False
    # On Linux a supervisor adopts its agent's orphans. Elsewhere they keep the agent's session,
    # and an agent in a Herdr pane is tied to its run only by the mark.
    supervisors = {int(read_if_present(os.path.join(at, SUPERVISOR)) or -1) for at in running}
    notes = [read_note(run_dir, PROCESSES) for run_dir in running]
    sessions, marks = ({note.get(key) for note in notes} for key in ("pid", "mark"))
    this = psutil.Process()
    for process in (this, *this.parents()):
        if process.pid in supervisors:
            return True
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) in sessions or not marks.isdisjoint(process.environ()):
                return True
    return False
