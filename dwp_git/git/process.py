"""Running git."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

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


class Started(subprocess.Popen[bytes]):
    """A git command that runs while we do something else."""

    args: list[str]

    def finish(
        self, stdin: bytes = b"", *, check: bool = True
    ) -> subprocess.CompletedProcess[bytes]:
        output, errors = self.communicate(stdin)
        done = subprocess.CompletedProcess(self.args, self.returncode, output, errors)
        if check and done.returncode:
            raise GitError(self.args[1:], done)
        return done

    def fields(self) -> list[str]:
        return _fields(self.finish().stdout)


def _fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


class Git:
    """Runs git in one folder."""

    def __init__(self, folder: str, environment: Mapping[str, str] | None = None):
        self.folder = folder
        # Without optional locks, our reads never make a user's commit fail on index.lock.
        self.environment = {**clean_environment(), "GIT_OPTIONAL_LOCKS": "0", **(environment or {})}

    def start(self, *arguments: str, env: Mapping[str, str] | None = None, **how: Any) -> Started:
        """`how` goes to `Popen`."""
        how = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | how
        environment = {**self.environment, **env} if env else self.environment
        return Started(["git", *arguments], cwd=self.folder, env=environment, **how)

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        check: bool = True,
    ) -> subprocess.CompletedProcess[bytes]:
        with self.start(*arguments, env=env) as started:
            try:
                return started.finish(stdin, check=check)
            finally:
                started.kill()  # if we were interrupted; otherwise it has ended

    def text(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> str:
        """Output without its last newline. Undecodable bytes survive, as in file names."""
        return os.fsdecode(self.run(*arguments, stdin=stdin, env=env).stdout).removesuffix("\n")

    def fields(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> list[str]:
        """The NUL-terminated output of a command that was given `-z`."""
        return _fields(self.run(*arguments, stdin=stdin, env=env).stdout)

    def query(self, *arguments: str) -> str | None:
        """Like `text`, but None where git says no."""
        done = self.run(*arguments, check=False)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")
