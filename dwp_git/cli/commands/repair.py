from collections.abc import Iterator

import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import output
from dwp_git.model.canonical import Json
lazy from dwp_git.flows.plan.repair import repair_chosen
lazy from dwp_git.flows.write_access import writable_repository


def _lines(repaired: list[Json]) -> Iterator[str]:
    for each in repaired:
        yield f"Repaired {each['plan']}:"
        yield from (f"  {cause}" for cause in each["repairs"])
        yield f"  (in {each['store']})"
    if not repaired:
        yield "Nothing needs repair"


@click.command("repair", cls=Command, examples=["git dwp repair", "git dwp repair --plan 001"])
def command() -> None:
    """Move raw writes to quarantine, restore the files, and record that. A damaged store is mended
    from its checkpoint and the plan folder. Without --plan it looks at every plan."""
    with notices.working("checking the record"):
        repaired = repair_chosen(writable_repository(), chosen_plan())
    output.result({"repaired": repaired}, lambda: _lines(repaired))
