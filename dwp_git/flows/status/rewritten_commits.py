"""Adds to a plan's status where its work is after a rebase, a squash or an amend."""

from dwp_git.flows.status.plan_status import PlanStatus
from dwp_git.record.provenance.rewritten import rewritten_work
from dwp_git.record.store.plan import Plan


def with_rewritten_commits(plan: Plan, status: PlanStatus) -> PlanStatus:
    """Returns the status with `now_in` set for the tasks whose own commit HEAD lacks."""
    moved = [task.id for task in status.tasks if task.in_checkout is False]
    found = rewritten_work(plan.repo, plan, moved)
    return status._replace(
        tasks=[task._replace(now_in=found.get(task.id)) for task in status.tasks]
    )
