"""Caches such as Python's bytecode know a file by its size and the whole second of its writing.

So two versions of a file must not share both, or a gate would judge the one before.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

# A file system's clock may be a tick behind.
_LAG_SECONDS = 0.02


class Stamp(NamedTuple):
    second: int
    size: int


def _stamps(root: str, paths: Iterable[str]) -> Iterator[tuple[str, Stamp]]:
    for path in paths:
        with suppress(OSError):
            stat = os.lstat(os.path.join(root, path))
            yield path, Stamp(int(stat.st_mtime), stat.st_size)


def is_this_second(mtime: float) -> bool:
    """Returns whether a file that is written now could get the same whole second."""
    return int(mtime) in (int(time.time() - _LAG_SECONDS), int(time.time()))


def fresh_stamps(root: str, paths: Iterable[str]) -> dict[str, Stamp]:
    """Returns the stamps of those files that were written in this very second."""
    return {path: stamp for path, stamp in _stamps(root, paths) if is_this_second(stamp.second)}


def outwait(stamps: Iterable[Stamp]) -> None:
    """Returns once no file that is written can get one of these stamps."""
    latest = max((stamp.second for stamp in stamps), default=0)
    time.sleep(max(0, latest + 1 + _LAG_SECONDS - time.time()))


def tell_apart(root: str, earlier: dict[str, Stamp]) -> bool:
    """Touches the rewritten files that look as they did. False if there are none."""
    alike = {path: stamp for path, stamp in _stamps(root, earlier) if stamp == earlier[path]}
    outwait(alike.values())
    for path in alike:
        os.utime(os.path.join(root, path), follow_symlinks=False)
    return bool(alike)
