"""The files of a checkout that hold its secrets. Checks read them, and agents can."""

import os

from dwp_git.files import list_folder
from dwp_git.git.includes import included_files
from dwp_git.git.repository import Repository


def private_files(repo: Repository, *, below: bool = True) -> list[str]:
    """The included files, and the dotenv files that git does not track, by absolute path.

    Without `below`, only the root is searched for the latter, which costs no walk of the tree.
    """
    paths = [] if below else list(filter(_is_dotenv, list_folder(repo.root)))
    if below or paths:
        # With --directory, git stays out of node_modules and its like.
        untracked = ("--literal-pathspecs", "ls-files", "-z", "--others", "--directory")
        paths = list(filter(_is_dotenv, repo.git.fields(*untracked, "--", *paths)))
    return [*included_files(repo), *(os.path.join(repo.root, path) for path in paths)]


def _is_dotenv(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith(".env") or name.endswith(".env") or name == ".dev.vars"
