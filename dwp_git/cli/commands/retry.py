import click

from dwp_git.cli.authority import has_terminal
from dwp_git.cli.options import Command, chosen_plan, task_option
from dwp_git.cli.output import output
from dwp_git.cli.render.unattended import say_who_goes_on
lazy from dwp_git.flows.authority import Authority
lazy from dwp_git.flows.task.retry import request_retry
lazy from dwp_git.flows.unattended.live_run import is_being_run
lazy from dwp_git.flows.write_access import open_for_writing


@click.command(
    "retry",
    cls=Command,
    examples=[
        'git dwp retry -t route -m "Use the existing auth decorator"',
        "git dwp retry -t route",
    ],
)
@task_option()
@click.option("--message", "-m", default="", metavar="TEXT", help="Goes into the agent's prompt.")
def command(task: str, message: str) -> None:
    """Ask for one more try at a task, from its saved work, at no cost of a retry. A complete task
    is mended on top, and an agent at work is steered. The live run takes it up, or the next."""
    plan = open_for_writing(chosen_plan())
    task = plan.contract.task_named(task)
    request_retry(plan, task, message, Authority(plan.repo.identity, has_terminal()))
    live = is_being_run(plan, task)
    data = {"plan": plan.name, "task": task, "live_run": live}
    output.result(data, lambda: [f"{task} gets one more try"])
    say_who_goes_on(live)
