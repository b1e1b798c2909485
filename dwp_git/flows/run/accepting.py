"""Judging a delegate's work: land it, gate it, and complete the task or take the commit back."""

import os
from contextlib import AbstractContextManager, suppress

from dwp_git.errors import CompletionRefused, DelegationRefused, DwpError
from dwp_git.flows.complete import complete_task
from dwp_git.flows.delegation.integrate import integrate
from dwp_git.flows.delegation.lookup import Target, is_supervised, run_folder
from dwp_git.flows.delegation.take_back import take_back
from dwp_git.flows.gate import Checked, Gate, GateOptions, run_gates
from dwp_git.flows.run.moves import Setback, note_setback
from dwp_git.flows.run.transitions import Tell, Transition
from dwp_git.git.locks import hold
from dwp_git.model.evidence import invariant_state
from dwp_git.model.obstacles import completion_obstacles
from dwp_git.record.plan import Plan

# Refusals of an integration that another try by the agent can mend.
_AGENTS_FAULT = {"conflict", "surface", "hook"}
# Git's words when signing fails. A hook that refuses the work is the agent's matter; this is not.
_CANNOT_SIGN = "failed to write commit object"


class Unmendable(DwpError):
    """No retry can mend it, so no other agent is launched either."""


class NotTakenBack(Unmendable):
    """The branch holds a commit that was not accepted, so nothing more may be built on it."""


def _one_at_a_time(plan: Plan) -> AbstractContextManager[None]:
    """Runs of different plans in one checkout must not gate each other's unjudged commits."""
    return hold(os.path.join(plan.repo.git_dir, "dwp", "locks", "accepting"), "this checkout")


def _setback(failed: Checked) -> Setback:
    if not failed.exit_code:
        return Setback(f"the control of {failed.id} was {failed.verdict}: {failed.remark}")
    cause = f"{failed.id} failed: `{failed.command}` exited {failed.exit_code}"
    # A criterion's output reaches the prompt through the record's dead ends.
    return Setback(cause, failed.output if failed.id.startswith("INV-") else "")


def _verdict(plan: Plan, task: str, *, again: bool = False) -> Setback | None:
    """Gates the task and completes it, or says what the agent must mend."""
    for check in run_gates(plan, task, GateOptions()):
        if not check.passed:
            return _setback(check)
    try:
        complete_task(plan, task)
    except CompletionRefused as refusal:
        if "stale" in refusal.rules and not again:  # a formatter, say, which settles
            return _verdict(plan, task, again=True)
        if {"stale", "unchanged"}.isdisjoint(refusal.rules):
            raise
        return Setback(refusal.details[-1])
    return None


def undo(plan: Plan, target: Target, tell: Tell) -> None:
    commit = plan.state.delegations[target.id]["commit"]
    try:
        take_back(plan, target)
    except (DwpError, OSError) as error:
        raise NotTakenBack(
            f"its commit {commit[:12]} was not accepted, and is still on the branch: {error}",
            hint=f"{getattr(error, 'hint', None) or 'remove the obstacle'}; then: git dwp run",
        ) from None
    tell(Transition(target.task, "reverted", commit[:12], target.id))


def recheck_invariants(plan: Plan, task: str) -> None:
    """A failed invariant holds all dispatch, so look again once its cause may be gone."""
    if any(invariant_state(plan.state, each) == "fail" for each in plan.contract.invariants):
        Gate(plan, task).invariants()


def _land(plan: Plan, target: Target, tell: Tell) -> bool:
    try:
        landed = integrate(plan, target)
    except DelegationRefused as refusal:
        if "empty" in refusal.rules:  # the work is on the branch by other means
            return True
        if any(_CANNOT_SIGN in detail for detail in refusal.details):
            raise Unmendable(refusal.message, details=refusal.details, hint=refusal.hint) from None
        if _AGENTS_FAULT.isdisjoint(refusal.rules) or plan.state.has_landed(target.id):
            raise
        cause = " ".join(" ".join(refusal.details[:8]).split())
        note_setback(plan, target.id, Setback(cause, "\n".join(refusal.details[8:])))
        tell(Transition(target.task, "refused", cause, target.id))
        return False
    if not landed.earlier:
        tell(Transition(target.task, "integrated", landed.commit[:12], target.id))
    return True


def _waits_for_a_person(plan: Plan, task: str) -> bool:
    """Whether the checks have passed, and only an invariant without a check is open."""
    found = {each.rule for each in completion_obstacles(plan.contract, plan.state, task)}
    unchecked = [
        each for each in plan.contract.invariants if not plan.contract.extra("invariants", each)
    ]
    return found == {"invariant"} and all(
        each in unchecked or invariant_state(plan.state, each, task) == "pass"
        for each in plan.contract.invariants
    )


def accept(plan: Plan, target: Target, tell: Tell) -> None:
    with _one_at_a_time(plan):
        if not _land(plan, target, tell):
            return
        try:
            setback = _verdict(plan, target.task)
        except (DwpError, OSError):  # interrupted, or stopped by what no retry mends
            plan.refresh()
            judged = plan.state.is_complete(target.task) or _waits_for_a_person(plan, target.task)
            if plan.state.has_landed(target.id) and not judged:
                undo(plan, target, tell)
            raise
        if setback is None:
            tell(Transition(target.task, "completed", "", target.id))
            return
        note_setback(plan, target.id, setback)
        tell(Transition(target.task, "gate_failed", setback.cause, target.id))
        if plan.state.has_landed(target.id):
            undo(plan, target, tell)
        recheck_invariants(plan, target.task)


def finish_interrupted_moves(plan: Plan, tell: Tell) -> None:
    """A kill may have left the checkout between two commits, which looks like the user's edits."""
    for task, name in list(plan.state.latest_delegation.items()):
        if plan.state.is_complete(task) or not is_supervised(plan, name):
            continue
        landing = run_folder(plan, name).read("landing") or {}
        if landing.get("leaving") and plan.state.has_landed(name):
            with suppress(NotTakenBack):  # it is judged again, and may pass by now
                undo(plan, Target(name, task), tell)
        elif landing.get("pending"):
            with suppress(DelegationRefused):  # told when its turn comes
                _land(plan, Target(name, task), tell)
