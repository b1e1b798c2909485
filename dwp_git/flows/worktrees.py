"""Worktrees that are ready for a check, an agent or a commit hook, with their variables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from dwp_git import notices
from dwp_git.flows.activity import activity
from dwp_git.flows.checks.running import expecting_checks
from dwp_git.flows.dependencies import (
    Preparation,
    SetupFailed,
    SetupStep,
    fresh_scratch,
    install_advice,
)
from dwp_git.git.objects.trees import NO_HOOKS, is_object_id
from dwp_git.git.repository import Repository
from dwp_git.model.plan.contract import AGENT_SECONDS
from dwp_git.pool.committing import commit_staged, commit_without_hooks, has_commit_hooks
from dwp_git.pool.environments.installs import Source
from dwp_git.pool.environments.ports import FOR_AGENTS, FOR_CHECKS, reserved_ports
from dwp_git.pool.environments.project import Place, WorktreeUser
from dwp_git.pool.environments.survey import survey_of
from dwp_git.pool.pool import Pool
from dwp_git.pool.worktree import Checkout

__all__ = [
    "SetupFailed",
    "Worktree",
    "agents_worktree",
    "check_variables",
    "clean_worktree",
    "commit_with_hooks",
    "install_advice",
]


class Worktree(NamedTuple):
    path: str
    env: dict[str, str]  # what a command that runs there gets, on top of our own variables


@contextmanager
def check_variables() -> Iterator[dict[str, str]]:
    """Yields what every check gets. Its ports are its own until the block ends."""
    with reserved_ports(FOR_CHECKS) as port:
        yield {"CI": "true", "DWP_PORT": str(port)}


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
    if not is_object_id(commit):
        commit = repo.git.text("rev-parse", "--verify", f"{commit}^{{commit}}")
    with (
        expecting_checks(repo, survey_of),
        Pool(repo).borrowed(commit, accepted=accepted, branch=branch) as path,
    ):
        variables = _equip(Checkout(repo, path), Source(commit, None, accepted), timeout)
        with check_variables() as of_checks:
            yield Worktree(path, variables | of_checks)


def agents_worktree(
    repo: Repository, path: str, commit: str, tree: str | None, *, task: str | None, timeout: float
) -> Worktree:
    """Equips the agent's worktree at `path`, which holds `commit` with any `tree` laid over it."""
    checkout = Checkout(repo, path)
    try:
        variables = _equip(
            checkout, Source(commit, tree, commit), timeout, task, WorktreeUser.AGENT
        )
    except SetupFailed as failure:
        if not failure.blames_commit:
            raise
        # Only the agent can mend the manifest that its last try broke.
        notices.warn(f"the agent of {task} starts without its new dependencies: {failure.message}")
        variables = _equip(
            checkout, Source(commit, None, commit), timeout, task, WorktreeUser.AGENT
        )
    # The agent outlives this process, so its ports are free now, and not reserved.
    with reserved_ports(FOR_AGENTS) as port:
        return Worktree(path, variables | {"DWP_PORT": str(port)})


def commit_with_hooks(
    repo: Repository,
    head: str,
    tree: str,
    message: str,
    *,
    accepted: str | None = None,
    branch: str | None = None,
    timeout: float = AGENT_SECONDS,
    task: str | None = None,
) -> str:
    """Commits `tree` on `head` as the user. Any hooks run with the tree's dependencies."""
    if not has_commit_hooks(repo):
        return commit_without_hooks(repo, head, tree, message)
    with Pool(repo).borrowed(head, accepted=accepted, branch=branch) as path:
        checkout = Checkout(repo, path)
        checkout.lay(head, tree)
        variables = _equip(checkout, Source(head, tree, accepted or head), timeout, task)
        with activity(repo, "running the commit hooks", task):
            return commit_staged(checkout, head, message, variables, timeout)


def _equip(
    checkout: Checkout,
    source: Source,
    timeout: float,
    task: str | None = None,
    role: WorktreeUser = WorktreeUser.CHECK,
) -> dict[str, str]:
    """Gives a filled worktree its dependencies, runs what sets it up, and returns its variables."""
    preparation = Preparation(checkout.repo, os.path.dirname(checkout.path), timeout, task)
    provided = preparation.provide(checkout, source)
    place = Place(checkout.path, fresh_scratch(checkout), provided.roots, role)
    preparation.prepare(place, source.revision)
    hook = checkout.checkout_hook()
    steps = [SetupStep("the post-checkout hook", hook, "mend the hook")] if hook else []
    steps += filter(None, [preparation.setup_in_place(provided)])
    for step in steps:
        variables = preparation.variables(place._replace(role=WorktreeUser.SET_UP), source.revision)
        preparation.run(step, checkout.path, variables)
    if role is WorktreeUser.AGENT and (steps or provided.roots):
        checkout.note_set_up()
    elif steps:  # what is checked or committed is the tree alone
        checkout.git.run(*NO_HOOKS, "checkout-index", "--all", "--force", "--index")
    return preparation.variables(place, source.revision)
