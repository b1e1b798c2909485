"""Writes files durably, and keeps paths inside their folders."""

import errno
import math
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO
lazy from hashlib import sha256

from dwp_git.errors import DwpError

SHIPPED = os.path.join(os.path.dirname(__file__), "shipped")
_LONGEST_STEM = 200
_CHUNK = 1 << 18


def read_bytes(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def read_if_present(path: str) -> bytes | None:
    try:
        return read_bytes(path)
    except FileNotFoundError, NotADirectoryError:
        return None


def read_end(path: str, size: int) -> bytes:
    """Returns the last `size` bytes of a file."""
    with open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - size))
        return file.read()


def chunks_of(file: IO[bytes], size: int) -> Iterator[bytes]:
    """Yields the file's next `size` bytes, or as many as it has."""
    while size and (chunk := file.read(min(_CHUNK, size))):
        size -= len(chunk)
        yield chunk


def digest_of_file(path: str, most: float = math.inf) -> str | None:
    """Returns `sha256:HEX` for a regular file of at most `most` bytes, and otherwise None."""
    try:
        status = os.stat(path)
    except FileNotFoundError, NotADirectoryError:
        return None
    if not stat.S_ISREG(status.st_mode) or status.st_size > most:
        return None
    # `hashlib.file_digest` clears a 256 KiB buffer for each file, and most of ours are tiny.
    running = sha256()
    with open(path, "rb", buffering=0) as file:
        for chunk in chunks_of(file, status.st_size):
            running.update(chunk)
    return f"sha256:{running.hexdigest()}"


def list_folder(path: str) -> list[str]:
    """Returns the sorted names in a folder, or none if it is missing."""
    try:
        return sorted(os.listdir(path))
    except FileNotFoundError, NotADirectoryError:
        return []


def write_atomically(
    path: str, data: bytes | Iterable[bytes], *, mode: int | None = None, durable: bool = True
) -> None:
    """Replaces a file in one step. `durable=False` skips fsync, for what can be rebuilt."""
    folder, temporary = os.path.dirname(path), temporary_for(path)
    make_folder(folder, durable=durable)
    remove_if_present(temporary)
    try:
        with _naming(path), open(temporary, "xb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            if durable:
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    if durable:
        sync_folder(folder)


def temporary_for(path: str) -> str:
    """Returns the temporary name under which a file is written.

    It is fixed, so that the next write clears a crash's leftover. Racing writers hold a lock.
    """
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{shortened(name)}.tmp")


def shortened(name: str) -> str:
    """Returns the end of a file name, short enough to take a prefix and a suffix."""
    return os.fsencode(name)[-_LONGEST_STEM:].decode(errors="ignore")


def make_folder(path: str, *, durable: bool = True) -> None:
    """Makes a folder and those above it. With `durable`, they outlive a power cut.

    It never makes a `.git`: if that is missing, the repository has been moved away.
    """
    if os.path.isdir(path):
        return
    if os.path.basename(path) == ".git":
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    make_folder(os.path.dirname(path) or os.curdir, durable=durable)
    os.makedirs(path, exist_ok=True)
    if durable:
        sync_folder(os.path.dirname(path) or os.curdir)


@contextmanager
def _naming(path: str) -> Iterator[None]:
    """Adds the path to an OSError, since a write to an open file fails without naming it."""
    try:
        yield
    except OSError as error:
        error.filename = path
        raise


def write_at(path: str, offset: int, data: bytes, *, durable: bool = True) -> None:
    """Makes `data` the end of the file from `offset` on."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    with _naming(path), open(descriptor, "wb") as file:
        file.seek(offset)
        file.write(data)
        file.truncate()
        if durable:
            os.fsync(descriptor)


def sync_folder(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove_if_present(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def resolve_inside(root: str, relative: str) -> str | None:
    """Returns the real path of `relative`, or None if `..` or a symlink leads it out of `root`."""
    if "\0" in relative:
        return None
    path = os.path.realpath(os.path.join(root, relative))
    return path if _is_under(path, root) or _is_under(path, os.path.realpath(root)) else None


def _is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)


def require_inside(root: str, relative: str) -> str:
    path = resolve_inside(root, relative)
    if path is None:
        raise DwpError(
            f"{relative} leads outside {root}",
            hint="use a path without `..`, and replace any symbolic link on it with the real thing",
        )
    return path
