"""Completed tasks whose work is not in this checkout: reset away, or on another branch."""

from collections.abc import Iterable

from dwp_git.flows.run.moves import writers_of
from dwp_git.git.checkout.snapshot import changed_paths
from dwp_git.git.merging import merge_work
from dwp_git.git.objects.commits import resolved
from dwp_git.git.objects.unreachable import AbsentCommits
from dwp_git.model.paths.ownership import on_surface
from dwp_git.model.rules.obstacles import Obstacle, Obstacles
from dwp_git.record.store.plan import Plan


def _is_missing(plan: Plan, task: str, commit: str) -> bool:
    """After a rebase or a squash the commit is gone, but its work is not."""
    repo = plan.repo
    if resolved(repo, f"{commit}^"):
        merge = merge_work(repo, "HEAD", f"{commit}^", commit)
        return not merge.conflicts and bool(changed_paths(repo, "HEAD", merge.tree))
    start = resolved(repo, plan.state.attempts[task]["fingerprint"]["revision"])
    return bool(start and not on_surface(plan.contract, task, changed_paths(repo, start, "HEAD")))


def missing_work(plan: Plan, tasks: Iterable[str], head: str | None = None) -> Obstacles:
    """`head` is a commit that is known to be here, which saves asking git."""
    state = plan.state
    commits = {
        task: state.landed[task]
        for task in tasks
        if state.landed.get(task) not in (None, head)
        and any(map(state.has_landed, writers_of(state, task)))
    }
    absent = AbsentCommits(plan.repo, list(commits.values())).found()
    for task, commit in commits.items():
        if commit in absent and _is_missing(plan, task, commit):
            text = f"{task} is complete, but its work, {commit[:12]}, is not in this checkout"
            fetch = f"git cherry-pick {commit[:12]}" if resolved(plan.repo, commit) else "git pull"
            hint = f"{fetch}, or: git dwp start -t {task} --restart"
            yield Obstacle("missing", text, hint)
