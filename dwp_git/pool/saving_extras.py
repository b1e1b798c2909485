"""What a delegate leaves beside its result: commits, stashes, ignored files and settings."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from dwp_git import notices
from dwp_git.files import read_if_present
from dwp_git.git.checkout.status import IGNORED, Entry
from dwp_git.git.objects.trees import is_private, private_commit, scratch_index
from dwp_git.pool.worktree import Checkout

# An ignored path that is larger than this is build output, and not worth saving.
_MOST_IGNORED_FILES = 100
_MOST_IGNORED_BYTES = 1_000_000
# Git writes these by itself as people work.
_EVERYDAY_SETTINGS = ("branch.", "lfs.")


def history_of(
    checkout: Checkout, base: str, head: str | None, tree: str, included: list[str]
) -> tuple[str | None, list[str]]:
    """One commit that reaches all the delegate's commits and stashes, and what it had to omit."""
    git = checkout.git
    visited = (git.query("rev-list", "--walk-reflogs", "HEAD", "--") or "").split()
    visited += [head] if head else []
    stashes = _own_stashes(checkout, {base, *visited})
    commits = {*visited, *stashes} - {base}
    if not commits:
        return None, []
    tips = git.text("merge-base", "--independent", base, *commits).split()
    if tips == [base]:
        return None, []
    _warn_of_branches(checkout, base)
    if included and _touches(checkout, tips, base, included):
        # The result has the last commit's content, and the stash keeps its own.
        abandoned = len(set(tips) - set(stashes)) > 1
        return None, ["commits that hold an included file"] if abandoned else []
    return private_commit(git, tree, tips, "a delegate's commits and stashes"), []


def new_ignored_paths(
    checkout: Checkout, entries: Iterable[Entry], left_out: Callable[[str], bool]
) -> list[str]:
    """Those written since the worktree was filled; older ones are an earlier build's output."""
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
    checkout: Checkout, paths: Iterable[str], left_out: Callable[[str], bool]
) -> str | None:
    """A commit of the small ones: they may be source that an ignore rule caught by chance."""
    small: list[str] = []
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
        index.add(small)
        return private_commit(checkout.git, index.write_tree(), [], "a delegate's ignored files")


def warn_of_config_changes(checkout: Checkout) -> None:
    """The config is shared, and nobody can tell who wrote to it, so nothing is put back."""
    files = (checkout.first_config, os.path.join(checkout.repo.common_dir, "config"))
    if read_if_present(files[0]) in (None, read_if_present(files[1])):
        return
    before, after = (set(checkout.git.fields("config", "-z", "--list", "-f", at)) for at in files)
    keys = {setting.partition("\n")[0] for setting in before ^ after}
    if changed := sorted(key for key in keys if not key.startswith(_EVERYDAY_SETTINGS)):
        notices.warn(
            f"this repository's git config changed while a delegate ran: {', '.join(changed)}\n"
            "  if that was not you, put it right: git config --local --edit"
        )


def _own_stashes(checkout: Checkout, visited: set[str]) -> list[str]:
    """The stash is shared with the user, so its entries are copied and never dropped."""
    repo = checkout.repo
    if not any(os.path.exists(f"{repo.common_dir}/{at}") for at in ("logs/refs/stash", "reftable")):
        return []
    walk = ("log", "--walk-reflogs", "--no-show-signature", "--format=%ct %H %P %gs")
    own = []
    for line in (repo.git.query(*walk, "refs/stash", "--") or "").split("\n"):
        if not line or int(line.split()[0]) < checkout.filled_at() // 10**9:
            continue
        _, stash, parent, subject = line.split(" ", 3)
        if parent in visited and f"n {repo.branch()}: " not in subject:  # "WIP on", or "On"
            own.append(stash)
            notices.warn(f"a delegate seems to have left {stash[:12]} in your `git stash list`")
    return own


def _warn_of_branches(checkout: Checkout, base: str) -> None:
    if is_private(checkout.git, base):
        holding = ("for-each-ref", "--format=%(refname:short)", f"--contains={base}")
        for name in checkout.git.text(*holding, "refs/heads", "refs/tags").split():
            notices.warn(
                f"a delegate made {name}, which holds your uncommitted files: do not push it"
            )


def _touches(checkout: Checkout, tips: list[str], base: str, paths: list[str]) -> bool:
    options = ("--stdin", "-r", "-m", "--root", "--name-only", "--no-commit-id", "-z")
    commits = checkout.git.run("rev-list", *tips, f"^{base}", "--").stdout
    return not set(paths).isdisjoint(checkout.git.fields("diff-tree", *options, stdin=commits))


def _first_files(root: str, path: str) -> list[str]:
    """The files at or below `path`, up to one more than are worth saving."""
    if not path.endswith("/"):
        return [path]
    return list(islice(_files_below(root, path), _MOST_IGNORED_FILES + 1))


def _files_below(root: str, path: str) -> Iterator[str]:
    for folder, folders, names in os.walk(os.path.join(root, path)):
        folders[:] = [name for name in folders if name != ".git"]
        relative = os.path.relpath(folder, root)
        yield from (f"{relative}/{name}" for name in names if name != ".git")


def _can_be_stored(path: str) -> bool:
    return os.path.islink(path) or (os.path.isfile(path) and os.access(path, os.R_OK))
