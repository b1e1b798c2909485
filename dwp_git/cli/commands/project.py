import click

from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import output
lazy from dwp_git.flows.plan.project import write_projection
lazy from dwp_git.flows.write_access import open_for_writing
lazy from dwp_git.record.folder.state_file import STATE


@click.command("project", cls=Command, examples=["git dwp project"])
def command() -> None:
    """Write state.json into the plan folder, for other Deep Work Plan tools. It is derived from the
    journal, and never read as truth."""
    plan = open_for_writing(chosen_plan())
    output.result(write_projection(plan), lambda: [f"Wrote {plan.folder.relative}/{STATE}"])
