"""`block` and `unblock`: raising and resolving a v8 plan's blocker."""

from dwp_git.errors import BlockerRefused, WrongUsage
from dwp_git.flows import actions
from dwp_git.model.canonical import Json
from dwp_git.model.journal.blockers import FIELDS, raising, resolving
from dwp_git.model.plan.contract import full_id
from dwp_git.model.rules.blockers import without_blockers
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import WriteAction, writing


def _record(plan: Plan, verb: str, blocker: Json) -> Json:
    action = WriteAction("authorize", f"{verb} {blocker['task']}", BlockerRefused, actions.masked)
    with writing(plan, action, checkpoint=True) as batch:
        batch.require(without_blockers(batch.contract))
        return batch.add(blocker)


def block_task(plan: Plan, task: str, fields: Json) -> Json:
    """Raises the blocker on a task, and returns the event."""
    if unknown := sorted(fields.keys() - {*FIELDS, "note"}):
        hint = f"its keys are: {', '.join(FIELDS)}"
        raise WrongUsage(f"a blocker has no key {', '.join(unknown)}", hint=hint)
    masked = {
        key: actions.masked(each) if isinstance(each, str) else each for key, each in fields.items()
    }
    return _record(plan, "block", raising(plan.contract.task_named(task), masked))


def unblock_task(plan: Plan, task: str, note: str | None) -> Json:
    """Resolves a task's blocker, even if an amendment has removed the task. Returns the event."""
    task = full_id("T-", task)
    task = task if plan.state.is_blocked(task) else plan.contract.task_named(task)
    return _record(plan, "unblock", resolving(task, note=note and actions.masked(note)))
