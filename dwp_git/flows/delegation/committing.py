"""Making a commit for the user's branch: its message, its branch, and the user's hooks."""

from contextlib import ExitStack
from shlex import quote

from dwp_git import notices
from dwp_git.errors import DelegationRefused
from dwp_git.flows.delegation.lookup import Target, branch_name, launch_facts
from dwp_git.flows.task.checks import run_setup
from dwp_git.git.objects.commits import resolved
from dwp_git.git.repository import Repository
from dwp_git.model.journal.pairs import as_recorded
from dwp_git.model.plan.contract import Contract
from dwp_git.model.rules.obstacles import Obstacle, Obstacles
from dwp_git.pool.committing import commit_tree
from dwp_git.pool.pool import Pool
from dwp_git.pool.worktree import Checkout
from dwp_git.record.store.plan import Plan


def commit_message(contract: Contract, target: Target) -> str:
    title = contract.tasks[target.task]["title"]
    subject = contract.extra("tasks", target.task).get("commit") or title
    trailers = f"DWP-Plan: {contract.plan}\nDWP-Task: {target.task}\nDWP-Delegation: {target.id}"
    # On one line, the user's text cannot pose as a trailer.
    printable = "".join(each if each.isprintable() else " " for each in subject)
    return f"{' '.join(printable.split()) or target.task}\n\n{trailers}\n"


def branch_obstacles(plan: Plan, name: str, then: str = "") -> Obstacles:
    """Work belongs to the branch that it was launched on. `then` is a command for the hint."""
    launched, now = launch_facts(plan, name).get("branch"), plan.repo.branch()
    if launched != (now and as_recorded(now)):
        text = f"it was launched on {branch_name(launched)}, and this is {branch_name(now)}"
        gone = launched and not resolved(plan.repo, f"refs/heads/{launched}")
        switch = f"git switch {'--create ' if gone else ''}{quote(launched or '--detach')}"
        yield Obstacle("branch", text, f"{switch} && {then}" if then else switch)


def commit_elsewhere(
    repo: Repository, head: str, tree: str, message: str, wiped_by: ExitStack | None = None
) -> str:
    """In a pool worktree. `dwp.setup` can take minutes, so it runs only if a hook fails without."""
    with Pool(repo).borrowed(head, wiped_by=wiped_by) as worktree, notices.working("committing"):
        try:
            return commit_tree(repo, worktree, head, tree, message)
        except DelegationRefused as refusal:
            if not repo.setting("dwp.setup"):
                raise
            if problem := run_setup(repo, worktree):
                notices.warn(f"the hook did not get its set-up: {problem}")
                raise refusal
        Checkout(repo, worktree).point_at(head)  # of the set-up, only ignored files stay
        return commit_tree(repo, worktree, head, tree, message)
