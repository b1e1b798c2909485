from collections.abc import Callable, Iterator

import click

from dwp_git.cli.options import Command, Count, chosen_plan, task_option
from dwp_git.cli.output import Line, one_line, output, paint
from dwp_git.cli.render.events import EVENT_TYPES, event_text
from dwp_git.model.canonical import Json
from dwp_git.model.journal.events import TOOL
lazy from dwp_git.flows.opening import open_for_reading
lazy from dwp_git.flows.status.listing import latest_events

_SHOWN = 200
_LONGEST_LINE = 400


def _lines(events: list[Json], is_adopted: Callable[[int], bool]) -> Iterator[Line]:
    column, day = len(str(events[-1]["seq"])) if events else 0, ""
    for event in events:
        if day != event["ts"][:10]:
            day = event["ts"][:10]
            yield paint(f"{day} (UTC)", bold=True)
        adopted = "(adopted) " if is_adopted(event["seq"]) and event["actor"] != TOOL else ""
        kind = paint(f"{event['type']:<15} ", "red" if event["type"] == "refusal" else "cyan")
        start = f"{event['seq']:>{column}} {event['ts'][11:19]} "
        yield start, kind, f" {adopted}{one_line(event_text(event), _LONGEST_LINE)}"


@click.command(
    "log",
    cls=Command,
    examples=["git dwp log -n 10", "git dwp log --all -t writer --type gate_run"],
)
@click.option(
    "--max-count",
    "-n",
    cls=Count,
    type=click.IntRange(0, 10**9),
    default=_SHOWN,
    metavar="N",
    help=f"The latest N events; default: {_SHOWN}.",
)
@click.option("--all", "everything", is_flag=True, help="Every event.")
@task_option(required=False)
@click.option(
    "--type",
    "type_",
    type=click.Choice(EVENT_TYPES),
    metavar="TYPE",
    help="Only events of this type.",
)
def command(max_count: int, everything: bool, task: str | None, type_: str | None) -> None:
    """Show the journal's latest events, oldest first."""
    plan = open_for_reading(chosen_plan())
    task = plan.contract.task_named(task) if task else None
    events = latest_events(plan, None if everything else max_count + 1, task, type_)
    cut = not everything and len(events) > max_count
    events = events[cut:]
    if cut and max_count == _SHOWN:
        output.suggest("git dwp log --all", f"These are the latest {_SHOWN} events. For every one")
    adopted = plan.state.adopted_through
    data = {"plan": plan.name, "events": events, "earlier": cut, "adopted_through": adopted}
    output.result(data, lambda: _lines(events, plan.state.is_adopted), paged=True)
