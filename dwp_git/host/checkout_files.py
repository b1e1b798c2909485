"""Files of the checkout that set-up reads and writes. A clone may bring any of them as a link."""

import os
import stat

from dwp_git.errors import DwpError
from dwp_git.files import resolve_inside, write_atomically


def checkout_path(root: str, relative: str) -> str | None:
    """Returns the real path, or None if a link leads it out of the working tree or into `.git`."""
    path = resolve_inside(root, relative)
    if path is None:
        return None
    parts = os.path.relpath(path, os.path.realpath(root)).lower().split(os.sep)
    return None if ".git" in parts else path


def require_checkout_path(root: str, relative: str) -> str:
    path = checkout_path(root, relative)
    if path is None:
        raise DwpError(
            f"a symbolic link leads {relative} out of the working tree",
            hint="replace the link with a real file or folder, and run the command again",
        )
    return path


def rewrite(path: str, data: bytes) -> None:
    """Replaces a user's file, and keeps its permissions."""
    mode = stat.S_IMODE(os.stat(path).st_mode) if os.path.exists(path) else None
    write_atomically(path, data, mode=mode)
