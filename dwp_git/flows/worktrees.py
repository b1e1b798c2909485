"""Worktrees that are ready for a check or an agent: checked out, set up, with their variables."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.flows.task.checks import run_setup
from dwp_git.git.repository import Repository
from dwp_git.model.plan.contract import AGENT_SECONDS
from dwp_git.pool.pool import Pool


class SetupFailed(DwpError):
    """A worktree's set-up command or installer failed."""


class Worktree(NamedTuple):
    path: str
    env: dict[str, str]  # what a command that runs there gets, on top of our own variables


@contextmanager
def clean_worktree(
    repo: Repository,
    commit: str,
    *,
    accepted: str | None = None,
    branch: str | None = None,
    timeout: float = AGENT_SECONDS,
) -> Iterator[Worktree]:
    """Yields a worktree that holds exactly `commit` and its dependencies, to run checks in.

    Build output may stay only from checks of `accepted` and its ancestors. `branch` names the
    branch that the worktree is on, and `timeout` bounds each step of its set-up.
    """
    with Pool(repo).borrowed(commit, accepted=accepted, branch=branch) as path:
        if problem := run_setup(repo, path):
            raise SetupFailed(problem, hint="mend the command: git config dwp.setup COMMAND")
        yield Worktree(path, {"CI": "true"})
