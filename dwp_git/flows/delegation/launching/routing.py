"""Which agent and which model make a task's next try."""

import json
from typing import NamedTuple

from dwp_git import notices
from dwp_git.model.journal.state import Delegation, DelegationState
from dwp_git.record.store.layout import is_attachment_name
from dwp_git.record.store.plan import Plan


class Route(NamedTuple):
    """None stands for the default."""

    kind: str | None
    model: str | None


def route_of(plan: Plan, task: str, given: Route, *, has_command: bool) -> Route:
    """Fills in from the task's `kind` and `model` what the command line has not `given`."""
    keys = plan.contract.extra("tasks", task)
    kind, models = keys.get("kind"), keys.get("model", [])
    if kind and (given.kind or has_command) and given.kind != kind:
        # One agent's model names mean nothing to another.
        notices.warn(f"{task} names the agent {kind}, but the command line chooses another")
        return given
    model = given.model
    if models and not model:
        model = models[min(_failed_tries(plan, task), len(models) - 1)]
    return Route(given.kind or kind, model)


def _failed_tries(plan: Plan, task: str) -> int:
    """Counts the task's earlier tries whose work did not get it done."""
    tries = (each for each in plan.state.delegations.values() if each.task == task)
    return sum(bool(each.worktree) and _had_its_chance(plan, each) for each in tries)


def _had_its_chance(plan: Plan, delegation: Delegation) -> bool:
    """Returns false for a try that was cancelled, or that ended in trouble not of its making."""
    if delegation.state is not DelegationState.FAILED:
        return delegation.state is DelegationState.COMPLETED
    path = delegation.result_path or ""
    try:
        result = dict(json.loads((is_attachment_name(path) and plan.store.read(path)) or "{}"))
    except ValueError, TypeError:  # A caller that runs its own delegate may record any file.
        return True
    return not (result.get("fatal") or result.get("transient"))
