from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import Line, output, paint
from dwp_git.cli.wording import counted

if TYPE_CHECKING:
    from dwp_git.flows.verify import PlanReport


def _lines(reports: list["PlanReport"]) -> Iterator[Line]:
    for each in reports:
        checked = f"{counted(each.events, 'event')}, {counted(each.files, 'digest')}"
        yield (
            paint("ok", "green"),
            f"  {each.plan}: {checked}" + ("" if each.sealed else "; not sealed here"),
        )
        if each.adopted_through:
            yield f"    events up to {each.adopted_through} were adopted, not witnessed"
        yield from (f"    {remark}" for remark in each.remarks)


@click.command(
    "verify", cls=Command, examples=["git dwp verify", "git dwp verify --plan ../other/PLAN_x_y"]
)
def command() -> None:
    """Check the seals, schemas, record rules and digests of every plan, or of one. Exits 6, naming
    the line and the rule, at the first fault. It changes nothing and runs nothing."""
    from dwp_git.flows.verify import verify_chosen

    with notices.working("verifying"):
        reports = verify_chosen(chosen_plan())
    output.result(
        {"ok": True, "plans": [each._asdict() for each in reports]}, lambda: _lines(reports)
    )
