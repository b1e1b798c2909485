"""Running git on more input or output than should be held in memory."""

import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from dwp_git.git.process import Git, GitError

# A replacement ref could show us another object than the one that other clones get.
AS_STORED = {"GIT_NO_REPLACE_OBJECTS": "1"}
# Past this size git streams a blob too, instead of holding it.
_STREAMING = ("-c", "core.bigFileThreshold=8m")


@contextmanager
def conversation(
    git: Git, *arguments: str, stdin: IO[bytes] | None = None
) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Gives git's input and its output, all of which must be read. Raises if git fails."""
    source = stdin or subprocess.PIPE
    with git.start(*_STREAMING, *arguments, env=AS_STORED, stdin=source) as process:
        given = stdin or process.stdin
        assert given and process.stdout
        try:
            with suppress(BrokenPipeError):  # git has failed, and will say why
                yield given, process.stdout
        except BaseException:
            process.terminate()
            raise
        finally:
            with suppress(BrokenPipeError):
                given.close()
        assert process.stderr
        said = process.stderr.read()
    if process.returncode:
        raise GitError(arguments, subprocess.CompletedProcess((), process.returncode, b"", said))


def fed(git: Git, *arguments: str, chunks: Iterable[bytes]) -> str:
    """The output of a command that says little before it has read everything."""
    answer = b""
    with conversation(git, *arguments) as (given, said):
        for chunk in chunks:
            given.write(chunk)
        given.close()
        answer = said.read()
    return answer.decode().strip()
