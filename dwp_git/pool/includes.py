"""`.worktreeinclude`: ignored files that a worktree needs, in the syntax of `.gitignore`.

The file is tracked, so whoever wrote it must not be able to reach outside the repository.
"""

import os

from dwp_git import notices
from dwp_git.files import resolve_inside
from dwp_git.git.objects.trees import nul_terminated
from dwp_git.git.repository import Repository

INCLUDE_LIST = ".worktreeinclude"


def included_files(repo: Repository) -> list[str]:
    """Returns the absolute paths of the included files, whose secrets must be masked."""
    paths = (path for path in included_paths(repo) if not leads_outside(repo.root, path))
    return [os.path.join(repo.root, path) for path in paths]


def included_paths(repo: Repository) -> list[str]:
    """Returns the files that the list matches and git ignores."""
    if not os.path.isfile(os.path.join(repo.root, INCLUDE_LIST)):
        return []
    if leads_outside(repo.root, INCLUDE_LIST):
        warn_of_link(INCLUDE_LIST)
        return []
    matched = repo.git.fields(
        "ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_LIST}"
    )
    # With `./`, a name that starts with a colon is no pathspec magic.
    files = [f"./{path}" for path in matched if path[-1] != "/" and not path.startswith(".dwp/")]
    done = repo.git.run("check-ignore", "-z", "--stdin", stdin=nul_terminated(files), check=False)
    return [path.removeprefix("./") for path in os.fsdecode(done.stdout).split("\0")[:-1]]


def leads_outside(root: str, path: str) -> bool:
    whole = os.path.join(root, path)
    return os.path.islink(whole) and not (resolve_inside(root, path) or _is_interpreter_link(whole))


def warn_of_link(path: str) -> None:
    notices.warn(
        f"{INCLUDE_LIST}: {path} is a link that leads out of the repository, and is skipped"
    )


def _is_interpreter_link(path: str) -> bool:
    """Returns whether this is the link by which a virtual environment finds its Python."""
    folder, name = os.path.split(path)
    config = os.path.join(os.path.dirname(folder), "pyvenv.cfg")
    return name.startswith("python") and os.path.islink(path) and os.path.isfile(config)
