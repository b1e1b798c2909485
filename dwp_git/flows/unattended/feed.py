"""A run's transitions in a file, from which `status --watch` draws the run's board."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dwp_git.files import make_folder, remove_if_present
from dwp_git.flows.run.transitions import OnEvent, TaskState, Transition
from dwp_git.flows.unattended.live_run import LiveRun, live_file, live_run
from dwp_git.record.store.plan import Plan

_FEED = ".feed"
_POLL_SECONDS = 0.1


@contextmanager
def feeding(plan: Plan) -> Iterator[OnEvent]:
    """Yields what adds a transition to a new feed. The caller holds the plan's run lock."""
    path = live_file(plan, _FEED)
    make_folder(os.path.dirname(path), durable=False)
    remove_if_present(path)
    with open(path, "ab", buffering=0) as feed:

        def add(transition: Transition) -> None:
            with suppress(OSError):  # a board that lacks a step is no reason to end the run
                feed.write(json.dumps([time.time(), *transition]).encode() + b"\n")

        yield add


def follow(plan: Plan, run: LiveRun) -> Iterator[tuple[float, Transition]]:
    """Yields each transition of the run with its time, from the first, until the run has ended."""
    with open(live_file(plan, _FEED), "rb") as feed:
        unread, is_live = b"", True
        while is_live:
            time.sleep(_POLL_SECONDS)
            is_live = live_run(plan) == run  # asked first, so that the last lines are still read
            *lines, unread = (unread + feed.read()).split(b"\n")
            for at, task, state, *rest in map(json.loads, lines):
                yield at, Transition(task, TaskState(state), *rest)
