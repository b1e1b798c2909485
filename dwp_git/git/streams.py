"""Running git on more input or output than should be held in memory."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import IO
lazy from tempfile import TemporaryFile

from dwp_git.git.process import Git, GitError

# A replacement ref could show us another object than the one that other clones get.
AS_STORED = {"GIT_NO_REPLACE_OBJECTS": "1"}
# Past this size git streams a blob too, and diffs it as a binary file, instead of holding it.
STREAMING = ("-c", "core.bigFileThreshold=8m")
_CHUNK = 1 << 18


@contextmanager
def conversation(
    git: Git, *arguments: str, stdin: IO[bytes] | None = None
) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yields git's input and its output, all of which must be read. Raises if git fails."""
    with git.open(*STREAMING, *arguments, env=AS_STORED, stdin=stdin) as process:
        given = stdin or process.stdin
        assert given and process.stdout
        try:
            with suppress(BrokenPipeError):  # git has failed, and will say why
                yield given, process.stdout
        finally:
            with suppress(BrokenPipeError):
                given.close()
        assert process.stderr
        said = process.stderr.read()
    if process.returncode:
        raise GitError(arguments, subprocess.CompletedProcess((), process.returncode, b"", said))


def fed(git: Git, *arguments: str, chunks: Iterable[bytes]) -> str:
    """Feeds a command that says little before it has read everything, and returns its output."""
    answer = b""
    with conversation(git, *arguments) as (given, said):
        for chunk in chunks:
            given.write(chunk)
        given.close()
        answer = said.read()
    return answer.decode().strip()


def spooled(git: Git, *arguments: str) -> IO[bytes]:
    """Returns git's output as a temporary file, for the caller to read and close.

    Unlike a pipe, it lets git end, and the caller's locks go, however slowly it is read.
    """
    with ExitStack() as unless_whole:
        file = unless_whole.enter_context(TemporaryFile())
        with conversation(git, *arguments) as (_, said):
            file.writelines(pieces_of(said))
        file.seek(0)
        unless_whole.pop_all()
        return file


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    """Yields a file's lines, a long one in several pieces."""
    return iter(partial(file.readline, _CHUNK), b"")


def blobs_over(git: Git, blobs: Iterable[str], most: int) -> set[str]:
    """Returns those of the blobs that have more than `most` bytes. A missing one has none."""
    asked = "".join(f"{blob}\n" for blob in blobs).encode()
    listing = ("cat-file", "--batch-check=%(objectname) %(objectsize)")
    rows = map(str.split, git.text(*listing, stdin=asked, env=AS_STORED).splitlines())
    return {blob for blob, size in rows if size.isdecimal() and int(size) > most}


def small_blob(git: Git, name: str, most: int) -> bytes | None:
    """Returns a blob's content, or None if it has more than `most` bytes."""
    with conversation(git, "cat-file", "blob", name) as (_, said):
        content = said.read(most + 1)
        while said.read(_CHUNK):
            pass
    return content if len(content) <= most else None


def holds_checkout_of(git: Git, oid: str, path: str, *, or_beginning: bool = False) -> bool:
    """Returns whether the file at `path` is what checking out the blob would write there.

    With `or_beginning`, the file may also be cut short.
    """
    same = True
    with (
        open(os.path.join(git.folder, path), "rb") as file,
        conversation(git, "cat-file", "--filters", f"--path={path}", oid) as (_, said),
    ):
        while expected := said.read(_CHUNK):
            found = file.read(len(expected))
            same = same and (expected.startswith(found) if or_beginning else expected == found)
        return same and not file.read(1)
