"""`.worktreeinclude`: ignored files that a worktree needs, in the syntax of `.gitignore`.

The file is tracked, so whoever wrote it must not be able to reach outside the repository.
"""

import os

from dwp_git import notices
from dwp_git.files import resolve_inside
from dwp_git.git.objects.trees import ancestors, nul_terminated
from dwp_git.git.repository import Repository
from dwp_git.pool.trash import delete_now

_LIST = ".worktreeinclude"


def included_files(repo: Repository) -> list[str]:
    """The absolute paths of the included files, whose secrets must be masked."""
    paths = (os.path.join(repo.root, path) for path in included_paths(repo))
    return [path for path in paths if os.path.isfile(path)]


def included_paths(repo: Repository) -> list[str]:
    """The files that the list matches and git ignores, relative to the root."""
    if not os.path.isfile(os.path.join(repo.root, _LIST)) or not _stays_inside(repo.root, _LIST):
        return []
    matched = repo.git.fields("ls-files", "-z", "--others", "--ignored", f"--exclude-from={_LIST}")
    # With `./`, a name that starts with a colon is no pathspec magic.
    files = [f"./{path}" for path in matched if path[-1] != "/" and not path.startswith(".dwp/")]
    done = repo.git.run("check-ignore", "-z", "--stdin", stdin=nul_terminated(files), check=False)
    ignored = [path.removeprefix("./") for path in os.fsdecode(done.stdout).split("\0")[:-1]]
    return [path for path in ignored if _stays_inside(repo.root, path)]


def copy_included(parent: str, worktree: str, paths: list[str]) -> None:
    if not paths:
        return
    import shutil

    for path in paths:
        source, target = os.path.join(parent, path), os.path.join(worktree, path)
        if any(os.path.islink(os.path.join(worktree, folder)) for folder in ancestors(path)):
            notices.warn(f"{_LIST}: {path} is not copied, as a folder above it is a link")
            continue
        delete_now([target])
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if os.path.islink(source):
            # Relative, so that it leads to the worktree's file and never to the parent's.
            os.symlink(os.path.relpath(os.path.realpath(source), os.path.dirname(source)), target)
        else:
            shutil.copy2(source, target)


def _stays_inside(root: str, path: str) -> bool:
    if os.path.islink(os.path.join(root, path)) and resolve_inside(root, path) is None:
        notices.warn(f"{_LIST}: {path} is a link that leads out of the repository, and is skipped")
        return False
    return True
