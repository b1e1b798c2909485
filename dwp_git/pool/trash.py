"""Deleting folders. A large one takes seconds, so it is renamed and deleted in the background."""

import os
import stat
import subprocess
from collections.abc import Sequence
from contextlib import suppress
lazy from shutil import rmtree

from dwp_git.errors import DwpError
from dwp_git.files import list_folder

TRASH_PREFIX = ".dwp-trash-"
# Some build tools make their folders read-only. Files keep their modes: they may be hard links.
_DELETE = (
    'rm -rf -- "$@" 2>/dev/null || '
    '{ find "$@" -type d ! -perm -700 -exec chmod u+rwx {} ";" 2>/dev/null; rm -rf -- "$@"; }'
)


def throw_away(path: str, trash_folder: str) -> None:
    """Moves `path` into `trash_folder`, and starts deleting all the trash that is there."""
    os.rename(path, os.path.join(trash_folder, TRASH_PREFIX + os.urandom(6).hex()))
    subprocess.run(
        ["sh", "-c", f"({_DELETE}) &", "sh", *trash_in(trash_folder)],
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def trash_in(folder: str) -> list[str]:
    names = list_folder(folder)
    return [os.path.join(folder, name) for name in names if name.startswith(TRASH_PREFIX)]


def delete_now(paths: Sequence[str]) -> None:
    """Deletes files and folders, by absolute path, without following links."""
    for path in paths:
        with suppress(RecursionError):
            rmtree(path, ignore_errors=True)  # it passes over files and links
        if os.path.isdir(path) and not os.path.islink(path):
            done = subprocess.run(["sh", "-c", _DELETE, "sh", path], capture_output=True)
            if os.path.lexists(path):
                raise DwpError(
                    f"{path} cannot be deleted",
                    details=done.stderr.decode(errors="replace").splitlines()[:10],
                    hint="mend the permissions and run the command again",
                )
        elif os.path.lexists(path):
            os.unlink(path)


def size_on_disk(path: str) -> int:
    """Returns the bytes that deleting `path` would free. What cannot be read counts as nothing."""
    total, waiting = 0, [path]
    while waiting:
        with suppress(OSError):
            facts = os.lstat(current := waiting.pop())
            is_folder = stat.S_ISDIR(facts.st_mode)
            if is_folder or facts.st_nlink == 1:
                total += facts.st_blocks * 512
            if is_folder:
                waiting += (f"{current}/{name}" for name in os.listdir(current))
    return total
