"""The record rules for observations that carry a verdict or a reserved prefix."""

from collections.abc import Callable

from dwp_git.model.canonical import Json
from dwp_git.model.journal.limits import parse_amount
from dwp_git.model.journal.state import DelegationState, Reason, State
from dwp_git.model.journal.statements import Kind, Statement, form_of, kind_of, statement_of
from dwp_git.model.plan.contract import Contract
from dwp_git.model.queue.facts import NEVER_LANDS
from dwp_git.model.rules import obstacles, queue
from dwp_git.model.rules.obstacles import Obstacle, Obstacles


def statement_obstacles(contract: Contract, state: State, event: Json) -> Obstacles:
    kind, said = kind_of(event), statement_of(event)
    if kind and not said:
        yield Obstacle("statement", "the statement is malformed", f"its form is: {form_of(kind)}")
        return
    observed = event["trust"] == "observed"
    if said and said.kind is Kind.INV:
        yield from _invariant(contract, said, observed)
    elif observed:
        text = "only a check that this tool ran is observed"
        yield Obstacle("observed", text, "record it with --trust asserted")
    if kind is Kind.READOPTED and event["actor"]["kind"] != "human":
        yield Obstacle("authority", "only a person can adopt another tool's events")
    if said and (rule := _RULES.get(said.kind)):
        yield from rule(contract, state, said)
    elif said and said.kind in queue.RULES:
        yield from queue.RULES[said.kind](contract, state, said, event)


def _invariant(contract: Contract, said: Statement, observed: bool) -> Obstacles:
    invariant = said.subject
    if invariant not in contract.invariants:
        hint = f"its invariants are: {', '.join(contract.invariants) or 'none'}"
        yield Obstacle("invariant", f"the plan has no invariant {invariant}", hint)
    elif observed != bool(contract.invariant_check(invariant)):
        has = "has no check to observe" if observed else "has a check, which only a gate can judge"
        text = f"{invariant} {has}"
        yield Obstacle("invariant", text, obstacles.evaluate_invariant(contract, invariant, "TASK"))
    elif observed:
        yield from obstacles.ungranted(contract, "gate_command_exec")


def _completed(contract: Contract, state: State, said: Statement) -> Obstacles:
    task = said.subject
    yield from obstacles.unknown_task(contract, task)
    if state.is_complete(task):
        yield Obstacle("complete", f"{task} is already complete")
    elif task in contract.tasks:
        yield from obstacles.completion_obstacles(contract, state, task)


def integration_obstacles(
    contract: Contract, state: State, name: str, task: str, *, returning: bool = False
) -> Obstacles:
    """Yields why the try's work may not land. `returning` work has landed, and was reset away."""
    delegation = state.delegations.get(name)
    if delegation is None or delegation.task != task:
        hint = "see all delegations: git dwp delegate observe"
        yield Obstacle("unknown-delegation", f"{task} has no delegation {name}", hint)
        return
    yield from obstacles.unknown_task(contract, task)
    if delegation.state is DelegationState.LAUNCHED:
        hint = obstacles.way_to_collect(name)
        yield Obstacle("integration", f"{name} has not been collected", hint)
    elif delegation.state is not DelegationState.COMPLETED:
        hint = f"see what it left: git dwp delegate diff --id {name}"
        yield Obstacle("integration", f"{name} did not complete: {delegation.state}", hint)
    if not delegation.worktree:
        hint = f"read its answer: git dwp delegate logs --id {name}"
        yield Obstacle("integration", f"{name} was read-only, so it has no work to bring in", hint)
    yield from obstacles.abandoned(state)
    yield from queue.held_work(state, name, (*NEVER_LANDS, Reason.CHECK_FILES))
    if (landed := state.landed_commit(name)) and not returning:
        text = f"{name} has already landed as {landed[:12]}"
        yield Obstacle("lands-once", text, f"git dwp gate -t {task}")
    elif state.is_complete(task):
        text = f"{task} is complete, and this work has not been gated"
        yield Obstacle("complete", text, f"git dwp start -t {task} --restart")


def _integrated(contract: Contract, state: State, said: Statement) -> Obstacles:
    yield from integration_obstacles(contract, state, said.delegation, said.subject)


def _reverted(contract: Contract, state: State, said: Statement) -> Obstacles:
    delegation = state.delegations.get(said.delegation)
    landed = delegation and (delegation.task, delegation.commit)
    if landed != (said.subject, said.commit) or not state.has_landed(said.delegation):
        yield Obstacle("reverted", f"{said.commit} is not a commit that landed for {said.subject}")


def _adopted(contract: Contract, state: State, said: Statement) -> Obstacles:
    yield Obstacle("adopted", "a plan is adopted when it is first sealed, never later")


def _reservation(contract: Contract, state: State, said: Statement) -> Obstacles:
    key, hint = said.subject, "see the open reservations: git dwp resources report"
    if key in state.settled:
        yield Obstacle("settles-once", f"{key} has already been {state.settled[key]}", hint)
    elif said.verdict != "reserved":
        if key not in state.reservations:
            yield Obstacle("reservation", f"there is no reservation {key}", hint)
    elif key in state.reservations or not parse_amount(said.detail):
        yield Obstacle("reservation", f"{key} must be reserved once, with an amount and a unit")


def _limit(contract: Contract, state: State, said: Statement) -> Obstacles:
    limit, hint = said.subject, "see the limits: git dwp resources report"
    if said.verdict == "recovered":
        if limit not in state.exhausted:
            yield Obstacle("limit", f"{limit} is not an exhausted limit", hint)
    elif limit not in contract.limits:
        yield Obstacle("limit", f"the plan has no limit {limit}", hint)


_RULES: dict[Kind, Callable[[Contract, State, Statement], Obstacles]] = {
    Kind.ADOPTED: _adopted,
    Kind.COMPLETED: _completed,
    Kind.INTEGRATED: _integrated,
    Kind.LIMIT: _limit,
    Kind.RESERVATION: _reservation,
    Kind.REVERTED: _reverted,
}
