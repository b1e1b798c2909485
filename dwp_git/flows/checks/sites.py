"""The two places where `gate` runs checks: a clean worktree on HEAD, or the user's checkout."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from dwp_git import notices
from dwp_git.errors import listed
from dwp_git.flows.checks.results import CheckedTree, seen_on_commit
from dwp_git.flows.checks.running import Ran, run_check
from dwp_git.flows.task.snapshot import TaskSnapshot, note_by_products, take_task_snapshot
from dwp_git.flows.untracked_files import UntrackedFiles
from dwp_git.flows.worktrees import Worktree, check_variables, clean_worktree
from dwp_git.git.checkout.snapshot import Snapshot
from dwp_git.model.paths.ownership import is_work, may_change
from dwp_git.pool.private_files import forget_dotenv_files
from dwp_git.record.store.plan import Plan

_PATHS_TOLD = 5


class Surroundings(NamedTuple):
    """What a check ran on."""

    tree: CheckedTree
    untracked: UntrackedFiles  # of the user's, which it may have quoted
    checkout: Snapshot | None = None  # None in a worktree


class Site(Protocol):
    def run(self, command: str) -> tuple[Ran, Surroundings]: ...


@contextmanager
def on_head(plan: Plan, task: str, timeout: float) -> Iterator[Site]:
    repo = plan.repo
    head = repo.head()
    with clean_worktree(repo, head, branch=repo.branch(), timeout=timeout) as worktree:
        around = Surroundings(seen_on_commit(plan, task, head), UntrackedFiles(plan, task))
        yield _OnCommit(plan, worktree, around, timeout)


@contextmanager
def in_checkout(plan: Plan, task: str, timeout: float) -> Iterator[Site]:
    with check_variables() as env:
        yield _InCheckout(plan, task, env, timeout)


class _OnCommit:
    def __init__(self, plan: Plan, worktree: Worktree, around: Surroundings, timeout: float):
        self.plan, self.worktree, self.around, self.timeout = plan, worktree, around, timeout

    def run(self, command: str) -> tuple[Ran, Surroundings]:
        path, env = self.worktree
        return run_check(self.plan.repo, command, path, self.timeout, env), self.around


class _InCheckout:
    """Anybody may edit the checkout meanwhile, so it is looked at before and after each check."""

    def __init__(self, plan: Plan, task: str, env: dict[str, str], timeout: float):
        self.plan, self.task, self.env, self.timeout = plan, task, env, timeout

    def run(self, command: str) -> tuple[Ran, Surroundings]:
        repo, before = self.plan.repo, take_task_snapshot(self.plan, self.task)
        ran = run_check(repo, command, repo.root, self.timeout, self.env)
        forget_dotenv_files(repo)
        after = take_task_snapshot(self.plan, self.task, earlier=before)
        left = note_by_products(repo, before, after)
        before, after = before.without(left), after.without(left)
        self._warn_of_changes(command, before, after)
        head, tree, _ = before.snapshot
        moved = after.snapshot.tree if after.snapshot.tree != tree else None
        seen = CheckedTree(head, tree, before.digest, tree_after=moved)
        untracked = UntrackedFiles(self.plan, self.task, before.untracked)
        return ran, Surroundings(seen, untracked, before.snapshot)

    def _warn_of_changes(self, command: str, before: TaskSnapshot, after: TaskSnapshot) -> None:
        contract, task = self.plan.contract, self.task
        if changed := sorted({path for path, _ in before.work.items() ^ after.work.items()}):
            notices.warn(
                f"{listed(changed, 1)} changed while `{command}` ran, so it must run again\n"
                "  if it is the check that writes it: delete it, ignore it, or list it as "
                "`generated`"
            )
        modified = _modified(after) - _modified(before)
        beyond = (path for path in modified if not may_change(contract, task, path))
        if strays := sorted(path for path in beyond if is_work(contract, path)):
            notices.warn(
                f"{listed(strays, _PATHS_TOLD)} changed while `{command}` ran, and stays "
                f"uncommitted\n  if the check writes it, let {task} change it: "
                "list it under `shared`"
            )


def _modified(files: TaskSnapshot) -> set[str]:
    return {change.path for change in files.snapshot.changes} - files.untracked
