"""Building and comparing trees and commits, away from every index that a person uses."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from dwp_git.git.checkout.status import IGNORED, StatusEntry
from dwp_git.git.process import Git
from dwp_git.git.repository import Repository
from dwp_git.git.scratch import scratch_file

NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
GITLINK = "160000"
SYMLINK = "120000"
OUR_NAME = "git dwp"
OUR_EMAIL = "git-dwp@invalid"

# A run asks about many candidates at once.
_ANSWERS_KEPT = 64
_OUR_SUBJECT = "git dwp: "
_OUR_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", OUR_NAME), ("EMAIL", OUR_EMAIL))
}
# A split index would leave shared parts beside the real one; safecrlf would refuse to save a file.
_SCRATCH = (*NO_HOOKS, "-c", "core.splitIndex=false", "-c", "core.safecrlf=false")


class Difference(NamedTuple):
    """One changed path. `old` and `new` are "mode oid", or all zeros where the path is absent."""

    path: str
    old: str
    new: str


def is_absent(entry: str) -> bool:
    return entry.startswith("000000")


def is_object_id(name: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40,}", name))


def differences(git: Git, old: str, new: str) -> list[Difference]:
    """Returns the changes between two trees.

    The answer for two ids cannot change, so it is cached.
    """
    fixed = is_object_id(old) and is_object_id(new)
    return list((_differences if fixed else _differences.__wrapped__)(git, old, new))


@lru_cache(maxsize=_ANSWERS_KEPT)
def _differences(git: Git, old: str, new: str) -> list[Difference]:
    options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
    fields = git.fields("diff-tree", *options, old, new, "--")
    found = []
    for line, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _ = line[1:].split()
        found.append(Difference(path, f"{old_mode} {old_oid}", f"{new_mode} {new_oid}"))
    return found


def private_commit(git: Git, tree: str, parents: Iterable[str], message: str) -> str:
    """Makes a commit that is meant for no branch, and so needs no identity or signature."""
    options = [word for parent in parents for word in ("-p", parent)]
    return git.text(
        "commit-tree",
        "--no-gpg-sign",
        *options,
        "-m",
        _OUR_SUBJECT + message,
        tree,
        env=_OUR_IDENTITY,
    )


@lru_cache(maxsize=_ANSWERS_KEPT)
def is_private(git: Git, commit: str) -> bool:
    """Returns whether `private_commit` made the commit with this id."""
    return f"<{OUR_EMAIL}>" in git.text("cat-file", "commit", commit).partition("\n\n")[0]


def users_commit(commit: str) -> str:
    """Returns a revision that names `commit`, or its nearest ancestor that is not private."""
    return f"{commit}^{{/!-^{_OUR_SUBJECT}}}"


def ancestors(path: str) -> list[str]:
    """Returns the folders above `path`, outermost first."""
    parts = path.rstrip("/").split("/")
    return ["/".join(parts[:length]) for length in range(1, len(parts))]


def nul_terminated(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\0" for line in lines))


def copy_index(source: str, target: str) -> None:
    """Keeps the time stamp: by it git knows which files may have changed in the same second."""
    with open(source, "rb") as original, open(target, "wb") as copy:
        copy.write(original.read())
        stamp = os.fstat(original.fileno())
    os.utime(target, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))


class Index:
    """An index file, and the checkout whose files go into it."""

    def __init__(self, git: Git, path: str):
        self.git = git
        self.env = {"GIT_INDEX_FILE": path}

    def run(self, *arguments: str, stdin: bytes = b"") -> str:
        return self.git.text(*_SCRATCH, *arguments, stdin=stdin, env=self.env)

    def update(self, options: Iterable[str], paths: Iterable[str]) -> None:
        if listed := nul_terminated(paths):
            self.run("update-index", *options, "-z", "--stdin", stdin=listed)

    def add(self, paths: Iterable[str]) -> None:
        self.update(("--add", "--remove", "--replace"), paths)

    def put(self, entries: Mapping[str, str]) -> None:
        """Sets paths to "mode oid", or removes them where that is all zeros."""
        if entries:
            lines = (f"{entry}\t{path}" for path, entry in entries.items())
            self.run("update-index", "-z", "--index-info", stdin=nul_terminated(lines))

    def take_in(self, entries: Iterable[StatusEntry]) -> None:
        """Stages these entries as `git add --all` would, but leaves nested repositories out."""
        gone, present = [], []
        for entry in entries:
            if entry.code[1] == "D" and not entry.conflicted:
                gone.append(entry.path)
            elif entry.code[1] != " " and entry.code != IGNORED and entry.path[-1] != "/":
                present.append(entry.path)
        self.update(("--force-remove",), gone)
        self.add(present)

    def entries(self) -> dict[str, str]:
        """Returns "mode oid" by path."""
        lines = self.run("ls-files", "--stage", "-z").split("\0")[:-1]
        pairs = (line.split("\t", 1) for line in lines)
        return {path: entry.rpartition(" ")[0] for entry, path in pairs}

    def write_tree(self) -> str:
        # A partial clone need not fetch the blobs that it only names.
        return self.run("write-tree", "--missing-ok")


@contextmanager
def scratch_index(repo: Repository, git: Git, copy_of: str | None = None) -> Iterator[Index]:
    with scratch_file(repo) as path:
        if copy_of and os.path.exists(copy_of):
            copy_index(copy_of, path)
        yield Index(git, path)


def edited_tree(repo: Repository, base: str, entries: Mapping[str, str]) -> str:
    """Returns the tree of `base` with these entries put in."""
    with scratch_index(repo, repo.git) as index:
        index.run("read-tree", base)
        index.put(entries)
        return index.write_tree()
