import click

from dwp_git.cli.options import Command, chosen_plan, task_option
from dwp_git.cli.output import output, paint
lazy from dwp_git.flows.task.complete import complete_task
lazy from dwp_git.flows.write_access import open_for_writing


@click.command(
    "complete", cls=Command, examples=["git dwp gate -t writer && git dwp complete -t writer"]
)
@task_option()
@click.option(
    "--allow-unchanged", is_flag=True, help="Close it although its files have not changed."
)
def command(task: str, allow_unchanged: bool) -> None:
    """Close a task. Refused, with exit 4, unless every criterion is satisfied, its files have
    changed since the start and not since the gates ran, no agent is at work on it, and every
    invariant has passed in this attempt."""
    plan = open_for_writing(chosen_plan())
    task = plan.contract.task_named(task)
    closed = complete_task(plan, task, allow_unchanged=allow_unchanged)
    done, total = sum(map(plan.state.is_complete, plan.contract.tasks)), len(plan.contract.tasks)
    said = paint(f"Completed {task}", "green") if closed else f"{task} was complete already"
    data = {"plan": plan.name, "task": task, "status": "completed", "recorded": closed}
    output.result(data, lambda: [(said, f" ({done} of {total})")])
