"""What commits change, as digests of lines, so that a change is known again after a rebase."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any, NamedTuple
lazy from tempfile import TemporaryFile

from dwp_git.git.repository import Repository
from dwp_git.git.streams import AS_STORED, blobs_over, conversation

# By path: `digest`, of the changed lines in their order, and the marks `added` and `removed`.
Patch = dict[str, dict[str, Any]]

_MOST_LINES = 50_000
# A larger file is known by its blobs alone, since git would hold it in memory to find its lines.
_LARGEST_DIFFED = 16 << 20
_MARK_LENGTH = 12
_COMMIT = re.compile(rb"[0-9a-f]{40,64}\n")
_MODE = re.compile(rb"(old|deleted file|new|new file) mode (\d+)\n")
_BLOBS = re.compile(rb"index (\w+)\.\.(\w+)")
# Spelled out, so that no setting or attribute makes two clones see different lines.
_DIFF = (
    *("diff-tree", "--stdin", "--always", "--root", "-r", "--no-renames"),
    "--ignore-submodules=none",
)
_AS_LINES = (
    *("--patch", "--unified=0", "--text", "--no-prefix", "--full-index", "--no-ext-diff"),
    *("--no-textconv", "--diff-algorithm=myers", "--indent-heuristic", "--submodule=short"),
)
_NO_PLANS = ":(top,exclude).dwp/plans/"


class _Entry(NamedTuple):
    """One changed file of a commit, with its old and its new side."""

    commit: str
    path: str
    modes: tuple[str, str]
    blobs: tuple[str, str]

    def facts(self) -> dict[str, Any]:
        """Returns the change as a `Patch` holds it, with the blobs in place of the lines."""
        removed, added = (
            [*[f"mode {mode}"] * (self.modes[0] != self.modes[1]), f"blob {blob}"]
            if blob.strip("0")
            else []
            for mode, blob in zip(self.modes, self.blobs, strict=True)
        )
        digest = sha256(" ".join([*self.modes, *self.blobs]).encode()).hexdigest()
        return {"digest": digest, "added": added, "removed": removed}


def line_mark(line: bytes) -> str:
    """Returns a short digest that stands for a line, or an empty one for a blank line."""
    return sha256(line.removesuffix(b"\n")).hexdigest()[:_MARK_LENGTH] if line.strip() else ""


def unquoted(name: bytes) -> str:
    """Returns a path that git printed without `-z`, and may have quoted."""
    return os.fsdecode(codecs.escape_decode(name[1:-1])[0] if name[:1] == b'"' else name)


class _File:
    def __init__(self) -> None:
        self.running = sha256()
        self.marks: dict[bytes, list[str]] = {b"-": [], b"+": []}
        self.modes: dict[bytes, list[str]] = {b"-": [], b"+": []}
        self.blobs: dict[bytes, list[str]] = {b"-": [], b"+": []}
        self.lines = 0
        self.in_header = True

    def take(self, line: bytes) -> None:
        if line.startswith(b"@@"):
            self.in_header = False
        elif self.in_header:
            self._take_header(line)
        elif line[:1] in b"+-\\":
            self.running.update(line)
            self.lines += 1
            if self.lines <= _MOST_LINES and line[:1] in self.marks:
                self.marks[line[:1]].append(line_mark(line[1:]))

    def _take_header(self, line: bytes) -> None:
        if mode := _MODE.fullmatch(line):
            self.running.update(line)
            self.modes[b"+" if mode[1].startswith(b"new") else b"-"].append(mode[2].decode())
        elif blobs := _BLOBS.match(line):
            for sign, blob in zip((b"-", b"+"), blobs.groups(), strict=True):
                if blob.strip(b"0"):
                    self.blobs[sign].append(f"blob {blob.decode()}")

    def facts(self) -> dict[str, Any]:
        marks = self.marks if self.lines <= _MOST_LINES else self.blobs
        removed, added = (
            [*(f"mode {mode}" for mode in self.modes[sign]), *marks[sign]] for sign in (b"-", b"+")
        )
        return {"digest": self.running.hexdigest(), "added": added, "removed": removed}


def _parsed(lines: Iterable[bytes]) -> Iterator[tuple[str, Patch]]:
    commit, file = "", _File()
    files: dict[str, _File] = {}
    for line in lines:
        if line.startswith(b"diff --git "):
            twice = line.removeprefix(b"diff --git ")
            # A file that becomes a link has two sections.
            file = files.setdefault(unquoted(twice[: len(twice) // 2 - 1]), _File())
            file.in_header = True
        elif _COMMIT.fullmatch(line):
            if commit:
                yield commit, {path: each.facts() for path, each in files.items()}
            commit, files = line.decode().strip(), {}
        else:
            file.take(line)
    if commit:
        yield commit, {path: each.facts() for path, each in files.items()}


def _listed(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def _large_files(repo: Repository, commits: list[str]) -> list[_Entry]:
    """Returns the changes of these commits that have a side too large to diff."""
    raw = (*_DIFF, "--raw", "-z", "--no-abbrev", "--", _NO_PLANS)
    fields = iter(repo.git.fields(*raw, stdin=_listed(commits), env=AS_STORED))
    entries, commit = [], ""
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old, new, _ = field[1:].split()
            entries.append(_Entry(commit, next(fields), (old_mode, new_mode), (old, new)))
        else:
            commit = field
    large = blobs_over(repo.git, (blob for each in entries for blob in each.blobs), _LARGEST_DIFFED)
    return [entry for entry in entries if not large.isdisjoint(entry.blobs)]


def _diffed(repo: Repository, commits: list[str], skipped: list[str]) -> dict[str, Patch]:
    exclusions = (_NO_PLANS, *(f":(top,exclude,literal){path}" for path in skipped))
    with TemporaryFile() as listed:
        listed.write(_listed(commits))
        listed.seek(0)
        with conversation(repo.git, *_DIFF, *_AS_LINES, "--", *exclusions, stdin=listed) as (
            _,
            said,
        ):
            return dict(_parsed(said))


def patches_of(repo: Repository, commits: list[str]) -> dict[str, Patch]:
    """Returns what each commit changes outside plan folders. A merge changes nothing of its own."""
    found: dict[str, Patch] = {commit: {} for commit in commits}
    large: dict[str, Patch] = {}
    for entry in _large_files(repo, commits) if commits else ():
        large.setdefault(entry.commit, {})[entry.path] = entry.facts()
    if usual := [commit for commit in commits if commit not in large]:
        found |= _diffed(repo, usual, [])
    for commit, files in large.items():
        found[commit] = _diffed(repo, [commit], list(files)).get(commit, {}) | files
    return found


def paths_of(repo: Repository, commits: list[str]) -> dict[str, list[str]]:
    """Returns the paths that each commit changes, with one git process. A merge changes none."""
    found: dict[str, list[str]] = {commit: [] for commit in commits}
    names = ("diff-tree", "--stdin", "--root", "-r", "-z", "--name-only", "--no-renames")
    paths: list[str] = []
    for field in repo.git.fields(*names, stdin=_listed(commits), env=AS_STORED) if commits else ():
        if field in found:
            paths = found[field]
        else:
            paths.append(field)
    return found
