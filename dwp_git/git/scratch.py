"""Temporary files in the repository, where those of a killed command are found again."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dwp_git.files import list_folder, make_folder, remove_if_present
from dwp_git.git.repository import Repository

_ABANDONED_AFTER_SECONDS = 3600


@contextmanager
def scratch_file(repo: Repository) -> Iterator[str]:
    """Yields a path with no file yet, and removes the file afterwards.

    A file that is needed for over an hour must be held open.
    """
    for leftover in abandoned_scratch(repo):
        remove_if_present(leftover)
    make_folder(_folder(repo), durable=False)
    path = os.path.join(_folder(repo), os.urandom(8).hex())
    try:
        yield path
    finally:
        remove_if_present(path)


def abandoned_scratch(repo: Repository) -> list[str]:
    found = []
    for name in list_folder(_folder(repo)):
        path = os.path.join(_folder(repo), name)
        with suppress(FileNotFoundError):
            if time.time() - os.lstat(path).st_ctime > _ABANDONED_AFTER_SECONDS:
                found.append(path)
    return found


def _folder(repo: Repository) -> str:
    return os.path.join(repo.private_dir, "scratch")
