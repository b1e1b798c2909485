from collections.abc import Iterator

import click

from dwp_git.cli.authority import authority_options, claim_of
from dwp_git.cli.options import Command, chosen_plan, task_option
from dwp_git.cli.output import Line, output, paint
from dwp_git.cli.render.unattended import say_who_goes_on
lazy from dwp_git.flows.opening import open_for_reading
lazy from dwp_git.flows.task.approve import HeldWork, approve, held_work
lazy from dwp_git.flows.unattended.live_run import is_being_run
lazy from dwp_git.flows.write_access import open_for_writing

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command(
    "approve",
    cls=Command,
    examples=[
        "git dwp approve -t route",
        "git dwp approve -t route --dry-run",
        "git dwp approve -t route --human-note ok.txt",
    ],
)
@task_option()
@authority_options
@click.option("--dry-run", is_flag=True, help="Show why the work is held; write nothing.")
def command(task: str, human_note: str | None, authority: str | None, dry_run: bool) -> None:
    """Let held work into the queue: work that changed its own check, left its paths, or needs a
    sign-off. It shows the diff and the reason, and then asks for a typed confirmation. The work
    must still pass its checks. To refuse it, use git dwp retry."""
    plan = (open_for_reading if dry_run else open_for_writing)(chosen_plan())
    held = held_work(plan, plan.contract.task_named(task))
    live = is_being_run(plan, held.task)
    data = {"plan": plan.name, "task": held.task, "approved": not dry_run, "live_run": live}
    data |= {"reason": held.need.reason, "text": held.need.text, "diff": held.diff}
    if dry_run:
        output.result(data, lambda: _preview(held), paged=True, exact=True)
        return
    claim = claim_of(authority, human_note)
    if claim.confirm or not output.json:
        output.say(*_preview(held), exact=True)
    who = approve(plan, held, claim)
    output.result(data, lambda: [f"The work of {held.task} is approved by {who.name}"])
    say_who_goes_on(is_being_run(plan, held.task))


def _preview(held: HeldWork) -> Iterator[Line]:
    """Yields the diff and then the reason, so that a long diff does not push it off the screen."""
    for line in held.diff.removesuffix("\n").split("\n"):
        yield paint(line.removesuffix("\r"), _COLOURS.get(line[:1]))
    yield ""
    yield paint(f"The work of {held.task} is held:", bold=True)
    yield from (f"  {line}" for line in held.need.text.splitlines())
    for criterion, statement in held.signoffs.items():
        yield f"  Approving signs off {criterion}: {statement}"
