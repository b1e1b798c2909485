"""Durable writes, and paths that stay where they belong."""

import os
from contextlib import suppress

from dwp_git.errors import DwpError

SHIPPED = os.path.join(os.path.dirname(__file__), "shipped")


def read_bytes(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def read_if_present(path: str) -> bytes | None:
    try:
        return read_bytes(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def list_folder(path: str) -> list[str]:
    """Sorted names; a missing folder is empty."""
    try:
        return sorted(os.listdir(path))
    except (FileNotFoundError, NotADirectoryError):
        return []


def write_atomically(
    path: str, data: bytes, *, mode: int | None = None, durable: bool = True
) -> None:
    """Readers see the old file or the new one. `durable=False` is for what can be rebuilt."""
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    # One fixed name, so the next write clears a crash's leftover. Writers that race hold a lock.
    temporary = os.path.join(folder, f".{name}.tmp")
    remove_if_present(temporary)
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            file.flush()
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            if durable:
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        remove_if_present(temporary)
        raise
    if durable:
        sync_folder(folder)


def write_at(path: str, offset: int, data: bytes, *, durable: bool = True) -> None:
    """Makes `data` the end of the file from `offset` on."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    with open(descriptor, "wb") as file:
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
    """The real path of `relative`, or None if `..` or a symlink leads it out of `root`."""
    if "\0" in relative:
        return None
    base = os.path.realpath(root)
    path = os.path.realpath(os.path.join(base, relative))
    return path if path == base or path.startswith(base + os.sep) else None


def require_inside(root: str, relative: str) -> str:
    path = resolve_inside(root, relative)
    if path is None:
        raise DwpError(
            f"{relative} leads outside {root}",
            hint="use a path without `..`, and replace any symbolic link on it with the real thing",
        )
    return path
