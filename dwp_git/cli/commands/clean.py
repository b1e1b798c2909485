import click

from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import output
lazy from dwp_git.cli.render.cleaning import cleaning_lines
lazy from dwp_git.flows.opening import choose_plan
lazy from dwp_git.flows.setup.clean import clean
lazy from dwp_git.flows.write_access import writable_repository
lazy from dwp_git.model.views.json_output import as_json


@click.command(
    "clean",
    cls=Command,
    examples=[
        "git dwp clean --dry-run",
        "git dwp clean",
        "git dwp clean --id d20260105T0930004f2a1c",
    ],
)
@click.option("--dry-run", "-n", is_flag=True, help="Show what would go, and remove nothing.")
@click.option(
    "--id",
    "ids",
    multiple=True,
    metavar="ID",
    help="Remove just this, even if its work has not landed. May be repeated.",
)
def command(dry_run: bool, ids: tuple[str, ...]) -> None:
    """Show and free idle worktrees, finished runs and leftovers. The record stays, and so does
    work that has not landed. With --plan, only that plan's runs are looked at."""
    repo, given = writable_repository(), chosen_plan()
    report = clean(repo, ids=ids, plan=given and choose_plan(repo, given), dry_run=dry_run)
    output.result(as_json(report), lambda: cleaning_lines(report))
