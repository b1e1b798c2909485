import click

from dwp_git.cli.options import Command, chosen_plan, json_object, task_option
from dwp_git.cli.output import output
from dwp_git.cli.render.events import event_text
from dwp_git.model.canonical import Json
lazy from dwp_git.flows.task.block import block_task
lazy from dwp_git.flows.write_access import open_for_writing


@click.command(
    "block",
    cls=Command,
    examples=[
        "git dwp block -t writer --json \\\n    "
        """'{"reason": "No account", "needs": "A login", "class": "C2"}'"""
    ],
)
@task_option()
@click.option(
    "--json",
    "fields",
    required=True,
    metavar="OBJECT",
    callback=json_object,
    help="Its reason, what it needs (one line), its class, and optionally its resolver.",
)
def command(task: str, fields: Json) -> None:
    """Record what a task of a v8 plan waits for. Its gates still run, but it cannot complete until
    `unblock`. A plan has one blocker at a time.

    The classes are C1 (beyond the plan's authority), C2 (a login, permission or payment), C3 (an
    open question), C4 (a gate or the goal is in doubt), C5 (unexplained damage), C6 (a legal or
    privacy question) and C7 (every account is used up). The resolver is `human` by default; for C3,
    C4 and C7 it may be `lead`."""
    plan = open_for_writing(chosen_plan())
    event = block_task(plan, task, fields)
    output.result({"plan": plan.name, "event": event}, lambda: [event_text(event)])
    output.suggest(f"git dwp unblock -t {event['task']}", "Once it has that")
