from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import Line, output, paint
from dwp_git.cli.render.wording import counted
from dwp_git.model.canonical import Json

if TYPE_CHECKING:
    from dwp_git.flows.audit.verify import PlanReport

_RELATIONS = {
    "original": "passed",
    "rewritten": "passed as another commit with the same change",
    "squashed": "passed before it was squashed",
    "altered": "passed after it was altered",
}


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


def _findings(found: Json) -> Iterator[Line]:
    if span := found.get("range"):
        citing = len({each["commit"] for each in span["backed"]})
        yield (
            paint("ok", "green"),
            f"  {counted(span['commits'], 'commit')}, {citing} from delegates",
        )
        for each in span["backed"]:
            remark = "taken back" if each["undone"] else _RELATIONS[each["relation"]]
            yield f"    {each['commit'][:12]} {each['task']}: {remark}"
    if "reruns" in found:
        yield paint("ok", "green"), f"  {counted(len(found['reruns']), 'gate')} passed again"


@click.command(
    "verify",
    cls=Command,
    examples=[
        "git dwp verify",
        "git dwp verify --plan ../other/PLAN_x_y",
        "git dwp verify --range origin/main..HEAD --rerun",
    ],
)
@click.option(
    "--range",
    "span",
    metavar="A..B",
    help="Check that the record backs each commit that cites it, and that its task passed.",
)
@click.option(
    "--rerun", is_flag=True, help="Show the gates' commands, then run them in throwaway worktrees."
)
@click.option(
    "--require-signature", is_flag=True, help="Take only checkpoints signed by a key git trusts."
)
def command(span: str | None, rerun: bool, require_signature: bool) -> None:
    """Check the seals, schemas, record rules and digests of every plan, of one, or of those that a
    range cites. Exits 6, naming the line and the rule, at the first fault. Without --rerun it
    changes nothing and runs nothing."""
    from dwp_git.flows.audit.verify import VerifyOptions, verify

    with notices.working("verifying"):
        reports, found = verify(VerifyOptions(chosen_plan(), span, rerun, require_signature))
    output.result(
        {"ok": True, "plans": [each._asdict() for each in reports], **found},
        lambda: [*_lines(reports), *_findings(found)],
    )
