"""Runs of different plans in one checkout must not see each other's unjudged commits."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from threading import Event

from dwp_git import notices
from dwp_git.git.locks import LockBusy, hold
from dwp_git.git.repository import Repository

_GLANCE_SECONDS = 0.02


def turn_if_free(repo: Repository) -> AbstractContextManager[None]:
    """Raises LockBusy while another run is judging a commit."""
    path = os.path.join(repo.git_dir, "dwp", "locks", "accepting")
    return hold(path, "this checkout", wait=False)


@contextmanager
def turn(repo: Repository, stopping: Event) -> Iterator[None]:
    """Waits for as long as the other's gate takes, unless this run is stopping."""
    with ExitStack() as held:
        told = False
        while True:
            try:
                held.enter_context(turn_if_free(repo))
                break
            except LockBusy:
                if stopping.wait(_GLANCE_SECONDS):
                    raise
            if not told:
                notices.inform("waiting for another run, which is judging a commit here")
                told = True
        yield
