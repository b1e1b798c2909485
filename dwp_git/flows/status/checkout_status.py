"""Adds to a plan's status what only this checkout can tell."""

from dwp_git.flows.activity import current_activities
from dwp_git.flows.status.plan_status import PlanProblem, PlanStatus, plan_status
from dwp_git.git.hooks.check import guard_off
from dwp_git.git.objects.commits import absent_from_head
from dwp_git.record.store.plan import Plan


def checkout_status(plan: Plan) -> PlanStatus:
    """Returns `plan_status`, with which commits HEAD has, the guard's state and running set-ups."""
    status, off = plan_status(plan), guard_off(plan.repo)
    absent = absent_from_head(plan.repo, list(plan.state.landed.values()))
    return status._replace(
        tasks=[
            task._replace(in_checkout=task.commit not in absent) if task.commit else task
            for task in status.tasks
        ],
        guard=PlanProblem(off.why, off.fix) if off else None,
        preparing=current_activities(plan.repo),
    )
