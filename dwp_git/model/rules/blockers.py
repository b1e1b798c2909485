"""The record rules for raising and resolving a blocker."""

from dwp_git.model.canonical import Json
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import Obstacle, Obstacles


def without_blockers(contract: Contract) -> Obstacles:
    if not contract.features.blockers:
        yield Obstacle(
            "generation",
            f"the contract is {contract.generation}, which has no blockers",
            f"record it as text: {obstacles.record_statement('Waiting for ...')}",
        )


def raise_obstacles(contract: Contract, state: State, task: str) -> Obstacles:
    yield from without_blockers(contract)
    yield from obstacles.unknown_task(contract, task)
    if state.is_complete(task):
        yield Obstacle("complete", f"{task} is complete", f"git dwp start -t {task} --restart")
    if state.blocker and not state.is_blocked(task):
        other = state.blocker.task
        text = f"{other} is blocked already, and a plan has one blocker at a time"
        yield Obstacle("one-blocker", text, f"git dwp unblock -t {other}")


def resolve_obstacles(contract: Contract, state: State, task: str) -> Obstacles:
    yield from without_blockers(contract)
    if not state.is_blocked(task):
        yield Obstacle("blocker", f"{task} is not blocked", "see what is: git dwp status")


def blocker(contract: Contract, state: State, event: Json, ours: bool) -> Obstacles:
    rule = raise_obstacles if event["action"] == "raised" else resolve_obstacles
    return rule(contract, state, event["task"])
