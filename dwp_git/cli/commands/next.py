from collections.abc import Iterator

import click

from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import Line, output
from dwp_git.cli.render.unattended import need_remarks
from dwp_git.cli.render.wording import next_line, reasons_to_wait, task_rows
from dwp_git.model.canonical import Json

_RUNS = "the live run sees to it"


def _ready(task: Json) -> list[str]:
    return ["has waited long, so it goes first"] * task["priority_boost"] + [task["next"] or _RUNS]


def _in_progress(task: Json) -> list[str]:
    return need_remarks(task) if task["needs"] else [task["why"], task["next"] or _RUNS]


def _lines(view: Json) -> Iterator[Line]:
    left = sum(len(view[group]) for group in ("ready", "in_progress", "waiting"))
    yield (
        f"{view['plan']}: {len(view['ready'])} ready, {left} left"
        if left
        else f"{view['plan']}: every task is complete"
    )
    for heading, colour, group, remarks in (
        ("Ready", "cyan", "ready", _ready),
        ("In progress", "yellow", "in_progress", _in_progress),
        ("Waiting", None, "waiting", lambda task: reasons_to_wait(task["id"], task["why"])),
    ):
        yield from task_rows(
            heading, colour, [(each["id"], each["title"], remarks(each)) for each in view[group]]
        )
    yield from next_line(view["next"])


@click.command("next", cls=Command, examples=["git dwp next", "git dwp next --format json"])
def command() -> None:
    """List the ready tasks, oldest first, why each other task waits, and the command to run."""
    from dwp_git.flows.opening import open_for_reading
    from dwp_git.flows.plan.status import whats_next

    view = output.pasteable(whats_next(open_for_reading(chosen_plan())))
    output.result(view, lambda: _lines(view), paged=True)
