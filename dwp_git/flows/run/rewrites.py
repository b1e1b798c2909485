"""Tracked files that a task's checks rewrite, as a formatter does.

A file that changed while a check ran may as well be somebody's edit. It counts as the check's only
if the check, given the commit alone in a worktree, writes the same bytes again.
"""

from contextlib import suppress

from dwp_git.errors import DwpError
from dwp_git.flows.task.checks import run_check, run_setup
from dwp_git.git.checkout.snapshot import Change, take_snapshot, working_changes
from dwp_git.git.objects.trees import (
    Difference,
    differences,
    edited_tree,
    nul_terminated,
    private_commit,
)
from dwp_git.git.repository import Repository
from dwp_git.model.paths.ownership import may_change
from dwp_git.model.plan.contract import GATE_SECONDS
from dwp_git.model.rules.evidence import command_obstacles
from dwp_git.pool.pool import Pool
from dwp_git.pool.worktree import Checkout
from dwp_git.record.store.plan import Plan


def _unstaged(plan: Plan, task: str, changes: list[Change]) -> set[str]:
    paths = (change.path for change in changes if change.code[0] == " ")
    return {path for path in paths if may_change(plan.contract, task, path)}


def _commands(plan: Plan, task: str) -> list[str]:
    """Those that a gate may run, in its order."""
    contract = plan.contract
    if "gate_command_exec" not in contract.grants:
        return []
    own = [
        check
        for criterion, check in contract.checks(task).items()
        if not contract.needs_signoff(criterion)
        and not any(command_obstacles(contract, plan.state, task, criterion, check))
    ]
    common = map(contract.invariant_check, contract.invariants)
    return [*own, *filter(None, common)]


def _written_by_checks(plan: Plan, task: str, head: str) -> set[Difference]:
    repo, timeout = plan.repo, plan.contract.extra("tasks", task).get("timeout", GATE_SECONDS)
    with Pool(repo).borrowed(head) as worktree:
        with suppress(DwpError):  # cut short by Ctrl-C, they may have written those files already
            for command in () if run_setup(repo, worktree) else _commands(plan, task):
                run_check(repo, command, worktree, timeout)
        there = Repository(worktree, Checkout(repo, worktree).admin, repo.common_dir)
        return set(differences(repo.git, head, take_snapshot(there).tree))


def discard_rewrites(plan: Plan, task: str) -> str | None:
    """Puts those files back as HEAD has them. Returns a commit on HEAD with what they held."""
    repo = plan.repo
    if task not in plan.contract.tasks or not _unstaged(plan, task, working_changes(repo)):
        return None
    again = _written_by_checks(plan, task, repo.head())
    now = take_snapshot(repo)
    unstaged = _unstaged(plan, task, now.changes)
    same = again.intersection(differences(repo.git, now.head, now.tree))
    rewrites = {change.path: change.new for change in same if change.path in unstaged}
    if not rewrites:
        return None
    repo.git.run("checkout-index", "-f", "-u", "-z", "--stdin", stdin=nul_terminated(rewrites))
    tree = edited_tree(repo, now.head, rewrites)
    return private_commit(repo.git, tree, [now.head], "what the checks rewrote")
