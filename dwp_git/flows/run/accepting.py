"""Judging a delegate's work: land it, gate it, and complete the task or take the commit back."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Event
from typing import TypeVar

from dwp_git.errors import CompletionRefused, DelegationRefused, DwpError, listed
from dwp_git.flows.delegation.integrate import LOCKED, integrate_for_gate
from dwp_git.flows.delegation.lookup import Target, is_supervised, run_folder
from dwp_git.flows.delegation.setback import Setback, is_on_trial, note_setback
from dwp_git.flows.delegation.take_back import take_back
from dwp_git.flows.run.rewrites import discard_rewrites
from dwp_git.flows.run.setbacks import Unmendable, after_check, after_refusal
from dwp_git.flows.run.transitions import Tell, Transition
from dwp_git.flows.task.complete import complete_task
from dwp_git.flows.task.gate import Gate, GateOptions, run_gates
from dwp_git.flows.task.start import start_task, users_edits
from dwp_git.git.checkout.operations import CheckoutLocked, outwait_git
from dwp_git.model.journal.evidence import invariant_state
from dwp_git.model.paths.ownership import may_change
from dwp_git.model.rules.obstacles import completion_obstacles
from dwp_git.record.store.plan import Plan

_Result = TypeVar("_Result")
_PATHS_TOLD = 5


class NotTakenBack(Unmendable):
    """The branch holds a commit that was not accepted, so nothing more may be built on it."""


class Judgement:
    """Of one delegation's work. The caller has the checkout's turn."""

    def __init__(self, plan: Plan, target: Target, tell: Tell, stopping: Event | None = None):
        self.plan, self.target, self.tell, self.stopping = plan, target, tell, stopping
        self.name, self.task = target

    def run(self) -> None:
        if not self.land():
            return
        try:
            setback = self._verdict()
        except NotTakenBack:
            raise
        except Exception:  # interrupted, or stopped by what no retry mends
            self.plan.refresh()
            if not (self.plan.state.is_complete(self.task) or self._waits_for_a_person()):
                self._reject()
            raise
        if setback is None:
            self._tell("completed")
            return
        note_setback(self.plan, self.name, setback)
        self._tell("gate_failed", setback.cause)
        self._reject()
        recheck_invariants(self.plan, self.task)

    def land(self, rewrites: str | None = None) -> bool:
        """False if it was refused, and is for the agent to mend."""
        try:
            landed = self._patiently(partial(integrate_for_gate, rewrites=rewrites))
        except DelegationRefused as refusal:
            if "empty" in refusal.rules:  # the work is on the branch by other means
                return True
            if self.plan.state.has_landed(self.name):
                raise
            setback = after_refusal(self.plan, self.target, refusal)
            note_setback(self.plan, self.name, setback)
            self._tell("refused", setback.cause)
            return False
        if not landed.earlier:
            self._tell("integrated", landed.commit[:12])
        return True

    def undo(self) -> None:
        if not self.plan.state.has_landed(self.name):
            return
        commit = self.plan.state.delegations[self.name]["commit"][:12]
        try:
            self._patiently(take_back)
        except (DwpError, OSError) as error:
            raise NotTakenBack(
                f"its commit {commit} was not accepted, and is still on the branch: {error}",
                hint=f"{getattr(error, 'hint', None) or 'remove the obstacle'}; then: git dwp run",
            ) from None
        self._tell("reverted", commit)

    def _patiently(self, move: Callable[[Plan, Target], _Result]) -> _Result:
        """Moves the branch, once a git command of the user's has let go of the checkout."""
        while True:
            try:
                return move(self.plan, self.target)
            except DelegationRefused as refusal:
                locked = isinstance(refusal, CheckoutLocked) or LOCKED in refusal.rules
                if not (locked and self.stopping and outwait_git(self.plan.repo, self.stopping)):
                    raise

    def _reject(self) -> None:
        if not is_on_trial(self.plan, self.name):
            return
        with suppress(DwpError, OSError):  # whatever is still in the way, `undo` names
            discard_rewrites(self.plan, self.task)
        self.undo()
        state = self.plan.state
        # A restart during the gate took the commit for the old code, and it is gone now.
        if state.attempts[self.task]["seq"] > state.delegations[self.name]["seq"]:
            start_task(self.plan, self.task, restart=True)

    def _tell(self, state: str, detail: str = "") -> None:
        self.tell(Transition(self.task, state, detail, self.name))

    def _verdict(self, *, again: bool = False) -> Setback | None:
        """Gates the task and completes it, or says what the agent must mend."""
        checks, sight, modified = run_gates(self.plan, self.task, GateOptions())
        for check in checks:
            if not check.passed:
                return self._naming_edits(after_check(check))
        if not again and any(may_change(self.plan.contract, self.task, path) for path in modified):
            return self._second_verdict()
        try:
            complete_task(self.plan, self.task, sight=sight)
        except CompletionRefused as refusal:
            if "stale" in refusal.rules and not again:
                return self._second_verdict()
            if {"stale", "unchanged"}.isdisjoint(refusal.rules):
                raise
            return Setback(refusal.details[-1])
        return None

    def _naming_edits(self, setback: Setback) -> Setback:
        """The check saw them too, so the fault may not be the agent's."""
        plan, task = self.plan, self.task
        edits = [path for path in users_edits(plan) if not may_change(plan.contract, task, path)]
        if not edits:
            return setback
        beside = f"beside uncommitted changes in {listed(edits, _PATHS_TOLD)}"
        return setback._replace(cause=f"{setback.cause}, {beside}")

    def _second_verdict(self) -> Setback | None:
        """The files changed under the checks. If a formatter did that, the commit gains it."""
        on_trial = is_on_trial(self.plan, self.name)
        if on_trial and (rewrites := discard_rewrites(self.plan, self.task)):
            self.undo()
            if not self.land(rewrites):
                return Setback("its checks rewrite files, and the result cannot be committed")
        return self._verdict(again=True)

    def _waits_for_a_person(self) -> bool:
        """Whether the checks have passed, and only an invariant without a check is open."""
        contract, state = self.plan.contract, self.plan.state
        if self.task not in contract.tasks:  # an amendment has removed it
            return False
        found = {each.rule for each in completion_obstacles(contract, state, self.task)}
        checked = filter(contract.invariant_check, contract.invariants)
        return found == {"invariant"} and all(
            invariant_state(state, each, self.task) == "pass" for each in checked
        )


def recheck_invariants(plan: Plan, task: str) -> None:
    """A failed invariant holds all dispatch, so look again once its cause may be gone."""
    if any(invariant_state(plan.state, each) == "fail" for each in plan.contract.invariants):
        Gate(plan, task).invariants()


def unjudged(plan: Plan) -> list[Target]:
    """The latest delegation of each task that is not complete, where this clone ran it."""
    return [
        Target(name, task)
        for task, name in plan.state.latest_delegation.items()
        if not plan.state.is_complete(task) and is_supervised(plan, name)
    ]


def finish_interrupted_moves(plan: Plan, tell: Tell, *, will_judge: bool) -> None:
    """A kill may have left the checkout between two commits, which looks like the user's edits."""
    for target in unjudged(plan):
        judgement = Judgement(plan, target, tell)
        landing = run_folder(plan, target.id).read("landing") or {}
        if will_judge and plan.state.has_landed(target.id):
            discard_rewrites(plan, target.task)
        with suppress(DelegationRefused, Unmendable):  # it is told when the task's turn comes
            if landing.get("pending"):
                judgement.land()
            if landing.get("leaving") or (landing.get("pending") and not will_judge):
                judgement.undo()
