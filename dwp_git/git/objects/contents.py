"""Reading the contents of many objects through one git process."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dwp_git.files import chunks_of
from dwp_git.git.process import Git
from dwp_git.git.streams import conversation


class StoredObject(NamedTuple):
    id: str
    chunks: Iterator[bytes]  # they can be read until the next object is taken

    def read(self) -> bytes:
        return b"".join(self.chunks)


def stored_objects(git: Git, names: Iterable[str]) -> Iterator[StoredObject | None]:
    """Yields the object that each name stands for, or None where there is none."""
    with conversation(git, "cat-file", "--batch") as (ask, answer):
        for name in names:
            ask.write(f"{name}\n".encode())
            ask.flush()
            header = answer.readline().split()
            if not (header and header[-1].isdigit()):
                yield None
                continue
            chunks = chunks_of(answer, int(header[-1]))
            yield StoredObject(header[0].decode(), chunks)
            for _ in chunks:  # what the caller has left unread
                pass
            answer.read(1)
