"""Running a command, timed or not. One that fails never becomes a figure."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from speed import stopwatch


class Failed(Exception):
    pass


class Sample(NamedTuple):
    seconds: float
    peak_bytes: float


class Call(NamedTuple):
    folder: Path
    command: tuple[str, ...]

    def run(self, stdin: bytes = b"") -> str:
        done = subprocess.run(self.command, cwd=self.folder, input=stdin, capture_output=True)
        self._require_success(done.returncode, done.stdout + done.stderr)
        return done.stdout.decode().strip()

    def time(self) -> Sample:
        with tempfile.NamedTemporaryFile("r") as answer, tempfile.TemporaryFile() as said:
            timed = (sys.executable, "-I", "-S", stopwatch.__file__, answer.name, *self.command)
            subprocess.run(
                timed, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=said, stderr=said
            )
            code, seconds, peak = answer.read().split() or ("127", "0", "0")
            said.seek(0)
            self._require_success(int(code), said.read())
        return Sample(float(seconds), int(peak))

    def _require_success(self, code: int, said: bytes) -> None:
        if code:
            end = said[-1500:].decode(errors="replace")
            raise Failed(f"`{shlex.join(self.command)}` exited {code} in {self.folder}\n{end}")


def git(folder: Path, *arguments: str | Path) -> Call:
    return Call(folder, ("git", *map(str, arguments)))


def unhooked(folder: Path, verb: str, *arguments: str) -> Call:
    """Returns a git call that runs no hook. Only `--no-verify` stops those in git's config."""
    return git(folder, "-c", "core.hooksPath=/dev/null", verb, "--no-verify", *arguments)
