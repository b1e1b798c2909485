"""Making a commit for the user's branch: its message, its branch, and the user's hooks."""

from contextlib import ExitStack
from shlex import quote

from dwp_git.flows.delegation.lookup import Target, branch_name, launch_facts
from dwp_git.flows.worktrees import commit_with_hooks
from dwp_git.git.objects.commits import resolved
from dwp_git.git.repository import Repository
from dwp_git.model.journal.pairs import as_recorded
from dwp_git.model.plan.contract import Contract
from dwp_git.model.rules.obstacles import Obstacle, Obstacles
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
    return commit_with_hooks(repo, head, tree, message)
