"""One delegate of a run, from its launch until it is collected or cancelled."""

from threading import Event

from dwp_git.errors import DwpError
from dwp_git.flows.delegation.ending import collect, stop_and_save
from dwp_git.flows.delegation.launch import Base
from dwp_git.flows.delegation.lookup import Target, run_folder
from dwp_git.flows.delegation.prompting import Retry
from dwp_git.flows.delegation.run_folder import Result
from dwp_git.flows.run.moves import Setback, writers_of
from dwp_git.flows.run.transitions import Tell, Transition
from dwp_git.git.integration import merge_work, restrict
from dwp_git.git.salvage import load_work
from dwp_git.model.events import delegation_folder
from dwp_git.model.work import may_change
from dwp_git.record.plan import Plan
from dwp_git.transports import runs

# Only for noticing Ctrl-C: an agent's end wakes the wait at once.
_GLANCE_SECONDS = 0.25


def _earlier_work(plan: Plan, task: str, base: Base) -> str | None:
    """The new base with the latest work that the task may keep; None if that no longer fits."""
    for name in writers_of(plan.state, task):
        folder = run_folder(plan, name)
        result = folder.result()
        if result and result["usable"] and result["commit"]:
            break
    else:
        return None
    try:
        load_work(plan.repo, folder.bundle, result["commit"])
    except DwpError:  # it was cleaned away
        return None
    work = restrict(
        plan.repo,
        result["base"],
        result["commit"],
        lambda path: may_change(plan.contract, task, path),
    )
    merge = merge_work(plan.repo, base.commit, result["base"], work)
    return None if merge.conflicts or merge.tree == base.snapshot.tree else merge.tree


def retry_after(plan: Plan, earlier: Target, setback: Setback, base: Base) -> Retry:
    evidence = f"{delegation_folder(earlier.id)}/result.json"
    tree = _earlier_work(plan, earlier.task, base)
    return Retry(setback.cause, setback.output, evidence, tree, setback.counts)


def see_out(plan: Plan, target: Target, stopping: Event, tell: Tell) -> Result | None:
    """Waits for the delegate and collects it, or cancels it once the run is stopping.

    None if another command ended it first.
    """
    path = run_folder(plan, target.id).path
    while not (runs.wait_for_any([path], _GLANCE_SECONDS) or stopping.is_set()):
        pass
    plan.refresh()
    if target.id not in plan.state.open_delegations:
        return None
    try:
        if stopping.is_set() and runs.is_running(path):
            result = stop_and_save(plan, target)
        else:
            result = collect(plan, target, wait=True)
    except DwpError as error:
        if "one-ending" in error.rules:
            return None
        raise
    state = "collected" if result["state"] == "completed" else result["state"]
    detail = result["error"] or ", ".join(result["changed_paths"][:5])
    tell(Transition(target.task, state, detail, target.id, result["usage"]["cost_usd"]))
    return result
