"""Seeing which files a command reads and which folders it lists, by their access times."""

import os
from collections.abc import Iterable
from contextlib import suppress

from dwp_git.files import read_bytes

# Most file systems note a read only if the last one is older than the last write.
_UNREAD = 10**9


def mark_unread(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(FileNotFoundError):  # a sparse checkout leaves files out
            os.utime(path, ns=(_UNREAD, os.lstat(path).st_mtime_ns), follow_symlinks=False)


def was_read(path: str) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.lstat(path).st_atime_ns != _UNREAD
    return False


def notes_reads(file: str) -> bool:
    """Returns whether the file system of this small file does; one with `noatime` does not."""
    mark_unread([file])
    is_marked = not was_read(file)
    read_bytes(file)
    return is_marked and was_read(file)
