"""Says which tasks are ready, in what order, and what to do next with each."""

from enum import StrEnum
from typing import NamedTuple

from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import event
from dwp_git.model.journal.evidence import Mechanism, closures, invariant_state
from dwp_git.model.journal.state import DelegationState, State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import Obstacle, way_to_close, why_open


class StepName(StrEnum):
    """The standard's names for what a task needs next."""

    APPROVAL = "approval"
    START = "start"
    AUTHORITY = "authority"
    CONTROL = "control"
    EVIDENCE = "evidence"
    COMPLETE = "complete"


_AWAITING_CHECKS = (StepName.CONTROL, StepName.EVIDENCE)


class NextStep(NamedTuple):
    name: StepName
    command: str
    why: str
    criteria: tuple[str, ...] = ()


def waiting_since(contract: Contract, state: State, task: str) -> int:
    """Returns the seq at which the task entered the plan or its last prerequisite was completed."""
    before = (state.attempts.get(each) for each in contract.tasks[task]["prerequisites"])
    return max([state.known_since[task], *(each.completed or 0 for each in before if each)])


def oldest_first(contract: Contract, state: State, tasks: list[str]) -> list[str]:
    """Sorts tasks by how long they have been waiting."""
    return sorted(tasks, key=lambda task: waiting_since(contract, state, task))


def reasons_to_wait(contract: Contract, state: State, task: str) -> list[Obstacle]:
    """Returns why a task is not ready. Holds on the whole plan come from `obstacles.holds`."""
    unfinished = [
        *obstacles.blocked(state, task),
        *obstacles.unfinished_prerequisites(contract, state, task),
    ]
    return unfinished or list(obstacles.overlapping_writers(contract, state, task))


def selection(contract: Contract, state: State, task: str) -> Json:
    """Returns the event that selects a task, with a boost if it has waited too long."""
    since = waiting_since(contract, state, task)
    threshold = contract.scheduling["starvation_threshold_events"]
    starved = task not in state.attempts and state.last_seq - since >= threshold
    aging = {"waiting_since_seq": since, "threshold": f"{threshold} events"} if starved else None
    return event("selection", task=task, priority_boost=starved, aging=aging)


def next_step(contract: Contract, state: State, task: str) -> NextStep:
    """Returns the standard's next action for a task, which takes no account of delegates."""
    for missing in obstacles.unapproved(contract, state):
        return NextStep(StepName.APPROVAL, missing.hint or "", missing.text)
    if task not in state.attempts:
        return NextStep(StepName.START, f"git dwp start -t {task}", f"{task} has not been started")
    for blocker in obstacles.blocked(state, task):
        return NextStep(StepName.AUTHORITY, blocker.hint or "", blocker.text)
    unmet = {
        name: each for name, each in closures(contract, state, task).items() if not each.satisfied
    }
    for step, mechanisms in (
        (StepName.AUTHORITY, (Mechanism.BLOCKED,)),
        (StepName.CONTROL, (Mechanism.CONTROL_PAIR,)),
        (StepName.EVIDENCE, (Mechanism.GATE_RUN, Mechanism.SIGNOFF)),
    ):
        if names := tuple(name for name, each in unmet.items() if each.mechanism in mechanisms):
            why = f"{names[0]} {why_open(unmet[names[0]])}"
            return NextStep(step, way_to_close(contract, state, task, names[0]), why, names)
    if state.is_complete(task):
        return NextStep(StepName.COMPLETE, "git dwp next", f"{task} is complete")
    for invariant in contract.invariants:
        if invariant_state(state, invariant, task) != "pass":
            command = obstacles.evaluate_invariant(contract, invariant, task)
            return NextStep(
                StepName.EVIDENCE, command, f"{invariant} has not passed in this attempt"
            )
    return NextStep(
        StepName.COMPLETE, f"git dwp complete -t {task}", "every criterion is satisfied"
    )


def awaiting_integration(state: State, task: str) -> str | None:
    """Returns this attempt's latest delegation, if its work is ready to land and has not."""
    name = state.attempts[task].delegation if task in state.attempts else None
    delegation = state.delegations[name] if name else None
    if delegation and delegation.state is DelegationState.COMPLETED and delegation.worktree:
        return None if delegation.commit else name
    return None


def next_command(contract: Contract, state: State, task: str) -> NextStep:
    """Returns a task's next step like `next_step`, but brings a delegate's work back first."""
    step = next_step(contract, state, task)
    for name in state.open_for(task):
        command = obstacles.way_to_collect(name)
        return step._replace(command=command, why=f"delegated as {name}")
    if step.name in _AWAITING_CHECKS and (landing := awaiting_integration(state, task)):
        evidence = (each.evidence for each in closures(contract, state, task).values())
        if not any(each and each.seq > state.delegations[landing].seq for each in evidence):
            command = f"git dwp delegate integrate -t {task}"
            return step._replace(command=command, why="its agent's work is ready to land")
    return step
