"""The files of a checkout that hold its secrets. Checks and hooks read them, and agents can."""

import os
import time
from threading import Lock

from dwp_git.git.crypt import decrypted_files
from dwp_git.git.repository import Repository
from dwp_git.model.secrets import is_dotenv
from dwp_git.pool.includes import included_files

# Finding dotenv files walks the whole checkout, so checks in quick succession share one look.
_FRESH_SECONDS = 5
_looking = Lock()
_last_look: dict[Repository, tuple[float, list[str]]] = {}


def private_files(repo: Repository) -> list[str]:
    """Returns the absolute paths of the included, the decrypted and the untracked dotenv files."""
    return [*included_files(repo), *decrypted_files(repo), *dotenv_files(repo)]


def dotenv_files(repo: Repository) -> list[str]:
    with _looking:
        if repo not in _last_look or time.monotonic() - _last_look[repo][0] > _FRESH_SECONDS:
            # With --directory, git stays out of node_modules and its like.
            untracked = repo.git.fields("ls-files", "-z", "--others", "--directory")
            found = [os.path.join(repo.root, path) for path in untracked if is_dotenv(path)]
            _last_look[repo] = time.monotonic(), found
        return _last_look[repo][1]


def forget_dotenv_files(repo: Repository) -> None:
    """Makes the next look a new one, as it must be after a command has run in the checkout."""
    with _looking:
        _last_look.pop(repo, None)
