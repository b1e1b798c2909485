"""When a criterion is satisfied."""

from enum import StrEnum
from typing import NamedTuple

from dwp_git.model.journal.state import Evidence, State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.plan.contract_rules import command_class
from dwp_git.model.review.verdict import ReviewVerdict


class Mechanism(StrEnum):
    GATE_RUN = "gate_run"
    SIGNOFF = "signoff"
    CONTROL_PAIR = "control_pair"
    RECONCILIATION = "reconciliation"
    BLOCKED = "blocked"  # it was reconciled by somebody who has not amended it


class Closure(NamedTuple):
    """How a criterion stands. `mechanism` is what satisfied it, or what it waits for."""

    satisfied: bool
    mechanism: Mechanism
    evidence: Evidence | None = None
    authority: str | None = None


def closure(contract: Contract, state: State, task: str, criterion: str) -> Closure:
    controlled = contract.control(criterion)
    mechanism = Mechanism.CONTROL_PAIR if controlled else Mechanism.GATE_RUN
    if contract.needs_signoff(criterion):
        mechanism = Mechanism.SIGNOFF
    attempt = state.attempts.get(task)
    if attempt is None:
        return Closure(False, mechanism)
    if reconciled := attempt.reconciliations.get(criterion):
        authority = reconciled.authority
        if authority not in state.amenders.get(criterion, ()):
            return Closure(False, Mechanism.BLOCKED, authority=authority)
        if not controlled:
            claim = Evidence(
                seq=reconciled.seq, passed=True, trust="asserted", path=None, surface=None
            )
            return Closure(True, Mechanism.RECONCILIATION, claim, authority)
    evidence = (attempt.controls if controlled else attempt.runs).get(criterion)
    if evidence and evidence.trust == "asserted":
        mechanism = Mechanism.SIGNOFF
    return Closure(bool(evidence and evidence.passed), mechanism, evidence)


def closures(contract: Contract, state: State, task: str) -> dict[str, Closure]:
    return {each: closure(contract, state, task, each) for each in contract.checks(task)}


def all_satisfied(contract: Contract, state: State, task: str) -> bool:
    return all(each.satisfied for each in closures(contract, state, task).values())


def invariant_state(state: State, invariant: str, task: str | None = None) -> str:
    """Returns pass, fail, unevaluated, or stale for a pass that is not of the task's attempt."""
    verdict = state.invariants.get(invariant)
    if verdict is None:
        return "unevaluated"
    attempt = state.attempts.get(task) if task else None
    if verdict.verdict != "pass" or attempt is None:
        return verdict.verdict
    if verdict.gated:
        return "pass" if invariant in attempt.invariants else "stale"
    return "pass" if verdict.seq > attempt.epoch else "stale"


def failed_invariants(contract: Contract, state: State) -> list[str]:
    return [each for each in contract.invariants if invariant_state(state, each) == "fail"]


def is_allowed_command(contract: Contract, command: str) -> bool:
    return command_class(command) in contract.document["scope"]["allowed_command_classes"]


def is_prose(contract: Contract, state: State, check: str) -> bool:
    """Returns whether a check only describes a command, as other tools allow."""
    return bool(state.adopted_through) and not is_allowed_command(contract, check)


def control_verdict(old: str | None, new: str) -> str:
    """Returns a control pair's verdict. `old` is None if the old leg could not run."""
    if old is None:
        return "control_unavailable"
    return "discriminating" if (old, new) == ("FAIL", "PASS") else "non_discriminating"


def review_verdict(state: State) -> str:
    return state.review.verdict if state.review else ReviewVerdict.MISSING


def is_finished(contract: Contract, state: State) -> bool:
    blocked = state.critical_finding is not None or failed_invariants(contract, state)
    broken = state.broken.keys() & contract.tasks.keys()
    return not (blocked or broken) and all(map(state.is_complete, contract.tasks))
