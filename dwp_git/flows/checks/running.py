"""Running one of a plan's commands, and keeping what it printed."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from dwp_git import notices
from dwp_git.files import read_end
from dwp_git.git.repository import Repository
from dwp_git.git.scratch import scratch_file
from dwp_git.pool.private_files import dotenv_files, private_files
from dwp_git.process.command import expect_a_command, run_logged
from dwp_git.process.masking import current_masker
from dwp_git.process.saved_log import SavedLog, blocks_of

_TAIL_BYTES = 6000


class Ran(NamedTuple):
    exit_code: int
    output: SavedLog

    @property
    def log(self) -> bytes:
        """Returns the output, or both ends of a large one."""
        return self.output.excerpt

    @property
    def outcome(self) -> str:
        return "FAIL" if self.exit_code else "PASS"


def tail(log: bytes, lines: int = 40) -> str:
    return "\n".join(log[-_TAIL_BYTES:].decode(errors="replace").splitlines()[-lines:])


def tail_of_file(path: str, lines: int = 40) -> str:
    return tail(read_end(path, _TAIL_BYTES), lines) if os.path.isfile(path) else ""


@contextmanager
def expecting_checks(repo: Repository, *looks: Callable[[Repository], object]) -> Iterator[None]:
    """Starts, beside the block, what every check needs, and then the other `looks`.

    Each remembers its answer. One that fails does so again, where the answer is needed.
    """
    expect_a_command()
    with ThreadPoolExecutor(1) as beside:
        for look in (dotenv_files, *looks):
            beside.submit(look, repo)
        yield


def run_check(
    repo: Repository,
    command: str,
    folder: str,
    timeout: float,
    env: Mapping[str, str] = frozendict(),
    *,
    announce: bool = True,
) -> Ran:
    masker = current_masker(private_files(repo))
    with scratch_file(repo) as path, open(path, "w+b") as log:
        with notices.working(f"running {command}") if announce else nullcontext():
            code = run_logged(
                command, cwd=folder, timeout=timeout, log_path=path, masker=masker, env=env
            )
        return Ran(code, SavedLog(blocks_of(log)))
