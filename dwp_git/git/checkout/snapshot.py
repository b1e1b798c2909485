"""The working tree as a tree object. The user's index is never written."""

import os
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from dwp_git.git.checkout.index_flags import LIST_FLAGS, hidden_files
from dwp_git.git.checkout.status import Status, StatusEntry, read_status
from dwp_git.git.objects.trees import (
    GITLINK,
    SYMLINK,
    ancestors,
    differences,
    edited_tree,
    private_commit,
    scratch_index,
)
from dwp_git.git.repository import Repository

_PLANS = ".dwp/plans/"
# Past this, listing everything is quicker than matching, and the command line stays short.
_MOST_PATHSPECS = 200


class UncommittedChange(NamedTuple):
    code: str
    path: str


class Snapshot(NamedTuple):
    head: str
    tree: str
    changes: list[UncommittedChange]


def take_snapshot(repo: Repository, within: Collection[str] = ("",)) -> Snapshot:
    """Returns a tree of the tracked and untracked files as they are now.

    Plan folders are taken as they are in HEAD, and so may be whatever is not at or below `within`.
    """
    paths = ("--", *(() if "" in within or len(within) > _MOST_PATHSPECS else within))
    status = _status(repo, paths)
    hidden = hidden_files(
        repo.root, repo.git.run("--literal-pathspecs", *LIST_FLAGS, *paths).stdout
    )
    head = status.head or repo.head()
    if not (any(hidden) or _changes(status.entries)):
        return Snapshot(head, tree_of(repo, head), [])
    with scratch_index(repo, repo.git, os.path.join(repo.git_dir, "index")) as index:
        if any(hidden):
            hidden.reveal(index)
            status = _status(repo, paths, index.env)
        plans = [entry for entry in status.entries if entry.path.startswith(_PLANS)]
        index.take_in(entry for entry in status.entries if not entry.path.startswith(_PLANS))
        index.put({e.path: e.committed for e in plans if e.committed and e.code[0] != " "})
        index.update(("--force-remove",), (entry.path for entry in plans if entry.conflicted))
        return Snapshot(head, index.write_tree(), _changes(status.entries))


def commit_snapshot(repo: Repository, snapshot: Snapshot) -> str:
    if not snapshot.changes or snapshot.tree == tree_of(repo, snapshot.head):
        return snapshot.head
    return private_commit(repo.git, snapshot.tree, [snapshot.head], "uncommitted work")


def tree_with(repo: Repository, base: str, source: str, paths: Iterable[str]) -> str:
    """Returns a commit like `base`, with the files at or below `paths` taken from `source`."""
    wanted = {path.rstrip("/") for path in paths}
    entries = {
        change.path: change.new
        for change in differences(repo.git, base, source)
        if not wanted.isdisjoint(["", *ancestors(change.path), change.path])
    }
    if not entries:
        return base
    return private_commit(
        repo.git, edited_tree(repo, base, entries), [base], "old code, new checks"
    )


@cache
def tree_of(repo: Repository, commit: str) -> str:
    """Returns the tree of a commit, which must be an id and not a name that can move."""
    return repo.git.text("rev-parse", "--verify", f"{commit}^{{tree}}")


def tree_entries(repo: Repository, tree: str, prefixes: Iterable[str]) -> dict[str, str]:
    """Returns "mode oid" by path for the files at or below `prefixes`, where "" is the root."""
    wanted = {prefix.rstrip("/") for prefix in prefixes}
    if not wanted:
        return {}
    too_many = len(wanted) > _MOST_PATHSPECS
    listed = _list_tree(repo, tree, () if "" in wanted or too_many else wanted, "-r")
    return {
        path: entry
        for path, entry in listed.items()
        if not path.startswith(_PLANS)
        and not (too_many and wanted.isdisjoint(["", *ancestors(path), path]))
    }


def has_link_at(repo: Repository, tree: str, paths: Collection[str]) -> bool:
    """Returns whether one of the paths is a symbolic link in the tree."""
    listed = _list_tree(repo, tree, paths)
    return any(listed.get(path, "").startswith(SYMLINK) for path in paths)


def changed_paths(repo: Repository, old: str, new: str, *, plans: bool = False) -> list[str]:
    """Pass `plans=True` to judge a delegate's work, where plan folders do count."""
    if old == new:
        return []
    paths = (difference.path for difference in differences(repo.git, old, new))
    return [path for path in paths if plans or not path.startswith(_PLANS)]


def nested_repository(repo: Repository, prefixes: Iterable[str]) -> str | None:
    """Returns a submodule or nested repository that one of `prefixes` is, or lies in."""
    places = {at for path in prefixes if path for at in (*ancestors(path), path.rstrip("/"))}
    found = {place for place in places if os.path.lexists(os.path.join(repo.root, place, ".git"))}
    if places and not found and os.path.exists(os.path.join(repo.root, ".gitmodules")):
        listed = _list_tree(repo, "HEAD", places)
        found = {place for place in places if listed.get(place, "").startswith(GITLINK)}
    return min(found, default=None)


def _status(repo: Repository, paths: Iterable[str], env: Mapping[str, str] | None = None) -> Status:
    # A tree holds a submodule's commit and nothing of its files.
    return read_status(repo.git, "--ignore-submodules=dirty", *paths, env=env)


def _changes(entries: Iterable[StatusEntry]) -> list[UncommittedChange]:
    return [
        UncommittedChange(entry.code, entry.path)
        for entry in entries
        if not entry.path.startswith(_PLANS)
    ]


def _list_tree(repo: Repository, tree: str, paths: Iterable[str], *options: str) -> dict[str, str]:
    entries = {}
    for line in repo.git.fields(
        "--literal-pathspecs", "ls-tree", "-z", *options, tree, "--", *paths
    ):
        described, _, path = line.partition("\t")
        mode, _, oid = described.split()
        entries[path] = f"{mode} {oid}"
    return entries
