"""Telling the commits that a delegate made from those that it fetched, merged or rebased onto."""

import os
from collections.abc import Iterable
from functools import reduce

from dwp_git.files import read_if_present
from dwp_git.git.merging import Merge, merge_work
from dwp_git.git.objects.trees import private_commit
from dwp_git.pool.private.repository import PrivateRepository


def own_change(private: PrivateRepository, base: str, head: str | None, tree: str) -> Merge:
    """Returns `base` with the delegate's own change, given the files that it left as `tree`."""
    if head is None or head == base:
        return Merge(tree, [])
    own = _own_commits(private, base, [head])
    floors = {parent for parents in own.values() for parent in parents} - own.keys()
    floors = floors if own else {head}
    if floors <= {base}:
        return Merge(tree, [])
    # The commits alone do not say whether the files still hold `base`. They do after a rebase or
    # an amend, and do not after a switch to another branch. So the closest start is taken.
    starts = [base, _merged(private, floors), _merged(private, {base, *floors})]
    start = min(starts, key=lambda commit: _distance(private, commit, tree))
    if start == base:
        return Merge(tree, [])
    return merge_work(private, base, start, private_commit(private.git, tree, [start], "as left"))


def own_tips(private: PrivateRepository, base: str, head: str | None) -> list[str]:
    """Returns the newest of the delegate's commits and stashes, abandoned ones included."""
    if private.is_linked_worktree:  # Its stash is the user's.
        logs = ["HEAD"]
    else:
        logs = [
            ref for ref in ("HEAD", "refs/stash") if os.path.exists(private.file(f"logs/{ref}"))
        ]
    visited = {head or base}
    for ref in logs:
        visited.update((private.git.query("rev-list", "--walk-reflogs", ref, "--") or "").split())
    own = _own_commits(private, base, visited) if visited != {base} else {}
    return sorted(set(own).difference(*own.values()))


def holds_any(private: PrivateRepository, tips: list[str], base: str, paths: list[str]) -> bool:
    """Returns whether a commit between `base` and `tips` changes one of `paths`."""
    options = ("--stdin", "-r", "-m", "--root", "--name-only", "--no-commit-id", "-z")
    commits = private.git.run("rev-list", *tips, f"^{base}", "--").stdout
    return not set(paths).isdisjoint(private.git.fields("diff-tree", *options, stdin=commits))


def _own_commits(
    private: PrivateRepository, base: str, tips: Iterable[str]
) -> dict[str, list[str]]:
    """Returns the commits below `tips` that are neither the user's nor fetched, with parents."""
    fetched = os.fsdecode(read_if_present(private.file("FETCH_HEAD")) or b"").split("\n")
    others = [base, *private.first_tips(), *(line.partition("\t")[0] for line in fetched)]
    revisions = "".join(f"{each}\n" for each in (*tips, *(f"^{oid}" for oid in others if oid)))
    options = ("--parents", "--ignore-missing", "--stdin", "--not", "--remotes", "--")
    listed = private.git.text("rev-list", *options, stdin=revisions.encode())
    return {commit: parents for commit, *parents in map(str.split, listed.splitlines())}


def _merged(private: PrivateRepository, commits: set[str]) -> str:
    """Returns a merge of the commits. Where they conflict, its files hold the markers."""

    def merge(ours: str, theirs: str) -> str:
        options = ("--write-tree", "--no-messages", "--allow-unrelated-histories")
        output = private.git.run("merge-tree", *options, ours, theirs, check=False).stdout
        tree = output.partition(b"\n")[0].decode()
        return private_commit(private.git, tree, [ours, theirs], "what a delegate took in")

    return reduce(merge, private.git.text("merge-base", "--independent", *commits).split())


def _distance(private: PrivateRepository, commit: str, tree: str) -> int:
    """Returns how many files and lines differ."""
    rows = private.git.fields("diff-tree", "-r", "-z", "--numstat", "--no-renames", commit, tree)
    counts = (count for row in rows for count in row.split("\t")[:2])
    return len(rows) + sum(int(count) for count in counts if count != "-")
