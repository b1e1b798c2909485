"""`.worktreeinclude`: ignored files that a worktree needs, in the syntax of `.gitignore`.

The file is tracked, so whoever wrote it must not be able to reach outside the repository.
"""

import os
import shutil

from dwp_git import notices
from dwp_git.files import resolve_inside
from dwp_git.git.objects.trees import ancestors, nul_terminated
from dwp_git.git.repository import Repository
from dwp_git.pool.trash import delete_now

_LIST = ".worktreeinclude"


def included_files(repo: Repository) -> list[str]:
    """Returns the absolute paths of the included files, whose secrets must be masked."""
    paths = (os.path.join(repo.root, path) for path in included_paths(repo))
    return [path for path in paths if os.path.isfile(path) and not _is_interpreter_link(path)]


def included_paths(repo: Repository) -> list[str]:
    """Returns the files that the list matches and git ignores, less the project's dependencies.

    A worktree gets those anyway, in the versions that its commit declares.
    """
    if not os.path.isfile(os.path.join(repo.root, _LIST)) or not _stays_inside(repo.root, _LIST):
        return []
    # Every write comes here for its secrets, and few repositories have the list.
    from dwp_git.pool.environments.survey import survey_of

    provided = survey_of(repo).copies.keys()
    matched = repo.git.fields("ls-files", "-z", "--others", "--ignored", f"--exclude-from={_LIST}")
    # With `./`, a name that starts with a colon is no pathspec magic.
    files = [
        f"./{path}"
        for path in matched
        if path[-1] != "/"
        and not path.startswith(".dwp/")
        and provided.isdisjoint([path, *ancestors(path)])
    ]
    done = repo.git.run("check-ignore", "-z", "--stdin", stdin=nul_terminated(files), check=False)
    ignored = [path.removeprefix("./") for path in os.fsdecode(done.stdout).split("\0")[:-1]]
    return [path for path in ignored if _stays_inside(repo.root, path)]


def copy_included(parent: str, worktree: str, paths: list[str]) -> None:
    """Copies the files. Links and installed scripts that name the checkout name the worktree."""
    if not paths:
        return
    from dwp_git.pool.environments.relocation import filled_in, to_worktree
    from dwp_git.pool.environments.survey import is_relocated

    relocation = to_worktree([parent])
    for path in paths:
        source, target = os.path.join(parent, path), os.path.join(worktree, path)
        if any(os.path.islink(os.path.join(worktree, folder)) for folder in ancestors(path)):
            notices.warn(f"{_LIST}: {path} is not copied, as a folder above it is a link")
            continue
        delete_now([target])
        os.makedirs(os.path.dirname(target), exist_ok=True)
        is_installed = is_relocated(path) or os.access(source, os.X_OK)
        if os.path.islink(source):
            os.symlink(relocation.link_target(source, path), target)
        elif template := relocation.template(source, may_name_checkout=is_installed):
            with open(target, "xb") as file:
                file.write(filled_in(template, worktree))
            shutil.copymode(source, target)
        else:
            shutil.copy2(source, target)


def _stays_inside(root: str, path: str) -> bool:
    whole = os.path.join(root, path)
    if not os.path.islink(whole) or resolve_inside(root, path) or _is_interpreter_link(whole):
        return True
    notices.warn(f"{_LIST}: {path} is a link that leads out of the repository, and is skipped")
    return False


def _is_interpreter_link(path: str) -> bool:
    """Returns whether this is the link by which a virtual environment finds its Python."""
    folder, name = os.path.split(path)
    config = os.path.join(os.path.dirname(folder), "pyvenv.cfg")
    return name.startswith("python") and os.path.islink(path) and os.path.isfile(config)
