"""The files that a delegate wrote and git ignores."""

import filecmp
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from dwp_git.git.checkout.status import IGNORED, StatusEntry
from dwp_git.git.objects.trees import nul_terminated, private_commit, scratch_index
from dwp_git.git.process import Git
from dwp_git.model.paths.patterns import Surface, names_of
from dwp_git.pool.worktree import Checkout

# An ignored path that is larger than this is build output, and not worth saving.
_MOST_IGNORED_FILES = 100
_MOST_IGNORED_BYTES = 1_000_000


def ignored_patterns(git: Git, patterns: Iterable[str], *options: str) -> list[str]:
    """Returns those of a task's path patterns that an ignore rule matches as a whole.

    `options` go to `git check-ignore`.
    """
    asked = {}
    for pattern in patterns:
        names = list(names_of(pattern) or ())
        while names and not names[-1].strip("*"):
            names.pop()
        if names:
            # With `./`, a colon is no pathspec magic. The slash tells git of a future folder.
            path = "/".join([".", *names])
            to_come = pattern[-1] in "/*" and not os.path.lexists(os.path.join(git.folder, path))
            asked[path + "/" * to_come] = pattern
    if not asked:
        return []
    check = ("check-ignore", "-z", "--stdin", *options)
    done = git.run(*check, stdin=nul_terminated(asked), check=False)
    return [asked[path] for path in os.fsdecode(done.stdout).split("\0")[:-1]]


def named_ignored_files(
    checkout: Checkout, entries: Iterable[StatusEntry], touches: Sequence[str], included: set[str]
) -> list[str]:
    """Returns the ignored files that the delegate wrote and that one of `touches` names.

    A pattern names no ignored file that merely lies in its folder, such as a test run's cache.
    """
    ignored = [entry.path for entry in entries if entry.code == IGNORED]
    named = Surface(ignored_patterns(checkout.git, touches, "--no-index") if ignored else ())
    near = [path for path in ignored if named.overlaps(Surface([path]))]
    since = checkout.filled_at()

    def is_written(file: str) -> bool:
        ours, users = (os.path.join(root, file) for root in (checkout.path, checkout.repo.root))
        if file in included:
            return os.path.isfile(users) and not filecmp.cmp(ours, users, shallow=False)
        return os.lstat(ours).st_ctime_ns >= since and "__pycache__" not in file.split("/")

    files = (file for path in near for file in _files_at(checkout.path, path))
    return sorted(file for file in files if named.covers(file) and is_written(file))


def new_ignored_paths(
    checkout: Checkout, entries: Iterable[StatusEntry], left_out: Callable[[str], bool]
) -> list[str]:
    """Returns those written since the slot was filled. Older ones are an earlier build's."""
    since = checkout.filled_at()
    return [
        entry.path
        for entry in entries
        if entry.code == IGNORED
        and not left_out(entry.path.rstrip("/"))
        and any(
            not left_out(path) and os.lstat(os.path.join(checkout.path, path)).st_ctime_ns >= since
            for path in _first_files(checkout.path, entry.path)
        )
    ]


def save_ignored(
    checkout: Checkout, paths: Iterable[str], named: list[str], left_out: Callable[[str], bool]
) -> str | None:
    """Returns a commit of the `named` files and the small `paths`, which may be source too."""
    small = [file for file in named if _can_be_stored(os.path.join(checkout.path, file))]
    for path in paths:
        files = _first_files(checkout.path, path)
        whole = [os.path.join(checkout.path, file) for file in files]
        size = sum(os.lstat(file).st_size for file in whole)
        if len(files) <= _MOST_IGNORED_FILES and size <= _MOST_IGNORED_BYTES:
            pairs = zip(files, whole, strict=True)
            small += (file for file, at in pairs if _can_be_stored(at) and not left_out(file))
    if not small:
        return None
    with scratch_index(checkout.repo, checkout.git) as index:
        index.add(set(small))
        return private_commit(checkout.git, index.write_tree(), [], "a delegate's ignored files")


def _first_files(root: str, path: str) -> list[str]:
    """Returns the files at or below `path`, up to one more than are worth saving."""
    return list(islice(_files_at(root, path), _MOST_IGNORED_FILES + 1))


def _files_at(root: str, path: str) -> Iterator[str]:
    """Yields `path`, or the files below it if it ends in a slash."""
    if not path.endswith("/"):
        yield path
        return
    for folder, folders, names in os.walk(os.path.join(root, path)):
        folders[:] = [name for name in folders if name != ".git"]
        relative = os.path.relpath(folder, root)
        yield from (f"{relative}/{name}" for name in names if name != ".git")


def _can_be_stored(path: str) -> bool:
    return os.path.islink(path) or (os.path.isfile(path) and os.access(path, os.R_OK))
