"""What commits change, as digests of lines, so that a change is known again after a rebase."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

from dwp_git.git.repository import Repository
from dwp_git.git.streams import AS_STORED, conversation

# By path: `digest`, of the changed lines in their order, and the marks `added` and `removed`.
Patch = dict[str, dict[str, Any]]

_MOST_LINES = 50_000
_MARK_LENGTH = 12
_COMMIT = re.compile(rb"[0-9a-f]{40,64}\n")
_MODE = re.compile(rb"(old|deleted file|new|new file) mode (\d+)\n")
_BLOBS = re.compile(rb"index (\w+)\.\.(\w+)")
# Spelled out, so that no setting or attribute makes two clones see different lines.
_DIFF = (
    *("diff-tree", "--stdin", "--always", "--root", "-r", "--patch", "--unified=0", "--text"),
    *("--no-renames", "--no-prefix", "--full-index", "--no-ext-diff", "--no-textconv"),
    *("--diff-algorithm=myers", "--indent-heuristic", "--submodule=short"),
    *("--ignore-submodules=none", "--", ":(top,exclude).dwp/plans/"),
)


def line_mark(line: bytes) -> str:
    """Stands for a line without giving its text away. Blank lines all have the empty mark."""
    return sha256(line.removesuffix(b"\n")).hexdigest()[:_MARK_LENGTH] if line.strip() else ""


def unquoted(name: bytes) -> str:
    """A path as git prints it where there is no `-z`."""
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


def patches_of(repo: Repository, commits: list[str]) -> dict[str, Patch]:
    """One git process for all. A merge changes nothing of its own, and plan folders never count."""
    from tempfile import TemporaryFile

    found: dict[str, Patch] = {commit: {} for commit in commits}
    if commits:
        with TemporaryFile() as listed:
            listed.write("".join(f"{commit}\n" for commit in commits).encode())
            listed.seek(0)
            with conversation(repo.git, *_DIFF, stdin=listed) as (_, said):
                found.update(_parsed(said))
    return found


def paths_of(repo: Repository, commits: list[str]) -> dict[str, list[str]]:
    """Returns the paths that each commit changes, with one git process. A merge changes none."""
    found: dict[str, list[str]] = {commit: [] for commit in commits}
    names = ("diff-tree", "--stdin", "--root", "-r", "-z", "--name-only", "--no-renames")
    listed = "".join(f"{commit}\n" for commit in commits).encode()
    paths: list[str] = []
    for field in repo.git.fields(*names, stdin=listed, env=AS_STORED) if commits else ():
        if field in found:
            paths = found[field]
        else:
            paths.append(field)
    return found
