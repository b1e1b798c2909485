"""Finding out whether an addon is on this machine. Detection only reads."""

import os
import re
import signal
import subprocess
from contextlib import suppress
from threading import Timer
from typing import IO
lazy from tempfile import TemporaryFile

from dwp_git.git.process import clean_environment
from dwp_git.host.config import load_document, parse_document
from dwp_git.host.descriptors import Descriptor

SECONDS = 10
_MOST_OUTPUT = 1_000_000
# A descriptor has room for one interface. These change nothing that we use.
_LATER_INTERFACES = {"herdr": (2,)}


class Unusable(Exception):
    """The addon contributes nothing; the text says why."""


class Undetected(Unusable):
    pass


def detect(descriptor: Descriptor, root: str) -> None:
    """Returns if the addon is present and on the pinned interface; else raises `Unusable`."""
    printed = b""
    if not descriptor.command:
        _require_a_path(descriptor, root)
    elif descriptor.interface_from:
        printed = _output_of(descriptor.command, root)
    else:
        _run(descriptor.command, root, subprocess.DEVNULL)
    if descriptor.interface_from and descriptor.interface:
        found = _interface(descriptor.interface_from, printed)
        if found is None:
            raise Unusable("its interface version cannot be read")
        known = [descriptor.interface, *_LATER_INTERFACES.get(descriptor.key, ())]
        if found not in known:
            needed = " or ".join(map(str, known))
            raise Unusable(f"it has interface {found}, and git dwp needs {needed}")


def _require_a_path(descriptor: Descriptor, root: str) -> None:
    def exists(path: str) -> bool:
        return os.path.exists(os.path.join(root, os.path.expanduser(path)))

    if any(map(exists, descriptor.paths)):
        return
    wanted = " or ".join(descriptor.paths)
    if descriptor.legacy_paths and all(map(exists, descriptor.legacy_paths)):
        raise Unusable(f"it is an old install without {wanted}; upgrade it")
    raise Undetected(f"there is no {wanted}")


def _output_of(command: list[str], root: str) -> bytes:
    # A file, since a pipe would keep us waiting for any daemon that the program starts.
    with TemporaryFile() as printed:
        _run(command, root, printed)
        printed.seek(0)
        return printed.read(_MOST_OUTPUT)


def _run(command: list[str], root: str, stdout: IO[bytes] | int) -> None:
    shown = f"`{' '.join(command)}`"
    try:
        process = subprocess.Popen(
            command,
            cwd=root,
            env=clean_environment(),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise Undetected(f"{command[0]} is not on PATH") from None
    except OSError as error:
        raise Undetected(f"{shown} cannot run: {error.strerror}") from None
    # Not `wait(SECONDS)`, which polls, and so takes twice as long as a quick program does.
    deadline = Timer(SECONDS, _end, [process])
    deadline.start()
    try:
        code = process.wait()
    finally:
        deadline.cancel()
        _end(process)
    if code == -signal.SIGKILL:
        raise Undetected(f"{shown} did not end within {SECONDS} seconds")
    if code:
        raise Undetected(f"{shown} exited with {code}")


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _interface(source: str, printed: bytes) -> int | None:
    form, _, where = source.partition(":")
    try:
        if form == "regex":
            match = re.search(where, printed.decode(errors="replace"))
            return int(match[1]) if match else None
        if form == "json":
            found = parse_document(printed).get(where)
        else:
            path, _, field = where.partition("#")
            found = load_document(os.path.realpath(os.path.expanduser(path))).get(field)
    except ValueError:
        return None
    return found if type(found) is int else None
