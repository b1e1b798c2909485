from collections.abc import Iterator

import click

from dwp_git import notices
from dwp_git.cli.authority import authority_options, claim_of
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import Line, output
from dwp_git.cli.render.drafts import change_lines, decision_lines
from dwp_git.errors import listed
from dwp_git.model.canonical import Json
lazy from dwp_git.flows.plan import amend as amendment
lazy from dwp_git.model.plan.contract import Contract


@click.command(
    "amend",
    cls=Command,
    examples=[
        "git dwp amend plan.toml --dry-run",
        'git dwp amend plan.toml --reason "The gate ran the wrong tests"',
        'git dwp amend plan.toml --reason "One more task" --human-note ok.txt',
    ],
)
@click.argument("file", type=click.Path())
@click.option("--reason", metavar="TEXT", help="Why the plan changes; goes on the record.")
@authority_options
@click.option("--dry-run", is_flag=True, help="Show what would change; write nothing.")
def command(
    file: str, reason: str | None, human_note: str | None, authority: str | None, dry_run: bool
) -> None:
    """Make an edited plan file, or a contract as JSON, the plan's next revision. It shows what
    changes and which evidence that voids, and then asks for a typed confirmation."""
    if reason is None and not dry_run:
        raise click.UsageError("git dwp amend needs --reason, for the record")
    with notices.working(f"checking {file}"):
        proposal = amendment.propose(chosen_plan(), file, dry_run=dry_run)
    if dry_run:
        new = proposal.draft.contract if proposal.changes.changes else proposal.old
        output.result(_data(proposal, new, amended=False), lambda: _preview(proposal))
        return
    claim = claim_of(authority, human_note)
    shown = list(_preview(proposal)) if proposal.changes.changes else []
    if human_note is None and (claim.confirm or not output.json):
        output.say(*shown)  # before the question
        shown = []
    live = amendment.amend(proposal, reason or "", claim)
    amended = live.id != proposal.old.id
    told = f"{live.plan} is {'now' if amended else 'already'} at revision {live.revision}"
    output.result(_data(proposal, live, amended=amended), lambda: [*shown, told])


def _data(proposal: amendment.Proposal, contract: Contract, *, amended: bool) -> Json:
    changes = proposal.changes
    return {
        "plan": contract.plan,
        "revision": contract.revision,
        "contract_id": contract.id,
        "amended": amended,
        "changes": [change._asdict() for change in changes.changes],
        "affected_tasks": changes.affected_tasks,
        "evidence_invalidated": changes.invalidated,
        "evidence_lost": proposal.lost,
        "reopened": proposal.reopened,
    }


def _preview(proposal: amendment.Proposal) -> Iterator[Line]:
    old, changes = proposal.old, proposal.changes
    if not changes.changes:
        yield f"{proposal.file} does not differ from revision {old.revision} of {old.plan}"
        return
    yield f"{old.plan}, from revision {old.revision} to {old.revision + 1}:"
    yield from change_lines(changes)
    yield from decision_lines(proposal.draft)
    voided = [criterion for criterion in changes.invalidated if criterion in old.criteria]
    yield f"Evidence is voided for: {listed(voided) or 'no criterion'}"
    if proposal.lost:
        yield f"Satisfied now, and no longer then: {listed(proposal.lost)}"
    if proposal.reopened:
        yield f"Completed now, and reopened then: {listed(proposal.reopened)}"
