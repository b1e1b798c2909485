"""The record rules for the merge queue's statements."""

from dwp_git.model.canonical import Json
from dwp_git.model.journal.state import DelegationState, Reason, State
from dwp_git.model.journal.statements import Kind, Statement
from dwp_git.model.plan.contract import Contract
from dwp_git.model.queue.facts import NEVER_LANDS, retries_left
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import Obstacle, Obstacles


def _ended_try(state: State, said: Statement) -> Obstacles:
    delegation = state.delegations.get(said.delegation)
    if not (delegation and delegation.task == said.subject and delegation.worktree):
        yield Obstacle("unknown-delegation", f"{said.subject} has no try {said.delegation}")
    elif delegation.state is DelegationState.LAUNCHED:
        hint = obstacles.way_to_collect(said.delegation)
        yield Obstacle("open-delegation", f"{said.delegation} has not been collected", hint)


def _candidate(contract: Contract, state: State, said: Statement, event: Json) -> Obstacles:
    yield from obstacles.unknown_task(contract, said.subject)
    yield from _ended_try(state, said)
    if said.delegation in state.delegations:
        yield from held_work(state, said.delegation, NEVER_LANDS)


def _ruling(contract: Contract, state: State, said: Statement, event: Json) -> Obstacles:
    yield from _ended_try(state, said)


def _approved(contract: Contract, state: State, said: Statement, event: Json) -> Obstacles:
    yield from _ended_try(state, said)
    if event["actor"]["kind"] != "human":
        yield Obstacle("authority", "only a person can approve held work")
    if delegation := state.delegations.get(said.delegation):
        yield from held_work(state, said.delegation, NEVER_LANDS)
        if not (delegation.ruling and delegation.ruling.held):
            yield Obstacle("held", f"the work of {said.delegation} is not held", "git dwp status")


def _retry(contract: Contract, state: State, said: Statement, event: Json) -> Obstacles:
    task = said.subject
    yield from obstacles.unknown_task(contract, task)
    costs = event["actor"]["kind"] != "human"
    if costs and task in contract.tasks and not retries_left(contract, state, task):
        yield Obstacle("retry-cap", f"{task} has used its retries", f"git dwp retry -t {task}")


def held_work(state: State, name: str, reasons: tuple[Reason, ...]) -> Obstacles:
    """Yields an obstacle if the try is held for one of these reasons."""
    task, ruling = state.delegations[name].task, state.delegations[name].ruling
    if ruling and ruling.held and ruling.reason in reasons:
        verb = "retry" if ruling.reason in NEVER_LANDS else "approve"
        text = f"the work of {name} is held: {ruling.text}"
        yield Obstacle("held", text, f"git dwp {verb} -t {task}")


RULES = {
    Kind.APPROVED: _approved,
    Kind.CANDIDATE: _candidate,
    Kind.HELD: _ruling,
    Kind.REJECTED: _ruling,
    Kind.RETRY: _retry,
}
