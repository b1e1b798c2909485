"""`next`: a plan's unfinished tasks, arranged by what can be done now."""

from typing import NamedTuple

from dwp_git.flows.status.plan_status import plan_status
from dwp_git.model.queue import readiness
from dwp_git.model.queue.facts import NeedInBrief
from dwp_git.record.store.plan import Plan


class ReadyTask(NamedTuple):
    id: str
    title: str
    next: str | None  # None while a live run sees to it
    parallel_safe: bool
    priority_boost: bool


class StartedTask(NamedTuple):
    id: str
    title: str
    why: str | None
    needs: NeedInBrief | None
    next: str | None


class WaitingTask(NamedTuple):
    id: str
    title: str
    why: list[str]


class NextTasks(NamedTuple):
    plan: str
    ready: list[ReadyTask]
    in_progress: list[StartedTask]
    waiting: list[WaitingTask]
    next: str | None


def next_tasks(plan: Plan) -> NextTasks:
    """Returns the unfinished tasks in three groups, each with the oldest first."""
    contract, state, status = plan.contract, plan.state, plan_status(plan)
    tasks = {task.id: task for task in status.tasks if not state.is_complete(task.id)}
    held = [hold.why for hold in status.holds]
    found = NextTasks(plan.name, [], [], [], status.next)
    for name in readiness.oldest_first(contract, state, list(tasks)):
        task = tasks[name]
        if name in state.attempts and state.abandoned is None:
            found.in_progress.append(StartedTask(name, task.title, task.why, task.needs, task.next))
        elif task.waiting or held:
            found.waiting.append(WaitingTask(name, task.title, task.waiting or held))
        else:
            boost = readiness.selection(contract, state, name)["priority_boost"]
            found.ready.append(ReadyTask(name, task.title, task.next, task.parallel_safe, boost))
    return found
