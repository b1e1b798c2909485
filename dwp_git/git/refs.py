"""Moving the refs that only this tool writes."""

import os
import time
from contextlib import suppress

from dwp_git.git.repository import Repository

# git holds a ref's lock for a moment. `git gc` may, and so may the child of a killed command.
_LOCK_LIFE_SECONDS = 1.0


def clear_stale_lock(repo: Repository, ref: str) -> None:
    """Removes a ref's lock file that a killed git left behind.

    The caller holds the lock of ours under which `ref` is written.
    """
    lock = os.path.join(repo.common_dir, f"{ref}.lock")
    deadline = time.monotonic() + _LOCK_LIFE_SECONDS
    with suppress(FileNotFoundError, NotADirectoryError):
        while os.path.getmtime(lock) + _LOCK_LIFE_SECONDS > time.time():
            if time.monotonic() > deadline:
                break
            time.sleep(0.01)
        os.unlink(lock)


def set_ref(repo: Repository, ref: str, commit: str) -> None:
    clear_stale_lock(repo, ref)
    repo.git.run("update-ref", ref, commit)


def refs_under(repo: Repository, *prefixes: str) -> dict[str, str]:
    listed = repo.git.text("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
    return dict(line.split(" ") for line in listed.split("\n") if line)
