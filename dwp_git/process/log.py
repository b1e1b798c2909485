"""Keeping a process's output: masked, within a size limit, in bounded memory."""

import codecs
import os

from dwp_git.files import make_folder
from dwp_git.model.secrets import Masker

HEAD_BYTES = 90_000_000
TAIL_BYTES = 10_000_000


class Tail:
    """The last `size` bytes of a stream."""

    def __init__(self, size: int):
        self.size = size
        self.dropped = 0
        self._kept = bytearray()

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        if (excess := len(self._kept) - self.size) > 0:
            del self._kept[:excess]
            self.dropped += excess

    def data(self) -> bytes:
        return bytes(self._kept)

    def masked(self, masker: Masker) -> str:
        """Returns the masked text. After a cut its start is left out, since it may end a secret."""
        text = self._kept.decode(errors="replace")
        return masker.mask(text, start=masker.reach if self.dropped else 0)


class Log:
    """One file for `streams` streams. The head is written as it comes, the tails at `close`."""

    def __init__(self, path: str, masker: Masker, streams: int = 1):
        make_folder(os.path.dirname(path), durable=False)
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        self.room = HEAD_BYTES
        self.failure: OSError | None = None
        self.streams = [_Stream(self, masker, TAIL_BYTES // streams) for _ in range(streams)]

    def write(self, text: str) -> None:
        """Appends text.

        An error is kept for later, so that a full disk does not end the logged process.
        """
        data = text.encode(errors="surrogateescape")
        try:
            while data:
                data = data[os.write(self._descriptor, data) :]
        except OSError as error:
            self.failure = error

    def close(self, last_words: str = "") -> None:
        for stream in self.streams:
            stream.finish()
        self.write(last_words)
        os.close(self._descriptor)


class _Stream:
    """One output stream.

    It is masked on its own, since another stream's output may arrive in the middle of a secret.
    """

    def __init__(self, log: Log, masker: Masker, tail_size: int):
        self._log = log
        self._masker = masker
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._unsettled = ""
        self._tail = Tail(tail_size)

    def __call__(self, chunk: bytes) -> None:
        if self._log.room <= 0:
            self._tail.add(chunk)
            return
        self._log.room -= len(chunk)
        text = self._unsettled + self._decoder.decode(chunk)
        cut = self._masker.settled(text)
        self._unsettled = text[cut:]
        self._log.write(self._masker.mask(text[:cut]))

    def finish(self) -> None:
        if self._tail.dropped:
            self._log.write(f"\n[git dwp cut about {self._tail.dropped:,} bytes of output here]\n")
            self._log.write(self._tail.masked(self._masker))
        else:
            rest = self._decoder.decode(self._tail.data(), final=True)
            self._log.write(self._masker.mask(self._unsettled + rest))
