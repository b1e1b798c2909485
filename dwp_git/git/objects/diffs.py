"""Diffs for a person or a reviewer to read, whose size is bounded whatever the files hold."""

import os
from collections.abc import Iterable, Sequence

from dwp_git.git.objects.trees import differences
from dwp_git.git.process import Git
from dwp_git.git.streams import blobs_over, pieces_of, spooled

# No reader gets through more, and git holds a file in memory to find its lines.
_MOST_BYTES = 8 << 20
_HEADER = b"diff --git "
_LEFT_OUT = b"[git dwp left out this file's change, which is too large to show]\n"


def readable_diff(git: Git, old: str, new: str, paths: Sequence[str] = ()) -> bytes:
    """Returns the diff of `paths`, or of all files. A change that does not fit is only named."""
    sides = {
        each.path: (each.old.split()[1], each.new.split()[1])
        for each in differences(git, old, new)
        if not paths or each.path in paths
    }
    large_blobs = blobs_over(git, (blob for pair in sides.values() for blob in pair), _MOST_BYTES)
    large = [path for path, pair in sides.items() if not large_blobs.isdisjoint(pair)]
    pathspecs = [f":(top,literal){path}" for path in paths]
    pathspecs += [f":(top,exclude,literal){path}" for path in large]
    with spooled(git, "diff-tree", "-r", "-M", "--patch", old, new, "--", *pathspecs) as patch:
        shown = _fitting(pieces_of(patch))
    named = (_HEADER + os.fsencode(f"a/{path} b/{path}\n") + _LEFT_OUT for path in large)
    return b"".join([shown, *named])


def _fitting(patch: Iterable[bytes]) -> bytearray:
    """Keeps each file's change whole or not at all, so that a long one hides none after it."""
    shown, body_start, fits = bytearray(), 0, True
    for piece in patch:
        if piece.startswith(_HEADER):
            shown += piece
            body_start, fits = len(shown), True
        elif fits and len(shown) + len(piece) <= _MOST_BYTES:
            shown += piece
        elif fits:
            shown[body_start:], fits = _LEFT_OUT, False
    return shown
