"""Registering worktrees with the repository. Their files are git's job: see `checkout`.

pygit2 does this, and `git worktree` where libgit2 cannot open the repository (reftable, SHA-256).
"""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from dwp_git.files import read_if_present, write_atomically
from dwp_git.git.objects.trees import NO_HOOKS, OUR_EMAIL, OUR_NAME
from dwp_git.git.repository import Repository
from dwp_git.pool.trash import delete_now

if TYPE_CHECKING:
    import pygit2


def admin_folder(repo: Repository, path: str) -> str:
    """Where git keeps the HEAD and index of our worktree at `path`."""
    return os.path.join(repo.common_dir, "worktrees", os.path.basename(path))


def add_empty(repo: Repository, path: str, commit: str) -> None:
    """A detached worktree with no files yet, named after its folder."""
    import pygit2

    library = _open(repo)
    # libgit2 fails now and then when two processes add a worktree at once.
    with repo.lock():
        if library is not None:
            try:
                _add_with_library(library, path)
                return
            except (pygit2.GitError, KeyError, ValueError, OSError):
                # It opens every other worktree too, and gives up if one is damaged.
                delete_now([path, admin_folder(repo, path)])
        options = ("--quiet", "--no-checkout", "--detach")
        repo.git.run(*NO_HOOKS, "worktree", "add", *options, "--", path, commit)


def prune(repo: Repository, path: str) -> None:
    """Unregisters this worktree and no other, and leaves its files alone."""
    import pygit2

    name = os.path.basename(path)
    library = _open(repo)
    if library is not None:
        with suppress(pygit2.GitError, KeyError, OSError):
            library.lookup_worktree(name).prune(True)
        # Only a kill in `_add_with_library` leaves the branch.
        if name in library.branches.local:
            library.references.delete(f"refs/heads/{name}")
    # What is half made, libgit2 does not find; `git worktree prune` would take the user's too.
    delete_now([admin_folder(repo, path)])


def linked_admin_folder(path: str) -> str | None:
    """Where the `.git` file of the worktree at `path` points."""
    link = os.path.join(path, ".git")
    content = read_if_present(link) if os.path.isfile(link) else None
    if content is None or not content.startswith(b"gitdir: "):
        return None
    target = os.fsdecode(content).removeprefix("gitdir: ").removesuffix("\n")
    return os.path.realpath(os.path.join(path, target))


def relink(repo: Repository, path: str) -> None:
    """Points a worktree and this repository at each other, after either has moved.

    `git worktree repair` in a copy would also claim every worktree of the original.
    """
    admin, link = admin_folder(repo, path), os.path.join(path, ".git")
    if os.path.isdir(admin) and not os.path.isdir(link):
        write_atomically(os.path.join(admin, "gitdir"), os.fsencode(f"{link}\n"))
        write_atomically(link, os.fsencode(f"gitdir: {admin}\n"))


def lock(repo: Repository, path: str, reason: str) -> None:
    """Makes `git worktree prune` and `git worktree remove` spare it."""
    with suppress(FileNotFoundError), open(f"{admin_folder(repo, path)}/locked", "wb") as file:
        file.write(os.fsencode(reason))


def _open(repo: Repository) -> "pygit2.Repository | None":
    import pygit2

    try:
        library = pygit2.Repository(repo.common_dir, pygit2.enums.RepositoryOpenFlag.NO_SEARCH)
    except (pygit2.GitError, UnicodeError):
        return None
    # A newer libgit2 may open what these few calls have never been tried on.
    formats = ("extensions.refstorage", "extensions.objectformat")
    return None if any(key in repo.config for key in formats) else library


def _add_with_library(library: "pygit2.Repository", path: str) -> None:
    """libgit2 insists on a branch and checks it out without filters, so it gets an empty one."""
    import pygit2

    name = os.path.basename(path)
    nobody = pygit2.Signature(OUR_NAME, OUR_EMAIL, 0, 0)
    empty = library.create_commit(None, nobody, nobody, "Empty", library.TreeBuilder().write(), [])
    branch = library.references.create(f"refs/heads/{name}", empty)
    try:
        library.add_worktree(name, path, branch)
        admin = os.path.join(library.path, "worktrees", name)
        write_atomically(f"{admin}/HEAD", f"{empty}\n".encode(), durable=False)
        # libgit2 writes an absolute path, which a copy of the repository would follow.
        write_atomically(f"{admin}/commondir", b"../..\n", durable=False)
    finally:
        branch.delete()
