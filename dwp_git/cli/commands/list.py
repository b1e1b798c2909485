from collections.abc import Iterator

import click

from dwp_git.cli.options import Command
from dwp_git.cli.output import Line, one_line, output, paint
from dwp_git.cli.render.wording import width
lazy from dwp_git.flows.status.listing import ListedPlan, list_plans
lazy from dwp_git.git.repository import find_repository

_COLOURS = {"finished": "green", "unfinished": "yellow", "damaged": "red"}
_WAYS_ON = {
    "damaged": "git dwp repair",
    "not sealed": "git dwp sync, or git dwp adopt",
    "unsupported": "of a generation that git dwp leaves alone",
}


def _lines(plans: list[ListedPlan]) -> Iterator[Line]:
    column = max((len(plan.plan) for plan in plans), default=0)
    for plan in plans:
        counts = plan.state in ("finished", "unfinished")
        progress = f"{plan.completed}/{plan.tasks} done" if counts else plan.state
        about = one_line(plan.goal or _WAYS_ON[plan.state], max(20, width() - column - 16))
        yield (
            plan.plan.ljust(column + 2),
            paint(progress.ljust(12), _COLOURS.get(plan.state)),
            "  ",
            about,
        )


@click.command("list", cls=Command, examples=["git dwp list"])
def command() -> None:
    """List this repository's plans, oldest first."""
    plans = list_plans(find_repository())
    if not plans:
        output.say('There is no plan yet. To draft one: git dwp plan "WISH"')
    output.result({"plans": [each._asdict() for each in plans]}, lambda: _lines(plans), paged=True)
