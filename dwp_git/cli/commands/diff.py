import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import output
from dwp_git.errors import listed
lazy from dwp_git.flows.opening import open_for_reading
lazy from dwp_git.flows.review.change import plan_change, warn_of_uncommitted_work
lazy from dwp_git.git.streams import pieces_of


@click.command("diff", cls=Command, examples=["git dwp diff", "git dwp diff --stat"])
@click.option("--stat", is_flag=True, help="Show only how much each file changed.")
def command(stat: bool) -> None:
    """Show the plan's whole change, from where it began up to HEAD, as one patch."""
    plan = open_for_reading(chosen_plan())
    change = plan_change(plan, plan.repo.head())
    warn_of_uncommitted_work(plan)
    if change.other_paths:
        notices.inform(f"Left out, since no task may change them: {listed(change.other_paths, 5)}")
    with change.diff(plan.repo, *(("--stat",) if stat else ("--patch", "--binary"))) as diff:
        if output.json:
            sides = {"base": change.base, "commit": change.commit, "paths": change.paths}
            output.json_with_text({"plan": plan.name, **sides}, "diff", pieces_of(diff))
        elif change.paths:
            output.verbatim(pieces_of(diff))
        else:
            notices.inform(f"HEAD holds no change of {plan.name}")
