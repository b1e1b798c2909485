"""What a run should do next with one task. It is read off the journal, so a run can resume."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from dwp_git.model.journal.evidence import all_satisfied, invariant_state, is_prose
from dwp_git.model.journal.pairs import parse_pairs
from dwp_git.model.journal.state import DelegationState, Reason, State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.queue import readiness
from dwp_git.model.queue.facts import (
    NEVER_LANDS,
    count_rulings,
    has_lapsed,
    need_of,
    pending_request,
    retries_left,
    tries_of,
)
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import Obstacle, Obstacles
from dwp_git.model.rules.record import delegation_obstacles

# After this many conflicts a task's next try runs with nothing beside it, so that it cannot lose.
_CONFLICTS_BEFORE_ALONE = 2


class Action(Enum):
    NONE = auto()  # the task is complete
    LAUNCH = auto()
    WATCH = auto()  # its agent is at work
    STEER = auto()  # its agent is at work, and a person has asked for another try
    JUDGE = auto()  # its work is saved, or is on the branch, and has no verdict
    WAIT = auto()  # for other tasks
    LEAVE = auto()  # to a person


class Standing(NamedTuple):
    """What a run should do next with one task, and on what terms."""

    action: Action
    delegation: str | None = None  # for LAUNCH, the try before
    obstacle: Obstacle | None = None  # for WAIT and LEAVE
    costs: bool = False  # whether the launch spends a retry
    alone: bool = False  # its work has conflicted so often that no other task may run beside it
    terms: tuple[str, int] | None = None  # a verdict holds only while these stay the same


def is_run_by(state: State, delegation: str, clone: str | None) -> bool:
    """Returns whether this clone started the agent, and not a caller or another clone or tool."""
    facts = parse_pairs(state.delegations[delegation].note)
    return "base" in facts and "clone" in facts and facts["clone"] == clone


def reasons_not_to_delegate(contract: Contract, state: State, task: str) -> Obstacles:
    """Yields why only a person can do the task, now or once its prerequisites are complete."""
    yield from delegation_obstacles(contract, task)
    for rule, text in _needs_a_person(contract, state, task):
        yield Obstacle(rule, text, readiness.next_command(contract, state, task).command)


def _needs_a_person(contract: Contract, state: State, task: str) -> Iterator[tuple[str, str]]:
    if not contract.tasks[task].get("parallel_safe"):
        yield "parallel-safe", "it is not parallel_safe, so it is yours to do"
    checks = contract.checks(task)
    gated = [criterion for criterion in checks if not contract.needs_signoff(criterion)]
    if checks and not gated:
        yield "signoff", "it has no check, only a person's sign-off"
    for criterion in gated:
        if is_prose(contract, state, checks[criterion]):
            yield "command", f"the check of {criterion} is not a command"
        elif contract.control(criterion) and not contract.check_artifacts(criterion):
            yield "control", f"the control of {criterion} names no check artifacts"


def verdict_terms(contract: Contract, state: State, task: str) -> tuple[str, int]:
    """Returns what a verdict on the task depends on. An amendment, restart or retry changes it."""
    return contract.id, state.attempts[task].epoch


def _leave(rule: str, text: str, hint: str, delegation: str | None = None) -> Standing:
    return Standing(Action.LEAVE, delegation, Obstacle(rule, text, hint))


def _unjudged(contract: Contract, state: State, task: str) -> str | None:
    """Returns the try whose work needs a verdict before any agent is paid.

    Work that is on the branch goes first, then saved work, the newest first.
    """
    tries = tries_of(state, task)
    asked = max((request.seq for request in state.requests.get(task, ())), default=0)
    tries = [name for name in tries if state.delegations[name].seq > asked]
    landed = [name for name in tries if state.has_landed(name)][-1:]
    saved = tries[tries.index(landed[0]) + 1 :] if landed else tries
    for name in (*landed, *reversed(saved)):
        delegation = state.delegations[name]
        ruling = delegation.ruling
        if delegation.state is not DelegationState.COMPLETED or (
            ruling and ruling.reason in NEVER_LANDS
        ):
            continue
        if ruling is None:
            due = name in (*landed, tries[-1])
        elif ruling.held and name == tries[-1]:
            due = need_of(contract, state, task) is None
        else:
            due = has_lapsed(state, task, ruling)
        if due:
            return name
    return None


def _awaited_invariants(contract: Contract, state: State, task: str) -> list[str]:
    """Returns the invariants without a check, if a verdict on those is all that the task lacks."""
    unmet = [each for each in contract.invariants if invariant_state(state, each, task) != "pass"]
    only_those = all_satisfied(contract, state, task) and not any(
        map(contract.invariant_check, unmet)
    )
    return unmet if only_those else []


def _judging(contract: Contract, state: State, task: str, name: str, clone: str | None) -> Standing:
    """Returns the standing of a task whose try `name` awaits a verdict."""
    if not state.has_landed(name) and not is_run_by(state, name, clone):
        text = f"the work of {name} is with the clone or the caller that ran it"
        return _leave("work", text, f"git dwp gate -t {task}", name)
    for invariant in _awaited_invariants(contract, state, task):
        hint = obstacles.evaluate_invariant(contract, invariant, task)
        return _leave("invariant", f"{invariant} has no check, so it needs your verdict", hint)
    return Standing(Action.JUDGE, name, terms=verdict_terms(contract, state, task))


def _launching(contract: Contract, state: State, task: str) -> Standing:
    """Returns the standing of a task that needs an agent."""
    latest = next(reversed(tries_of(state, task)), None)
    cause = pending_request(state, task) or (state.delegations[latest].ruling if latest else None)
    costs = bool(cause and cause.costs)
    if costs and not retries_left(contract, state, task):
        ruling = state.delegations[latest].ruling if latest else None
        last_time = f"; the last time, {ruling.text}" if ruling else ""
        text = f"it has used its retries{last_time}"
        return _leave("retry-cap", text, f"git dwp retry -t {task}", latest)
    for found in obstacles.unfinished_prerequisites(contract, state, task):
        waiting = Obstacle(found.rule, found.text.replace(task, "it", 1))
        return Standing(Action.WAIT, obstacle=waiting)
    for found in obstacles.overlapping_writers(contract, state, task):
        return Standing(Action.WAIT, obstacle=found)
    alone = count_rulings(state, task, Reason.CONFLICT) >= _CONFLICTS_BEFORE_ALONE
    return Standing(Action.LAUNCH, latest, costs=costs, alone=alone)


def _unhindered(contract: Contract, state: State, task: str, clone: str | None) -> Standing:
    """Returns the task's standing as if no blocker, limit or hold on the plan stood in its way."""
    if name := _unjudged(contract, state, task):
        return _judging(contract, state, task, name, clone)
    if need := need_of(contract, state, task):
        return _leave("held", need.text, need.command(task), need.delegation)
    return _launching(contract, state, task)


def standing_of(contract: Contract, state: State, task: str, clone: str | None) -> Standing:
    """Returns what a run in the clone with the id `clone` should do with the task."""
    if state.is_complete(task):
        return Standing(Action.NONE)
    for name in state.open_for(task):
        if not is_run_by(state, name, clone):
            text = f"its agent {name} is open, and is not run by this clone"
            return _leave("open", text, f"git dwp delegate cancel --id {name}", name)
        steered = name in tries_of(state, task) and pending_request(state, task)
        return Standing(Action.STEER if steered else Action.WATCH, name)
    standing = _unhindered(contract, state, task, clone)
    if standing.action not in (Action.LAUNCH, Action.JUDGE):
        return standing
    for found in (*obstacles.blocked(state, task), *reasons_not_to_delegate(contract, state, task)):
        return Standing(Action.LEAVE, obstacle=found)
    # An exhausted limit stops spending, but work that has been paid for still lands.
    stopping = obstacles.holds if standing.action is Action.LAUNCH else obstacles.landing_holds
    for found in stopping(contract, state, task):
        return Standing(Action.LEAVE, obstacle=found)
    return standing
