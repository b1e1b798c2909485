"""`approve`: a person lets held work into the queue."""

from typing import NamedTuple

from dwp_git.errors import DwpError
from dwp_git.flows import actions
from dwp_git.flows.authority import (
    NO_AUTHORITY,
    Authority,
    AuthorityClaim,
    add_with_consent,
    obtain_authority,
)
from dwp_git.flows.delegation.logs_and_diff import readable_patch
from dwp_git.flows.task.signoff import signoff_event
from dwp_git.model.journal.events import human
from dwp_git.model.journal.pairs import format_pairs
from dwp_git.model.journal.state import Reason
from dwp_git.model.queue import readiness
from dwp_git.model.queue.facts import Need, NeedKind, approval_event, missing_signoffs, need_of
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import Obstacle
from dwp_git.record.store.batch import Batch
from dwp_git.record.store.plan import Plan
from dwp_git.record.store.writer import refuse, writing


class HeldWork(NamedTuple):
    task: str
    need: Need
    diff: str  # of the check's files if those are why it is held, and otherwise of all the work
    signoffs: dict[str, str]  # the criteria that an approval signs off, with what each says


def held_work(plan: Plan, task: str) -> HeldWork:
    """Returns what a person must see before they approve. Raises if there is nothing to approve."""
    contract, state = plan.contract, plan.state
    need = need_of(contract, state, task)
    if need is None:
        by_hand = any(map(contract.needs_signoff, contract.checks(task)))
        hint = readiness.next_command(contract, state, task).command if by_hand else None
        raise DwpError(f"{task} has no work that is held", hint=hint or "git dwp status")
    if need.kind is not NeedKind.APPROVAL:
        raise DwpError(
            f"{task} needs an answer, since its work cannot land as it is",
            details=need.text.splitlines(),
            hint=need.command(task),
        )
    kept = plan.store.read(need.evidence) if need.evidence else None
    diff = kept if need.reason is Reason.CHECK_FILES else None
    due = missing_signoffs(contract, state, task, need.delegation)
    signoffs = {name: contract.criteria[name]["statement"] for name in due}
    shown = (diff or readable_patch(plan, need.delegation)).decode(errors="replace")
    return HeldWork(task, need, shown, signoffs if need.reason is Reason.SIGNOFF else {})


def approve(plan: Plan, held: HeldWork, claim: AuthorityClaim) -> Authority:
    """Records the approval of exactly the work that was shown. Its checks must still pass."""
    task, seen = held.task, plan.contract
    action = actions.authorizing(f"approve the work of {task}")
    who = obtain_authority(plan.repo, claim, f"Let this work of {task} into the queue?")
    if who is None:
        refuse(plan, action, [NO_AUTHORITY])
    with writing(plan, action) as batch:
        batch.require([*obstacles.abandoned(batch.state), *actions.amended_since(seen, batch)])
        if need_of(batch.contract, batch.state, task) != held.need:
            text = "its work has changed since it was shown"
            batch.require([Obstacle("held", text, f"git dwp approve -t {task}")])
        _add_approval(batch, held, who)
    return who


def _add_approval(batch: Batch, held: HeldWork, who: Authority) -> None:
    name = held.need.delegation
    if not held.signoffs:
        add_with_consent(batch, approval_event(held.task, name, human(who.name)), who)
    result = batch.state.delegations[name].result_path or ""
    for criterion in held.signoffs:
        note = format_pairs(delegation=name)
        add_with_consent(batch, signoff_event(held.task, criterion, who, result, note), who)
