"""Telling the commits that a delegate made from those that it fetched, merged or rebased onto."""

import os
from functools import reduce

from dwp_git.files import read_if_present
from dwp_git.git.merging import Merge, merge_work
from dwp_git.git.objects.trees import private_commit
from dwp_git.pool.private.repository import PrivateRepository


def visited_commits(private: PrivateRepository, base: str, head: str | None) -> set[str]:
    """Returns the commits other than `base` that the delegate has been on, or has stashed."""
    if private.is_linked_worktree:  # Its stash is the user's.
        logs = ["HEAD"]
    else:
        logs = [at for at in ("HEAD", "refs/stash") if os.path.exists(private.file(f"logs/{at}"))]
    visited = {head or base}
    for ref in logs:
        visited.update((private.git.query("rev-list", "--walk-reflogs", ref, "--") or "").split())
    return visited - {base}


def own_change(
    private: PrivateRepository, base: str, head: str | None, visited: set[str], tree: str
) -> Merge:
    """Returns `base` with the delegate's own change, given the files that it left as `tree`."""
    # The commits alone do not say what the files hold. They still hold `base` after a rebase, but
    # not after a switch, and a soft reset hides a merge. So the closest possible start is taken.
    starts = [base]
    for tips in ({head or base} - {base}, visited):
        floors = _floors(private, base, tips)
        if floors - {base}:
            starts += [_merged(private, floors), _merged(private, {base, *floors})]
    start = min(starts, key=lambda commit: _distance(private, commit, tree)) if starts[1:] else base
    if start == base:
        return Merge(tree, [])
    return merge_work(private, base, start, private_commit(private.git, tree, [start], "as left"))


def own_tips(private: PrivateRepository, base: str, visited: set[str]) -> list[str]:
    """Returns the newest of the delegate's commits and stashes, abandoned ones included."""
    own = _own_commits(private, base, visited)
    return sorted(set(own).difference(*own.values()))


def holds_any(private: PrivateRepository, tips: list[str], base: str, paths: list[str]) -> bool:
    """Returns whether a commit between `base` and `tips` changes one of `paths`."""
    options = ("--stdin", "-r", "-m", "--root", "--name-only", "--no-commit-id", "-z")
    commits = private.git.run("rev-list", *tips, f"^{base}", "--").stdout
    return not set(paths).isdisjoint(private.git.fields("diff-tree", *options, stdin=commits))


def _floors(private: PrivateRepository, base: str, tips: set[str]) -> set[str]:
    """Returns the commits of others that `tips` are, or that the delegate's own stand on."""
    own = _own_commits(private, base, tips)
    return tips.union(*own.values()) - own.keys()


def _own_commits(private: PrivateRepository, base: str, tips: set[str]) -> dict[str, list[str]]:
    """Returns the commits below `tips` that are neither the user's nor fetched, with parents."""
    if not tips:
        return {}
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
