"""Finding out whether a program or a command can be started, without starting it."""

import os
import shlex
import subprocess
from contextlib import suppress

from dwp_git.errors import DwpError


def _asked_of_sh(*arguments: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["/bin/sh", *arguments], input=b"", capture_output=True)


def syntax_error(command: str) -> str | None:
    """Returns what sh says against the command, without running it."""
    done = _asked_of_sh("-n", "-c", "--", command)
    return done.stderr.decode(errors="replace").strip() if done.returncode else None


def on_path(name: str) -> str | None:
    """Returns the absolute path of a program on PATH, since the agent starts in another folder."""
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
        mend = f"chmod +x {shlex.quote(path)}"
        raise DwpError(f"the program {name} is not executable", hint=mend)
    _require_interpreter(name, path)
    return path


def _require_interpreter(name: str, path: str) -> None:
    """Refuses a script whose interpreter is missing.

    The shell would only say that the script itself is "not found".
    """
    first_line = ""
    with suppress(PermissionError), open(path, "rb") as file:
        first_line = os.fsdecode(file.readline(256))
    if not first_line.startswith("#!"):
        return
    if first_line.endswith("\r\n"):
        raise DwpError(
            f"the script {name} has CRLF line endings, so it cannot be started",
            hint=f"perl -pi -e 's/\\r$//' {shlex.quote(path)}",
        )
    for interpreter in first_line[2:].split()[:1]:
        if not os.path.exists(interpreter):
            raise DwpError(
                f"the script {name} needs {interpreter}, which does not exist",
                hint="install that, or mend the script's first line",
            )
