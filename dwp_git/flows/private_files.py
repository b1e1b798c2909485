"""The files of a checkout that hold its secrets. Checks and hooks read them, and agents can."""

import os

from dwp_git.git.repository import Repository
from dwp_git.model.secrets import is_dotenv
from dwp_git.pool.includes import included_files


def private_files(repo: Repository) -> list[str]:
    """Returns the absolute paths of the included files and of the untracked dotenv files."""
    # With --directory, git stays out of node_modules and its like.
    untracked = repo.git.fields("ls-files", "-z", "--others", "--directory")
    dotenvs = (os.path.join(repo.root, path) for path in untracked if is_dotenv(path))
    return [*included_files(repo), *dotenvs]
