"""Cancelling a delegation, whoever runs it."""

from dwp_git.flows.delegation.ending import stop_and_save
from dwp_git.flows.delegation.lookup import Target, is_supervised
from dwp_git.flows.delegation.record_only import record_cancel
from dwp_git.flows.delegation.run_folder import Result
from dwp_git.record.store.plan import Plan


def cancel(plan: Plan, target: Target) -> Result | None:
    """Cancels a delegation, and returns the saved work if this clone ran the delegate."""
    if target.id in plan.state.delegations and is_supervised(plan, target.id):
        return stop_and_save(plan, target)
    record_cancel(plan, target)
    return None
