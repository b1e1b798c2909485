"""What `git status` sees in one checkout, whatever the user's `status.*` settings say."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from dwp_git.git.process import Git

UNTRACKED = "??"
IGNORED = "!!"
_STATUS = (
    *("--literal-pathspecs", "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind"),
    *("--untracked-files=all", "--no-renames"),
)


class StatusEntry(NamedTuple):
    code: str
    # A nested repository, and a folder that is ignored as a whole, end in a slash.
    path: str
    # "mode oid" in HEAD; empty for an untracked path and a conflict.
    committed: str = ""
    conflicted: bool = False


class Status(NamedTuple):
    head: str | None
    entries: list[StatusEntry]
    # Folders that git could not look into.
    unreadable: list[str]


def read_status(git: Git, *options: str, env: Mapping[str, str] | None = None) -> Status:
    head, entries = None, []
    done = git.run(*_STATUS, *options, env={**(env or {}), "LANGUAGE": "C"})
    for line in os.fsdecode(done.stdout).split("\0")[:-1]:
        if line.startswith("# branch.oid ") and not line.endswith("(initial)"):
            head = line.split()[2]
        elif line[0] != "#":
            entries.append(_entry(line))
    # Git only warns of these, and only in words.
    unreadable = re.findall("could not open directory '(.*)'", os.fsdecode(done.stderr))
    return Status(head, entries, unreadable)


def untracked_paths(git: Git) -> list[str]:
    """Returns the files that git neither tracks nor ignores, or none if there is no checkout."""
    return (git.query("ls-files", "-z", "--others", "--exclude-standard") or "").split("\0")[:-1]


def _entry(line: str) -> StatusEntry:
    if line[0] in "?!":
        return StatusEntry(line[0] * 2, line[2:])
    if line[0] == "u":
        return StatusEntry(line[2:4], line.split(" ", 10)[10], conflicted=True)
    _, code, _, mode, _, _, oid, _, path = line.split(" ", 8)
    return StatusEntry(code.replace(".", " "), path, f"{mode} {oid}")
