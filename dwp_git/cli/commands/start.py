import click

from dwp_git.cli.options import Command, caps_option, chosen_plan, task_option
from dwp_git.cli.output import output
from dwp_git.model.canonical import Json
lazy from dwp_git.flows.task.start import start_task
lazy from dwp_git.flows.write_access import open_for_writing


@click.command(
    "start", cls=Command, examples=["git dwp start -t writer", "git dwp start -t writer --restart"]
)
@task_option()
@click.option(
    "--restart", is_flag=True, help="Open a new attempt; earlier evidence stops counting."
)
@caps_option()
def command(task: str, restart: bool, caps: Json | None) -> None:
    """Start a task whose prerequisites are complete. Starting it again adds nothing."""
    plan = open_for_writing(chosen_plan())
    task = plan.contract.task_named(task)
    started = start_task(plan, task, restart=restart, caps=caps)
    attempt = plan.state.attempts[task].number
    said = f"Started {task}" + (f", attempt {attempt}" if attempt > 1 else "")
    again = f"{task} was started before; for a new attempt, add --restart"
    data = {"plan": plan.name, "task": task, "started": started, "attempt": attempt}
    output.result(data, lambda: [said if started else again])
