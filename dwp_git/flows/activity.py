"""Notes of what is being run to prepare a worktree, which `status` reads from another process."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from dwp_git import notices
from dwp_git.files import list_folder, make_folder, remove_if_present
from dwp_git.git.repository import Repository


class Activity(NamedTuple):
    text: str  # such as "running dwp.setup"
    task: str | None
    since: float  # in seconds since the epoch


@contextmanager
def activity(repo: Repository, text: str, task: str | None = None) -> Iterator[None]:
    """Shows the step while it lasts. Its note is locked, so a killed command's does not count."""
    make_folder(_folder(repo), durable=False)
    for path in _notes(repo):
        if _read(path) is None and _is_old(path):
            remove_if_present(path)
    path = os.path.join(_folder(repo), os.urandom(8).hex())
    with open(path, "x") as note, notices.working(text):
        try:
            fcntl.flock(note, fcntl.LOCK_EX)
            json.dump(Activity(text, task, time.time()), note)
            note.flush()
            yield
        finally:
            remove_if_present(path)


def current_activities(repo: Repository) -> list[Activity]:
    """Returns the activities of all commands in this repository, the oldest first."""
    return sorted(filter(None, map(_read, _notes(repo))), key=lambda each: each.since)


def _folder(repo: Repository) -> str:
    return os.path.join(repo.private_dir, "activity")


def _notes(repo: Repository) -> list[str]:
    return [os.path.join(_folder(repo), name) for name in list_folder(_folder(repo))]


def _read(path: str) -> Activity | None:
    """Returns a note's activity, or None unless the note is whole and its writer lives."""
    with suppress(FileNotFoundError, ValueError), open(path) as note:
        try:
            fcntl.flock(note, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return Activity(*json.load(note))
    return None


def _is_old(path: str) -> bool:
    """Returns whether a note is over a minute old.

    A note that is only being made is not locked yet.
    """
    with suppress(FileNotFoundError):
        return os.path.getmtime(path) < time.time() - 60
    return False
