from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from dwp_git import notices
from dwp_git.cli.authority import authority_options, claim_of
from dwp_git.cli.options import Command
from dwp_git.cli.output import Line, output, paint
from dwp_git.cli.render.drafts import task_lines

if TYPE_CHECKING:
    from dwp_git.flows.plan.adopt import Adopted


@click.command(
    "adopt",
    cls=Command,
    examples=[
        "git dwp adopt .dwp/plans/PLAN_004_search_index",
        "git dwp adopt ../handover/PLAN_004_search_index --human-note ok.txt",
    ],
)
@click.argument("folder", metavar="DIR", type=click.Path())
@authority_options
def command(folder: str, human_note: str | None, authority: str | None) -> None:
    """Check a v6 or v7 plan folder that another tool wrote, and seal it, so that work can go on
    here. Its events count as adopted, not witnessed.

    If nobody has approved its contract, a person can do so now, or by running this again."""
    from dwp_git.flows.plan import adopt as adoption

    with notices.working(f"checking {folder}"):
        done = adoption.adopt(folder)
    plan = done.plan
    for remark in done.remarks:
        notices.warn(remark)
    claim = claim_of(authority, human_note)
    adoption.approve(plan, claim, lambda contract: output.say(*task_lines(contract, checks=True)))
    approved = plan.state.approved(plan.contract.id)
    data = {
        "plan": plan.name,
        "generation": plan.contract.generation,
        "revision": plan.contract.revision,
        "existed": done.existed,
        "approved": approved,
        "remarks": done.remarks,
    }
    output.result(data, lambda: _lines(done))
    if not approved:
        output.say(
            "No task can start until a person approves it, on a terminal or with a note:",
            f"  git dwp adopt {plan.folder.relative} --human-note FILE",
        )
    else:
        output.suggest(f"git dwp status --plan {plan.name}")


def _lines(done: "Adopted") -> Iterator[Line]:
    contract = done.plan.contract
    about = f"{contract.plan} ({contract.generation}, revision {contract.revision})"
    yield f"{about} is sealed already" if done.existed else (paint("Adopted ", "green"), about)
    for approval in done.plan.state.approvals[-1:]:
        if approval["contract_id"] == contract.id:
            yield f"Approved by {approval['authority']}"
