"""What a command printed, once it has ended. It may be too much to hold in memory."""

import os
import weakref
from collections.abc import Iterable, Iterator
from hashlib import sha256
from tempfile import SpooledTemporaryFile
from typing import IO

_MOST_HELD = 1 << 20
_BLOCK = 1 << 17


def blocks_of(file: IO[bytes]) -> Iterator[bytes]:
    """Yields the rest of a file in blocks, which end with a line unless that is very long."""
    while block := file.read(_BLOCK):
        yield block + file.readline(_BLOCK)


class SavedLog:
    """A large log lies in a temporary file, which goes with this object."""

    def __init__(self, chunks: Iterable[bytes]):
        self._file = SpooledTemporaryFile(_MOST_HELD)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        hashed = sha256()
        for chunk in chunks:
            self._file.write(chunk)
            hashed.update(chunk)
        self.digest = f"sha256:{hashed.hexdigest()}"
        self.excerpt = self._both_ends()

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        yield from blocks_of(self._file)

    def _both_ends(self) -> bytes:
        """Returns all of a small log, and the beginning and the end of a large one."""
        left_out, half = self._file.tell() - _MOST_HELD, _MOST_HELD // 2
        self._file.seek(0)
        if left_out <= 0:
            return self._file.read()
        beginning = self._file.read(half)
        self._file.seek(-half, os.SEEK_END)
        mark = f"\n[git dwp cut {left_out:,} bytes of output here]\n"
        return beginning + mark.encode() + self._file.read()
