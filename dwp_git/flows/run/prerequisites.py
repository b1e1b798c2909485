"""Completed tasks whose work the branch does not have, so that nothing can be built on them."""

from collections.abc import Iterable

from dwp_git.errors import listed
from dwp_git.flows.checks.results import seen_on_commit
from dwp_git.flows.task.by_products import uncommitted_paths
from dwp_git.git.checkout.snapshot import changed_paths
from dwp_git.git.merging import merge_work
from dwp_git.git.objects.commits import is_ancestor, resolved
from dwp_git.model.journal.evidence import closures
from dwp_git.model.paths.ownership import on_surface
from dwp_git.model.queue.facts import tries_of
from dwp_git.model.rules.obstacles import Obstacle, Obstacles
from dwp_git.record.store.plan import Plan

_PATHS_SHOWN = 5


def missing_work(plan: Plan, tasks: Iterable[str], tip: str) -> Obstacles:
    """Yields the tasks whose commit was reset away, or is on another branch."""
    state = plan.state
    landed = (task for task in tasks if any(map(state.has_landed, tries_of(state, task))))
    commits = {task: state.landed[task] for task in landed if state.landed.get(task, tip) != tip}
    # One git process answers for the usual case, in which the branch has them all.
    if not commits or plan.repo.git.query("rev-list", "-1", *commits.values(), f"^{tip}") == "":
        return
    for task, commit in commits.items():
        if not is_ancestor(plan.repo, commit, tip) and _is_missing(plan, task, commit, tip):
            text = f"{task} is complete, but its work, {commit[:12]}, is not on this branch"
            fetch = f"git cherry-pick {commit[:12]}" if resolved(plan.repo, commit) else "git pull"
            yield Obstacle("missing", text, f"{fetch}, or: git dwp start -t {task} --restart")


def _is_missing(plan: Plan, task: str, commit: str, tip: str) -> bool:
    """Returns whether the tip lacks the work of a commit that is not among its ancestors.

    After a rebase or a squash the commit is gone, but its work is not.
    """
    repo = plan.repo
    if resolved(repo, f"{commit}^"):
        merge = merge_work(repo, tip, f"{commit}^", commit)
        return not merge.conflicts and bool(changed_paths(repo, tip, merge.tree))
    start = resolved(repo, plan.state.attempts[task].fingerprint["revision"])
    return bool(start and not on_surface(plan.contract, task, changed_paths(repo, start, tip)))


def uncommitted_work(plan: Plan, tasks: Iterable[str], tip: str) -> Obstacles:
    """Yields the tasks that were done by hand, on files that have not been committed since."""
    for task in tasks:
        evidence = (each.evidence for each in closures(plan.contract, plan.state, task).values())
        in_checkout = {each.surface for each in evidence if each and not each.commit}
        if not in_checkout or in_checkout == {seen_on_commit(plan, task, tip).surface}:
            continue
        if paths := on_surface(plan.contract, task, uncommitted_paths(plan.repo)):
            text = (
                f"it waits for {task}, whose work is not committed: {listed(paths, _PATHS_SHOWN)}"
            )
            yield Obstacle("uncommitted", text, "commit that work, then: git dwp run")
