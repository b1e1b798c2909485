import click

from dwp_git.cli.options import Command, chosen_plan, task_option
from dwp_git.cli.output import output
from dwp_git.cli.render.events import event_text
lazy from dwp_git.flows.task.block import unblock_task
lazy from dwp_git.flows.write_access import open_for_writing


@click.command(
    "unblock", cls=Command, examples=['git dwp unblock -t writer --note "Ann has logged in"']
)
@task_option()
@click.option("--note", metavar="TEXT", help="How it was resolved, in at most 500 characters.")
def command(task: str, note: str | None) -> None:
    """Resolve the blocker of a task in a v8 plan. Gates that passed meanwhile count."""
    plan = open_for_writing(chosen_plan())
    event = unblock_task(plan, task, note)
    output.result({"plan": plan.name, "event": event}, lambda: [event_text(event)])
    output.suggest("git dwp next")
