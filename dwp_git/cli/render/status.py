"""What `status` prints for people."""

import time
from collections.abc import Iterator

from dwp_git.cli.output import Line, capitalised, one_line, paint
from dwp_git.cli.render.unattended import need_remarks
from dwp_git.cli.render.wording import (
    activity_line,
    counted,
    duration,
    next_line,
    reasons_to_wait,
    task_rows,
    width,
)
from dwp_git.flows.status.plan_status import PlanStatus, TaskView

_ACTIVITIES = {"running": "is running", "ended": "has ended", None: "is open"}


def _done(task: TaskView) -> list[str]:
    remarks = []
    if now := task.now_in:
        remarks.append(f"its work is now in {now.commit[:12]} ({now.relation})")
    elif task.commit and task.in_checkout is False:
        remarks.append(f"its commit {task.commit[:12]} is not in this checkout")
    if any(each.adopted for each in task.criteria):
        remarks.append("adopted, not witnessed")
    elif task.proof:
        remarks.append(task.proof.brief())
    return remarks


def _is_needy(task: TaskView) -> bool:
    is_stuck = task.status == "in_progress" and task.needs_person
    return bool(is_stuck or task.needs or task.status == "blocked")


def _under_way(task: TaskView) -> list[str]:
    remarks = []
    for each in task.delegations:
        activity = _ACTIVITIES[each.activity]
        remarks.append(f"{each.kind or each.via} {activity}: {each.id}")
        if each.last_line:
            remarks.append(f"> {one_line(each.last_line, width() - 6)}")
    if not remarks and task.why:
        remarks.append(task.why)
    if task.commit and task.in_checkout and task.next not in (None, "git dwp run"):
        remarks.append(f"its commit {task.commit[:12]} has landed, and is not accepted yet")
    return [*remarks, *filter(None, [task.next])]


def _header(status: PlanStatus, done: int) -> Iterator[Line]:
    revision = f", revision {status.revision}" if status.revision > 1 else ""
    yield "On plan ", paint(status.plan, bold=True), revision
    total = counted(len(status.tasks), "task")
    yield f"{done} of {total} done; final review: {status.review}"
    if run := status.run:
        age = duration(max(0, time.time() - run.started))
        yield paint("A run is live", "green"), f": process {run.pid}, started {age} ago"
    if last := status.last_run:
        age = f" ({duration(max(0, time.time() - last.ended))} ago)" if last.ended else ""
        yield paint(capitalised(last.text) + age, "yellow" if last.exit != 0 else None)
    yield from (activity_line(*step) for step in status.preparing)
    if status.adopted_through:
        yield f"Events up to {status.adopted_through} were adopted, not witnessed"
    for hold in status.holds:
        first, *more = hold.why.splitlines()
        yield paint(f"On hold: {first}", "red")
        yield from (paint(f"  {line}", "red") for line in more)


def status_lines(status: PlanStatus) -> Iterator[Line]:
    tasks = status.tasks
    done = [task for task in tasks if task.status == "completed"]
    needy = [task for task in tasks if _is_needy(task)]
    started = [task for task in tasks if task.status == "in_progress" and not _is_needy(task)]
    ready = [task for task in tasks if task.status == "pending" and not task.waiting]
    waiting = [task for task in tasks if task.waiting and task.status != "blocked"]
    yield from _header(status, len(done))
    for heading, colour, group, remarks in (
        ("Done", "green", done, _done),
        ("In progress", "yellow", started, _under_way),
        ("Held" if status.holds else "Ready", "cyan", ready, lambda _: []),
        ("Blocked", None, waiting, lambda task: reasons_to_wait(task.id, task.waiting)),
        ("Needs you", "red", needy, need_remarks),
    ):
        yield from task_rows(
            heading, colour, [(each.id, each.title, remarks(each)) for each in group]
        )
    yield from next_line(status.next)
