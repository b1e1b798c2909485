"""Making a commit from bytes, with no index, no filters and no identity of the user's."""

import os
import time
from collections.abc import Iterable, Iterator

from dwp_git.files import list_folder, read_if_present, remove_if_present
from dwp_git.git.objects.trees import OUR_EMAIL, OUR_NAME
from dwp_git.git.refs import clear_stale_lock
from dwp_git.git.repository import Repository
from dwp_git.git.streams import fed

_SCRATCH_REF = "refs/dwp/scratch"


def _quoted(name: str) -> bytes:
    escaped = os.fsencode(name).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return b'"%s"' % escaped.replace(b"\n", b"\\n")


def new_file(name: str, size: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    yield b"M 100644 inline %s\ndata %d\n" % (_quoted(name), size)
    yield from chunks


def known_file(name: str, blob: str) -> bytes:
    return b"M 100644 %s %s\n" % (blob.encode(), _quoted(name))


def _remove_crash_reports(repo: Repository) -> None:
    """Removes the crash reports that name our committer.

    fast-import leaves one when the process that feeds it is killed.
    """
    for name in list_folder(repo.git_dir):
        if name.startswith("fast_import_crash_"):
            path = os.path.join(repo.git_dir, name)
            if f"<{OUR_EMAIL}>".encode() in (read_if_present(path) or b""):
                remove_if_present(path)


def import_commit(
    repo: Repository, message: str, parent: str | None, edits: Iterable[bytes], ref: str | None
) -> str:
    """Makes a commit from fast-import's `edits` to the parent's tree, and returns its id.

    If `ref` is given, it is fast-forwarded to the commit.
    """

    def stream() -> Iterator[bytes]:
        yield f"commit {ref or _SCRATCH_REF}\nmark :1\n".encode()
        yield f"committer {OUR_NAME} <{OUR_EMAIL}> {int(time.time())} +0000\n".encode()
        yield b"data %d\n%s\n" % (len(message.encode()), message.encode())
        if parent:
            yield f"from {parent}\n".encode()
        yield from edits
        yield b"\nget-mark :1\n"
        if ref is None:
            yield f"reset {_SCRATCH_REF}\n".encode()  # so that no ref is left
        yield b"done\n"

    _remove_crash_reports(repo)
    if ref:
        clear_stale_lock(repo, ref)
    command = ("-c", "pack.compression=1", "fast-import", "--quiet", "--done")
    return fed(repo.git, *command, chunks=stream())
