from collections.abc import Iterator

import click

from dwp_git import notices
from dwp_git.cli.authority import authority_options, claim_of
from dwp_git.cli.options import Command
from dwp_git.cli.output import Line, one_line, output, paint
from dwp_git.cli.render.drafts import change_lines, task_lines
from dwp_git.cli.render.events import event_text
from dwp_git.cli.render.wording import counted
from dwp_git.model.canonical import Json
lazy from dwp_git.flows.plan import adopt as adoption
lazy from dwp_git.flows.plan.readopt import adopt_appended
lazy from dwp_git.model.plan.amendments import Changes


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
    """Check a plan folder that another tool wrote, and seal it, so that work can go on here. Its
    events count as adopted, not witnessed.

    Run it again for a person to approve a plan that nobody has approved, or to take in events
    that the other tool has appended since. Those complete no task until it is gated here."""
    with notices.working(f"checking {folder}"):
        done = adoption.adopt(folder)
    plan, claim, appended = done.plan, claim_of(authority, human_note), 0
    if plan.raw_writes:
        appended, remarks = adopt_appended(plan, claim, _show_events)
        done.remarks.extend(remarks)
    for remark in done.remarks:
        notices.warn(remark)
    adoption.approve(plan, claim, lambda contract: output.say(*task_lines(contract, checks=True)))
    approved = plan.state.approved(plan.contract.id)
    data = {
        "plan": plan.name,
        "generation": plan.contract.generation,
        "revision": plan.contract.revision,
        "existed": done.existed,
        "approved": approved,
        "appended": appended,
        "remarks": done.remarks,
    }
    output.result(data, lambda: _lines(done, appended))
    if not approved:
        output.say(
            "No task can start until a person approves it, on a terminal or with a note:",
            f"  git dwp adopt {plan.folder.relative} --human-note FILE",
        )
    else:
        output.suggest(f"git dwp status --plan {plan.name}")


def _show_events(events: list[Json], changes: Changes) -> None:
    output.say(
        *(f"  {each['seq']} {each['type']}: {one_line(event_text(each), 400)}" for each in events)
    )
    if changes.changes:
        output.say("They amend the plan:", *change_lines(changes))


def _lines(done: adoption.Adopted, appended: int) -> Iterator[Line]:
    contract = done.plan.contract
    about = f"{contract.plan} ({contract.generation}, revision {contract.revision})"
    if appended:
        yield paint("Adopted ", "green"), f"{counted(appended, 'more event')} into {about}"
        return
    yield f"{about} is sealed already" if done.existed else (paint("Adopted ", "green"), about)
    for approval in done.plan.state.approvals[-1:]:
        if approval.contract_id == contract.id:
            yield f"Approved by {approval.authority}"
