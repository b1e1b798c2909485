"""Ending a delegation: stop its processes, save its work, free its worktree, record how it went."""

from contextlib import suppress

from dwp_git import notices
from dwp_git.agents import liveness, runs
from dwp_git.errors import StillRunning
from dwp_git.flows import actions, budget
from dwp_git.flows.delegation.ending_event import add_ending, other_clone, result_path
from dwp_git.flows.delegation.lookup import (
    Target,
    is_supervised,
    run_folder,
)
from dwp_git.flows.delegation.results import for_the_record, save_result
from dwp_git.flows.delegation.rulings import add_ruling, ruling_on
from dwp_git.flows.delegation.run_folder import Result
from dwp_git.git.locks import LockBusy
from dwp_git.model.canonical import pretty
from dwp_git.model.journal.state import Reason
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.model.rules.record import ending_obstacles
from dwp_git.pool.pool import Pool
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import require, writing


def _not_collectable(plan: Plan, target: Target) -> list[Obstacle]:
    found = [*ending_obstacles(plan.state, *target), *other_clone(plan, target.id)]
    if not found and not is_supervised(plan, target.id):
        fields = f'"delegation_id": "{target.id}", "state": "completed", "result_path": "FILE"'
        hint = f"git dwp delegate collect -t {target.task} --json '{{{fields}}}'"
        found.append(Obstacle("caller", f"{target.id} is run by its caller, not by git dwp", hint))
    return found


def _free_worktree(plan: Plan, name: str, result: Result) -> None:
    pool = Pool(plan.repo)
    if result.unsaved:
        reason = f"it holds what cannot be saved: {', '.join(result.unsaved[:5])}"
    elif runs.may_still_write(run_folder(plan, name).path):
        reason = "its peer may still be working, and must be stopped in its own pane"
    else:
        pool.release(name)
        return
    pool.keep(name, reason)
    notices.warn(f"the worktree {pool.path_of(name)} is kept, since {reason}")


def _end(
    plan: Plan,
    target: Target,
    verb: str,
    unstarted: str | None = None,
    if_cancelled: Reason = Reason.AGENT,
) -> Result:
    """Saves the work and records the ending. After a crash, it can be run again.

    The caller holds the delegation's lock. `unstarted` is why its agent never started.
    """
    folder, action = run_folder(plan, target.id), actions.delegating(verb, target.task)
    plan.refresh()
    require(plan, action, ending_obstacles(plan.state, *target))
    result = folder.result()
    if result is None:
        runs.stop(folder.path)
        outcome = runs.outcome(folder.path)
        if unstarted:
            outcome = outcome._replace(error=actions.masked(unstarted), fatal=True)
        result = save_result(plan, target.id, outcome, cancelled=verb == "cancel")
        folder.keep_result(result)
    _free_worktree(plan, target.id, result)
    path, source = result_path(target.id), f"the report of {target.id}"
    ruling = ruling_on(plan, target, result, if_cancelled)
    with writing(plan, action) as batch:
        add_ending(batch, target, result.state, path, pretty(for_the_record(result)))
        if ruling:
            add_ruling(batch, target, result, *ruling)
        budget.record_usage(batch, "USD", result.usage.cost_usd, source, path)
        budget.record_usage(batch, "tokens", result.usage.tokens, source, path)
    return result


def fail_unstarted(plan: Plan, name: str, why: str) -> None:
    """Records a launch whose agent could not be started as failed."""
    _end(plan, Target(name, plan.state.delegations[name].task), "launch", unstarted=why)


def fail_cut_off_launches(plan: Plan, task: str) -> None:
    """Ends the task's launches that were killed before their agent, so that it can launch again."""
    for name in plan.state.open_for(task):
        folder = run_folder(plan, name)
        if is_supervised(plan, name) and not liveness.was_started(folder.path):
            with suppress(LockBusy), folder.lock(wait=False):  # a live launch holds it
                plan.refresh()
                if name in plan.state.open_delegations and not liveness.was_started(folder.path):
                    fail_unstarted(plan, name, "its launch was cut off")


def collect(
    plan: Plan, target: Target, *, wait: bool = False, timeout: float | None = None
) -> Result:
    """Ends a delegation whose agent has exited, and returns its result. Raises if it has not."""
    require(plan, actions.delegating("collect", target.task), _not_collectable(plan, target))
    folder = run_folder(plan, target.id)
    with folder.lock():
        pass  # a launch that is still preparing the worktree holds it
    if not liveness.wait_for_any([folder.path], timeout if wait or timeout else 0):
        raise StillRunning(
            f"the agent {target.id} of {target.task} is still running",
            hint=f"wait for it: git dwp delegate collect --id {target.id} --wait",
        )
    with folder.lock():
        return _end(plan, target, "collect")


def stop_and_save(plan: Plan, target: Target, reason: Reason = Reason.AGENT) -> Result:
    """Cancels a delegate that this clone started. `reason` decides whether that costs a retry."""
    with run_folder(plan, target.id).lock():
        return _end(plan, target, "cancel", if_cancelled=reason)
