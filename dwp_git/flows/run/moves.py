"""What a run should do with a task. It is read off the record, so a run resumes at any point."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dwp_git.flows.delegation.lookup import is_another_clones, is_supervised
from dwp_git.flows.delegation.setback import Setback, is_on_trial, is_out_of_retries, setback_of
from dwp_git.model.journal.evidence import is_prose
from dwp_git.model.journal.state import State
from dwp_git.model.plan.contract import Contract
from dwp_git.model.queue import readiness
from dwp_git.model.rules import obstacles
from dwp_git.model.rules.obstacles import Obstacle, Obstacles
from dwp_git.model.rules.record import launch_obstacles
from dwp_git.record.provenance.landings import set_aside_tasks
from dwp_git.record.store.plan import Plan


class Move(NamedTuple):
    kind: str  # launch, watch, land, judge (it has landed), wait or leave
    delegation: str | None = None
    setback: Setback | None = None  # for a launch that is a retry
    obstacle: Obstacle | None = None  # for wait and leave


def _needs_the_parent(contract: Contract, state: State, task: str) -> Obstacles:
    own_work = readiness.next_command(contract, state, task).command
    for found in launch_obstacles(contract, state, task, writing=True):
        if found.rule == "parallel-safe":
            yield Obstacle(found.rule, "it is not parallel_safe, so it is yours to do", own_work)
        elif found.rule != "started":
            yield found
    for criterion, check in contract.checks(task).items():
        if contract.needs_signoff(criterion):
            yield Obstacle("signoff", f"{criterion} needs a person's sign-off", own_work)
        elif is_prose(contract, state, check):
            yield Obstacle("command", f"the check of {criterion} is not a command", own_work)
        elif contract.control(criterion) and not contract.check_artifacts(criterion):
            text = f"the control of {criterion} names no check artifacts"
            yield Obstacle("control", text, own_work)


def _after_delegation(plan: Plan, task: str, name: str) -> Move:
    if is_on_trial(plan, name):
        return Move("judge", name)
    # An amendment has reopened accepted work. It is gated again, and if it fails, mended on top.
    for accepted in islice(filter(plan.state.has_landed, writers_of(plan.state, task)), 1):
        failure = setback_of(plan, accepted)
        gated = failure and failure.revision == plan.contract.revision
        if not (gated or is_on_trial(plan, accepted)):
            return Move("judge", accepted)
    setback = setback_of(plan, name)
    if setback is None and is_supervised(plan, name):
        return Move("land", name)
    if setback is None:
        where = "another clone" if is_another_clones(plan, name) else "whoever ran it"
        why = f"the work of {name} is with {where}"
        return Move("leave", obstacle=Obstacle("work", why, f"git dwp gate -t {task}"))
    if is_out_of_retries(plan, task, setback):
        hint = f"git dwp delegate diff --id {name}, or: git dwp start -t {task} --restart"
        why = f"it has used its retries; the last time, {setback.cause}"
        return Move("leave", obstacle=Obstacle("retry-cap", why, hint))
    return Move("launch", name, setback)


def _first_move(plan: Plan, task: str) -> Move:
    """After a fork, the task's commit may be on the branch with no delegation on the record."""
    attempt = plan.state.attempts.get(task)
    if attempt and attempt["number"] == 1 and task in set_aside_tasks(plan):
        why = "its work landed on the side of a fork that was set aside"
        steps = f"git dwp gate -t {task} && git dwp complete -t {task}"
        hint = f"{steps}, or: git dwp start -t {task} --restart"
        return Move("leave", obstacle=Obstacle("fork", why, hint))
    return Move("launch")


def writers_of(state: State, task: str) -> Iterator[str]:
    """The writing delegations of the task's latest attempt, newest first."""
    attempt = state.attempts.get(task)
    if attempt and attempt["delegation"]:
        for name, delegation in reversed(state.delegations.items()):
            if delegation["seq"] < attempt["seq"]:
                return
            if delegation["task"] == task and delegation.get("worktree"):
                yield name


def move_for(plan: Plan, task: str) -> Move:
    """For a task that is not complete."""
    contract, state = plan.contract, plan.state
    for name in state.open_for(task):
        if is_supervised(plan, name):
            return Move("watch", name)
        why = f"its delegate {name} is open, and is not run by this clone"
        return Move("leave", obstacle=Obstacle("open", why, f"git dwp delegate cancel --id {name}"))
    for found in obstacles.unfinished_prerequisites(contract, state, task):
        return Move("wait", obstacle=Obstacle(found.rule, found.text.replace(task, "it", 1)))
    for found in _needs_the_parent(contract, state, task):
        return Move("leave", obstacle=found)
    writer = next(writers_of(state, task), None)
    move = _after_delegation(plan, task, writer) if writer else _first_move(plan, task)
    if move.kind == "launch":
        for found in obstacles.overlapping_writers(contract, state, task):
            return Move("wait", obstacle=found)
    return move


def could_be_delegated(plan: Plan, task: str) -> bool:
    """Now, or once its prerequisites are complete."""
    return not any(_needs_the_parent(plan.contract, plan.state, task))
