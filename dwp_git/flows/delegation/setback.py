"""Why a delegation did not get its task done, and whether the task may be tried again."""

from typing import NamedTuple

from dwp_git.flows.delegation.lookup import run_folder
from dwp_git.model.rules.record import cap_obstacles
from dwp_git.record.provenance.landings import was_accepted
from dwp_git.record.store.plan import Plan

_TEXT_TOLD = 2000
_PATHS_TOLD = 20


class Setback(NamedTuple):
    cause: str
    output: str = ""
    counts: bool = True  # against the retry cap
    revision: int = 0  # of the contract, when it was noted


def note_setback(plan: Plan, name: str, setback: Setback) -> None:
    run_folder(plan, name).write(
        "setback", setback._replace(revision=plan.contract.revision)._asdict()
    )


def setback_of(plan: Plan, name: str) -> Setback | None:
    """None for a delegation whose work may still land."""
    folder, state = run_folder(plan, name), plan.state.delegations[name]["state"]
    noted, result = folder.read("setback"), folder.result()
    if noted:
        setback = Setback(**noted)
    elif state == "completed":
        return None
    elif result and result["error"]:
        cause, _, output = result["error"].partition("\n")
        # A missing login, or a launch that was killed, is nothing that the task did.
        counts = result["started"] and not result["fatal"]
        setback = Setback(cause, output or result["text"][-_TEXT_TOLD:], counts)
    else:
        setback = Setback(f"its delegate {'was cancelled' if state == 'cancelled' else 'failed'}")
    if result and (ignored := ", ".join(result["new_ignored_paths"][:_PATHS_TOLD])):
        output = f"{setback.output}\nGit ignores these, so they were left out: {ignored}"
        return setback._replace(output=output.lstrip("\n"))
    return setback


def is_on_trial(plan: Plan, name: str) -> bool:
    """Whether its commit is on the branch on trial. One that was accepted once stays there."""
    task = plan.state.delegations[name]["task"]
    return plan.state.has_landed(name) and not was_accepted(plan, task, name)


def is_out_of_retries(plan: Plan, task: str, setback: Setback) -> bool:
    criteria = list(plan.contract.checks(task))
    return setback.counts and any(cap_obstacles(plan.contract, plan.state, [task], criteria))
