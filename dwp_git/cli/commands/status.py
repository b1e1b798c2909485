from collections.abc import Iterator

import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import Line, one_line, output, paint
from dwp_git.cli.render.wording import (
    counted,
    next_line,
    reasons_to_wait,
    review_lines,
    task_rows,
    width,
)
from dwp_git.model.canonical import Json


def _done(task: Json) -> list[str]:
    remarks = []
    if task["in_checkout"] is False:
        remarks.append(f"its commit {task['commit'][:12]} is not in this checkout")
    if any(each["adopted"] for each in task["criteria"]):
        remarks.append("adopted, not witnessed")
    elif any(each["trust"] == "asserted" for each in task["criteria"]):
        remarks.append("on a person's word")
    return remarks


def _under_way(task: Json) -> list[str]:
    remarks = []
    for each in task["delegations"]:
        activity = {"running": "is running", "ended": "has ended"}.get(each["activity"], "is open")
        remarks.append(f"{each['kind'] or each['via']} {activity}: {each['id']}")
        if each["last_line"]:
            remarks.append(f"> {one_line(each['last_line'], width() - 6)}")
    if not remarks:
        remarks.append(task["why"])
    if task["commit"] and task["in_checkout"]:
        remarks.append(f"its commit {task['commit'][:12]} has landed, and is not accepted yet")
    return [*remarks, task["next"]]


def _lines(status: Json) -> Iterator[Line]:
    tasks = status["tasks"]
    done = [task for task in tasks if task["status"] == "completed"]
    started = [task for task in tasks if task["status"] == "in_progress"]
    ready = [task for task in tasks if task["status"] == "pending" and not task["waiting"]]
    waiting = [task for task in tasks if task["waiting"]]
    revision = f", revision {status['revision']}" if status["revision"] > 1 else ""
    yield "On plan ", paint(status["plan"], bold=True), revision
    yield f"{len(done)} of {counted(len(tasks), 'task')} done; final review: {status['review']}"
    if status["adopted_through"]:
        yield f"Events up to {status['adopted_through']} were adopted, not witnessed"
    for hold in status["holds"]:
        yield paint(f"On hold: {hold['why']}", "red")
    for heading, colour, group, remarks in (
        ("Done", "green", done, _done),
        ("In progress", "yellow", started, _under_way),
        ("Held" if status["holds"] else "Ready", "cyan", ready, lambda _: []),
        ("Blocked", None, waiting, lambda task: reasons_to_wait(task["id"], task["waiting"])),
    ):
        yield from task_rows(
            heading, colour, [(each["id"], each["title"], remarks(each)) for each in group]
        )
    if len(done) == len(tasks) and status["next"] and not status["holds"]:
        yield from review_lines(status["next"])
    else:
        yield from next_line(status["next"])


@click.command(
    "status", cls=Command, examples=["git dwp status", "git dwp status --plan 001 --format json"]
)
def command() -> None:
    """Show what is done, running and blocked, and the command to run next."""
    from dwp_git.flows.opening import open_for_reading
    from dwp_git.flows.plan.status import checkout_status

    plan = open_for_reading(chosen_plan())
    status = output.pasteable(checkout_status(plan))
    if trouble := status["guard"]:
        notices.warn(f"the commit guard is off: {trouble['why']}\n  {trouble['next']}")
    output.result(status, lambda: _lines(status), paged=True)
