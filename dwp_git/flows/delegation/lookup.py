"""Finding the delegation that a command means, and telling how it stands."""

from typing import Literal, NamedTuple

from dwp_git.errors import DwpError, WrongUsage
from dwp_git.flows.delegation.run_folder import RunFolder, clone_id
from dwp_git.model.journal.pairs import parse_pairs
from dwp_git.model.journal.state import DelegationState
from dwp_git.model.plan.contract import full_id
from dwp_git.model.queue.standing import is_run_by
from dwp_git.record.store.plan import Plan


class Target(NamedTuple):
    """What the caller named. It may not exist: that is for the rules to refuse."""

    id: str
    task: str


class DelegationView(NamedTuple):
    """How a delegation stands. The last three fields are known only while this clone runs it."""

    id: str
    task: str
    state: DelegationState
    via: str
    kind: str | None
    model: str | None
    worktree: str | None
    launched: str
    ended: str | None
    commit: str | None
    reverted: bool
    ruling: Literal["held", "rejected"] | None
    activity: Literal["running", "ended"] | None = None
    last_line: str | None = None
    silent_seconds: int | None = None


def target_of(plan: Plan, task: str | None, name: str | None) -> Target:
    if name is None and task is None:
        raise WrongUsage("name a task or a delegation", hint="add -t TASK, or --id ID")
    if name is None:
        task = plan.contract.task_named(task or "")
        return Target(plan.state.latest_delegation.get(task, f"of {task}"), task)
    known = plan.state.delegations.get(name)
    return Target(name, full_id("T-", task) if task else known.task if known else plan.name)


def existing(plan: Plan, target: Target) -> Target:
    """Returns the target if it exists. This is for readers, which record no refusal."""
    delegation = plan.state.delegations.get(target.id)
    if delegation is None or delegation.task != target.task:
        raise DwpError(
            f"there is no delegation {target.id}" + (f" of {target.task}" if delegation else ""),
            hint="see all delegations: git dwp delegate observe",
        )
    return target


def launch_facts(plan: Plan, name: str) -> dict[str, str]:
    return parse_pairs(plan.state.delegations[name].note)


def branch_name(branch: str | None) -> str:
    return branch or "a detached HEAD"


def is_another_clones(plan: Plan, name: str) -> bool:
    return launch_facts(plan, name).get("clone") not in (None, clone_id(plan.repo))


def is_supervised(plan: Plan, name: str) -> bool:
    """Returns whether this clone started the delegate, not a caller, a clone or another tool."""
    return is_run_by(plan.state, name, clone_id(plan.repo))


def run_folder(plan: Plan, name: str) -> RunFolder:
    return RunFolder(plan.repo, plan.name, name)


def is_open_here(plan: Plan, name: str) -> bool:
    return name in plan.state.open_delegations and is_supervised(plan, name)


def recorded_view(plan: Plan, name: str) -> DelegationView:
    """Returns what the journal says of a delegation."""
    delegation = plan.state.delegations[name]
    ruling = delegation.ruling
    return DelegationView(
        id=name,
        task=delegation.task,
        state=delegation.state,
        via=delegation.via,
        kind=delegation.kind,
        model=launch_facts(plan, name).get("model"),
        worktree=delegation.worktree,
        launched=delegation.ts,
        ended=delegation.ended,
        commit=delegation.commit,
        reverted=delegation.reverted,
        ruling=None if ruling is None else "held" if ruling.held else "rejected",
    )
