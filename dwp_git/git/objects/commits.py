"""Reading commits."""

import os
from typing import NamedTuple

from dwp_git.errors import DwpError, WrongUsage
from dwp_git.files import read_if_present
from dwp_git.git.process import GitError
from dwp_git.git.repository import Repository
from dwp_git.git.streams import AS_STORED

DEEPEN = "fetch the history that is missing: git fetch --unshallow"


class Commit(NamedTuple):
    id: str
    tree: str
    author: str  # with the time, both of which amend, rebase and cherry-pick keep
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def read_commits(repo: Repository, *revisions: str) -> list[Commit]:
    """Returns the commits that rev-list selects with the arguments `revisions`."""
    form = ("--no-commit-header", "--encoding=UTF-8", "--format=%H %T %at %ae%n%B%x00")
    listed = repo.git.text("rev-list", *form, *revisions, "--", env=AS_STORED)
    commits = []
    for entry in f"{listed}\n".split("\0\n")[:-1]:
        header, _, message = entry.partition("\n")
        name, tree, author = header.split(" ", 2)
        commits.append(Commit(name, tree, author, message))
    return commits


def commits_in_range(repo: Repository, span: str) -> list[Commit]:
    """Returns the commits of a range that the user typed, newest first, or refuses the range."""
    edge = shallow_edge(repo)
    try:
        commits = read_commits(repo, "--topo-order", "--end-of-options", span)
    except GitError as error:
        usage = "name two commits that are here, as in: --range origin/main..HEAD"
        said, hint = error.details[:1], DEEPEN if edge else usage
        raise WrongUsage(f"{span} is not a range here", details=said, hint=hint) from None
    for commit in commits:
        if commit.id in edge:  # the range may go on behind it
            require_parents(repo, commit.id)
    return commits


def resolved(repo: Repository, revision: str, kind: str = "commit") -> str | None:
    """Returns the id of an object, or None if it is not in this repository."""
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    if "\0" in revision:  # another tool's record can hold anything
        return None
    named = repo.git.query(*verify, revision)  # `:/text` would take the suffix for more text
    return named and repo.git.query(*verify, f"{named}^{{{kind}}}")


def is_ancestor(repo: Repository, older: str, newer: str) -> bool:
    """Returns whether `newer` is or descends from `older`, and False if either is missing here."""
    command = ("merge-base", "--is-ancestor", "--end-of-options", older, newer)
    return older == newer or not repo.git.run(*command, env=AS_STORED, check=False).returncode


def absent_from_head(repo: Repository, commits: list[str]) -> set[str]:
    """Returns the commits that HEAD does not reach, including those that git does not have."""
    if not commits:
        return set()
    if (listed := repo.git.query("rev-list", *commits, "^HEAD", "--")) is not None:
        return set(commits).intersection(listed.split())
    asked = "".join(f"{commit}\n" for commit in commits).encode()
    known = repo.git.text("cat-file", "--batch-check=%(objectname)", stdin=asked)
    missing = set(commits).difference(known.split("\n"))
    if not missing:  # so it is HEAD that git does not know
        return set(commits)
    return missing | absent_from_head(repo, list(set(commits) - missing))


def shallow_edge(repo: Repository) -> set[str]:
    """Returns the commits whose parents a shallow clone hides. They seem to add every file."""
    listed = (read_if_present(os.path.join(repo.common_dir, "shallow")) or b"").decode().split()
    return set(listed)


def require_parents(repo: Repository, commit: str) -> None:
    """Raises if a shallow clone hides the commit's parents. A true first commit passes."""
    if "\nparent " in repo.git.text("cat-file", "commit", commit).partition("\n\n")[0]:
        raise DwpError(
            f"this clone is shallow, and lacks what came before {commit[:12]}", hint=DEEPEN
        )
