"""Runs git. Every git process is started by `Git.open`."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO
lazy from tempfile import TemporaryFile

from dwp_git.errors import DwpError

# What `git rev-parse --local-env-vars` lists, less `git -c` settings. Inherited from a hook, these
# would point a git command in another folder at this repository.
REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_INTERNAL_SUPER_PREFIX",
        "GIT_NAMESPACE",
        "GIT_NO_REPLACE_OBJECTS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_QUARANTINE_PATH",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)


class GitError(DwpError):
    """A git command failed; the details are git's own words."""

    def __init__(self, arguments: Sequence[str], done: subprocess.CompletedProcess[bytes]):
        said = (done.stderr or done.stdout).decode(errors="replace").strip()
        verb = next((word for word in arguments if word[:1] != "-" and "=" not in word), "")
        hint = "mend what git names, and run the command again"
        super().__init__(f"git {verb} failed", details=said.splitlines()[-40:], hint=hint)


def clean_environment() -> dict[str, str]:
    """Returns this process's environment without git's repository variables."""
    return {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}


class Git:
    """Runs git in one folder."""

    def __init__(self, folder: str, environment: Mapping[str, str] | None = None):
        self.folder = folder
        # Without optional locks, our reads never make a user's commit fail on index.lock.
        self.environment = {**clean_environment(), "GIT_OPTIONAL_LOCKS": "0", **(environment or {})}

    @contextmanager
    def open(
        self,
        *arguments: str,
        stdin: IO[bytes] | None = None,
        env: Mapping[str, str] | None = None,
        log: IO[bytes] | None = None,
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Starts git with pipes, and waits for it after the block. An exception ends it.

        With a `log` for all its output, git depends on us for nothing: neither an exception nor a
        signal to our process group reaches it.
        """
        with subprocess.Popen(
            ["git", *arguments],
            cwd=self.folder,
            env={**self.environment, **(env or {})},
            stdin=stdin or subprocess.PIPE,
            stdout=log or subprocess.PIPE,
            stderr=log or subprocess.PIPE,
            start_new_session=log is not None,
        ) as process:
            try:
                yield process
            except BaseException:
                if log is None:
                    process.terminate()
                raise

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        check: bool = True,
    ) -> subprocess.CompletedProcess[bytes]:
        """Runs git and returns its output. With `check`, a failure raises GitError."""
        with self.open(*arguments, env=env) as process:
            output, errors = process.communicate(stdin)
        done = subprocess.CompletedProcess(process.args, process.returncode, output, errors)
        if check and done.returncode:
            raise GitError(arguments, done)
        return done

    def run_to_the_end(self, *arguments: str) -> None:
        """Runs a command that Ctrl-C must not cut off, since it writes the user's files.

        Its output goes to a file, for a pipe stays open as long as anything that a hook started.
        """
        with TemporaryFile() as log:
            with self.open(*arguments, log=log) as process:
                process.communicate()
            if code := process.returncode:
                log.seek(0)
                raise GitError(arguments, subprocess.CompletedProcess((), code, log.read()))

    def text(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> str:
        """Returns the output without its last newline. Any bytes survive, as in file names."""
        return os.fsdecode(self.run(*arguments, stdin=stdin, env=env).stdout).removesuffix("\n")

    def fields(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> list[str]:
        """Returns the NUL-terminated fields from a command that was given `-z`."""
        return os.fsdecode(self.run(*arguments, stdin=stdin, env=env).stdout).split("\0")[:-1]

    def query(self, *arguments: str) -> str | None:
        """Returns the output like `text`, or None if git fails."""
        done = self.run(*arguments, check=False)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")
