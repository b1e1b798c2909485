"""Showing a run's transitions as they come: as a board on a terminal, and otherwise as lines."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from dwp_git.cli.output import one_line, output, paint
from dwp_git.cli.render.run.labels import LABELS
from dwp_git.flows.delegation.run_folder import clone_id
from dwp_git.flows.run.transitions import TaskState, Transition
from dwp_git.model.queue.standing import Action, standing_of
from dwp_git.record.store.plan import Plan
lazy from dwp_git.cli.render.run.board import Board
lazy from dwp_git.flows.activity import current_activities
lazy from dwp_git.flows.delegation.logs_and_diff import last_line


class Show(Protocol):
    def __call__(self, transition: Transition, at: float | None = None, /) -> None:
        """Shows a change. `at` is its time in seconds since the epoch, by default now."""


def _at_outset(plan: Plan, task: str) -> Transition:
    """Returns a task's first row, since the run announces nothing of a task that it skips."""
    standing = standing_of(plan.contract, plan.state, task, clone_id(plan.repo))
    change = {Action.NONE: TaskState.COMPLETED, Action.LEAVE: TaskState.LEFT}.get(standing.action)
    why = standing.obstacle.text if change and standing.obstacle else ""
    return Transition(task, change or TaskState.WAITING, why)


def showing_progress(plan: Plan, *, watching: bool = False) -> AbstractContextManager[Show]:
    """Returns the board on a terminal, and plain lines elsewhere.

    `watching` is for a run in another process, which Ctrl-C does not stop.
    """
    if sys.stdout.isatty() and not output.json and os.environ.get("TERM") != "dumb":
        outset = (_at_outset(plan, task) for task in plan.contract.tasks)
        return Board(
            outset,
            lambda name: last_line(plan, name),
            watching=watching,
            activities=lambda: current_activities(plan.repo),
        )
    column = max(map(len, plan.contract.tasks))

    def show(transition: Transition, _: float | None = None) -> None:
        label, colour = LABELS[transition.state]
        started = transition.state in (TaskState.LAUNCHED, TaskState.RESUMED)
        detail = f"{transition.delegation} {transition.detail}" if started else transition.detail
        line = (
            f"{transition.task:<{column}}  ",
            paint(label, colour),
            f"  {one_line(detail, 500)}".rstrip(),
        )
        try:
            output.result({"event": "transition", **transition._asdict()}, lambda: [line])
        except OSError:  # a reader that went away is no reason to abandon the agents
            if watching:
                raise

    return nullcontext(show)
