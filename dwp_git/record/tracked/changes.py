"""What the index, or a commit, does to the record files of tracked plans."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dwp_git.git.repository import Repository
from dwp_git.git.streams import AS_STORED
from dwp_git.record.store import layout

_RAW = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev")


class RecordChange(NamedTuple):
    commit: str | None  # None for the index
    plan: str
    name: str
    old: str | None  # blob ids; None where the file is absent
    new: str | None
    regular: bool  # whether the new entry is a file, not a link or a submodule

    @property
    def path(self) -> str:
        return f"{layout.PLANS}/{self.plan}/{self.name}"


def _changes(fields: list[str], commit: str | None = None) -> Iterator[RecordChange]:
    remaining = iter(fields)
    for field in remaining:
        if not field.startswith(":"):
            commit = field
            continue
        old_mode, mode, old, new, _ = field[1:].split()
        plan, _, name = next(remaining).removeprefix(f"{layout.PLANS}/").partition("/")
        if layout.is_guarded(name) and (old, old_mode[:3]) != (new, mode[:3]):
            before = old if old_mode.startswith("100") else None
            after = new if mode != "000000" else None
            yield RecordChange(commit, plan, name, before, after, mode.startswith("100"))


def staged_changes(repo: Repository, parent: str, env: Mapping[str, str]) -> list[RecordChange]:
    """Returns how the index changes record files.

    `env` names the index, which under `commit -a` or `commit PATH` is not the usual one.
    """
    command = ("diff-index", "--cached", "--ita-invisible-in-index", *_RAW, parent)
    return list(_changes(repo.git.fields(*command, "--", layout.PLANS, env=env)))


def committed_changes(repo: Repository, *revisions: str) -> list[RecordChange]:
    """Returns how commits change record files, newest first.

    `revisions` are rev-list's arguments. A merge is compared with each parent.
    """
    # Given the path, rev-list would hide a merge that drops one side's lines.
    commits = repo.git.run("rev-list", "--topo-order", *revisions, "--", env=AS_STORED).stdout
    command = ("diff-tree", "--stdin", "--root", "-m", *_RAW, "--", layout.PLANS)
    return list(_changes(repo.git.fields(*command, stdin=commits, env=AS_STORED)))


def changes_between(repo: Repository, old: str, new: str) -> list[RecordChange]:
    """Returns how record files differ between two commits, or nothing if either is unknown here."""
    command = ("diff-tree", *_RAW, f"{old}^{{commit}}", f"{new}^{{commit}}", "--", layout.PLANS)
    listed = repo.git.run(*command, env=AS_STORED, check=False).stdout
    return list(_changes(os.fsdecode(listed).split("\0")[:-1], new))


def read_blob(repo: Repository, name: str) -> bytes | None:
    done = repo.git.run("cat-file", "blob", name, env=AS_STORED, check=False)
    return None if done.returncode else done.stdout


def was_fetched(repo: Repository, blob: str, path: str) -> bool:
    """Returns whether a commit that came from another repository has this blob at this path."""
    search = ("log", "-1", "--format=%H", "--no-patch", "-m", f"--find-object={blob}")
    fetched = ("--ignore-missing", "--remotes", "FETCH_HEAD")
    return bool(repo.git.query(*search, *fetched, "--", f":(literal){path}"))
