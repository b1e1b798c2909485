from collections.abc import Iterator

import click

from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import Line, output
from dwp_git.cli.render.unattended import need_remarks
from dwp_git.cli.render.wording import next_line, reasons_to_wait, task_rows
lazy from dwp_git.flows.opening import open_for_reading
lazy from dwp_git.flows.status.next_tasks import NextTasks, ReadyTask, StartedTask, next_tasks

_RUNS = "the live run sees to it"


def _ready(task: ReadyTask) -> list[str]:
    return ["has waited long, so it goes first"] * task.priority_boost + [task.next or _RUNS]


def _in_progress(task: StartedTask) -> list[str]:
    return need_remarks(task) if task.needs else [task.why or "", task.next or _RUNS]


def _lines(view: NextTasks) -> Iterator[Line]:
    ready = [(each.id, each.title, _ready(each)) for each in view.ready]
    started = [(each.id, each.title, _in_progress(each)) for each in view.in_progress]
    waiting = [(each.id, each.title, reasons_to_wait(each.id, each.why)) for each in view.waiting]
    left = len(ready) + len(started) + len(waiting)
    progress = f"{len(ready)} ready, {left} left" if left else "every task is complete"
    yield f"{view.plan}: {progress}"
    yield from task_rows("Ready", "cyan", ready)
    yield from task_rows("In progress", "yellow", started)
    yield from task_rows("Waiting", None, waiting)
    yield from next_line(view.next)


@click.command("next", cls=Command, examples=["git dwp next", "git dwp next --format json"])
def command() -> None:
    """List the ready tasks, oldest first, why each other task waits, and the command to run."""
    view = output.pasteable(next_tasks(open_for_reading(chosen_plan())))
    output.result(view, lambda: _lines(view), paged=True)
