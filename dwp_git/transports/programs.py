"""Finding the program that a transport starts, before anything is recorded."""

import os

from dwp_git.errors import DwpError


def on_path(name: str) -> str | None:
    """Absolute, since the agent starts in another folder."""
    paths = (os.path.join(folder, name) for folder in os.get_exec_path())
    found = (path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK))
    return next(map(os.path.abspath, found), None)


def require_program(name: str, *, hint: str, relative_to: str = ".") -> str:
    if os.sep not in name:
        if path := on_path(name):
            return path
        raise DwpError(f"the program {name} is not on PATH", hint=hint)
    path = os.path.abspath(os.path.join(relative_to, os.path.expanduser(name)))
    if not os.path.isfile(path):
        raise DwpError(f"the program {name} does not exist", details=[f"no file {path}"], hint=hint)
    if not os.access(path, os.X_OK):
        import shlex

        raise DwpError(
            f"the program {name} is not executable", hint=f"chmod +x {shlex.quote(path)}"
        )
    return path
