"""Merging two versions of a text file that both only added lines, as to a changelog."""

import posixpath
import re

# Their order or punctuation carries meaning, or a tool must write them.
_NEVER_MERGED = re.compile(
    r".*\.(?:json[c5]?|ipynb|lockb?|lockfile|resolved)|.*[-.]lock\.\w+|go\.(?:work\.)?sum", re.I
)


def may_keep_both(path: str) -> bool:
    return not _NEVER_MERGED.fullmatch(posixpath.basename(path))


def keep_both(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Returns the file with both sides' new lines, ours first; None if a side did more than add.

    `git merge-file --union` would drop the lines that two additions have in common.
    """
    if any(b"\0" in version for version in (base, ours, theirs)):
        return None
    ending = b"\r\n" if b"\r\n" in ours + theirs else b"\n"
    old, *sides = (_lines(version, ending) for version in (base, ours, theirs))
    first, second = (_additions(old, side) for side in sides)
    if first is None or second is None:
        return None
    merged: list[bytes] = []
    for place in range(len(old) + 1):
        merged += _joined(first.get(place, []), second.get(place, [])) + old[place : place + 1]
    return b"".join(merged)


def _lines(text: bytes, ending: bytes) -> list[bytes]:
    whole = text if not text or text.endswith(b"\n") else text + ending
    return whole.splitlines(keepends=True)


def _additions(old: list[bytes], new: list[bytes]) -> dict[int, list[bytes]] | None:
    """Returns the lines that `new` has before each line of `old`; None unless it has them all."""
    added: dict[int, list[bytes]] = {}
    place = 0
    for line in new:
        if place < len(old) and line == old[place]:
            place += 1
        else:
            added.setdefault(place, []).append(line)
    return added if place == len(old) else None


def _joined(first: list[bytes], second: list[bytes]) -> list[bytes]:
    """Joins two additions at one place. A heading that both begin with stands once."""
    if first == second:
        return first
    shared = 0
    for line, other in zip(first, second, strict=False):
        if line != other or not (line.isspace() or line.startswith(b"#")):
            break
        shared += 1
    if all(line.isspace() for line in first[:shared]):
        return first + second
    gap = first[-1:] if first[shared:] and first[-1].isspace() and second[-1].isspace() else []
    return first[: len(first) - len(gap)] + second[shared:]
