"""The ruling on a try that its agent's end decides, before any check: it failed, or gave up."""

import os
from datetime import datetime

from dwp_git.errors import listed
from dwp_git.flows import actions
from dwp_git.flows.delegation.lookup import Target
from dwp_git.flows.delegation.run_folder import Result
from dwp_git.flows.task.by_products import uncommitted_paths
from dwp_git.model.journal.state import DelegationState, Reason
from dwp_git.model.paths.ownership import on_surface
from dwp_git.model.paths.privacy import UNTRACKED_FILE, without_names
from dwp_git.model.queue.facts import blocked_words, ruling_event, ruling_terms
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan

_PATHS_SHOWN = 5


def ruling_on(
    plan: Plan, target: Target, result: Result, if_cancelled: Reason
) -> tuple[Reason, str] | None:
    """Returns why the try's work may not go into the queue, or None if it may."""
    error = result.public.get("error", result.error or "")
    if not plan.state.delegations[target.id].worktree:
        return None
    if result.state is DelegationState.CANCELLED:
        stopped = if_cancelled is Reason.STOPPED
        return if_cancelled, "its agent was stopped" if stopped else "its agent was cancelled"
    if result.fatal or result.transient or not result.started:
        return Reason.TROUBLE, error
    if blocked_words(result.text):
        return Reason.BLOCKED, blocked_words(result.public_text) or UNTRACKED_FILE
    if result.needs_person:
        return Reason.UNFIT, error
    if result.state is DelegationState.COMPLETED:
        return None
    if not result.changed_paths and (edited := _edited_in_checkout(plan, target)):
        error += (
            f" in its worktree, while {listed(edited, _PATHS_SHOWN)} changed in the user's "
            "checkout; work that is written there does not count"
        )
    return Reason.AGENT, error


def add_ruling(batch: Batch, target: Target, result: Result, reason: Reason, text: str) -> None:
    if target.task in batch.contract.tasks:
        held, costs = ruling_terms(batch.contract, batch.state, target.task, target.id, reason)
        public = actions.masked(without_names(text, result.private_paths))
        batch.add(ruling_event(target.task, target.id, reason, public, held=held, costs=costs))


def _edited_in_checkout(plan: Plan, target: Target) -> list[str]:
    """Returns the task's uncommitted files that were written since its agent was launched."""
    if target.task not in plan.contract.tasks:
        return []
    launched = datetime.fromisoformat(plan.state.delegations[target.id].ts).timestamp()
    paths = on_surface(plan.contract, target.task, uncommitted_paths(plan.repo))
    files = {path: os.path.join(plan.repo.root, path) for path in paths}
    return [p for p, f in files.items() if os.path.lexists(f) and os.lstat(f).st_mtime >= launched]
