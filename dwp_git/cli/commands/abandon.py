import click

from dwp_git.cli.authority import has_terminal
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import output
lazy from dwp_git.flows.authority import Authority
lazy from dwp_git.flows.plan.abandon import abandon
lazy from dwp_git.flows.write_access import open_for_writing


@click.command(
    "abandon", cls=Command, examples=['git dwp abandon --reason "We buy this feature instead"']
)
@click.option("--reason", required=True, metavar="TEXT", help="Why it ends; goes on the record.")
def command(reason: str) -> None:
    """End a plan that will not be finished, and cancel its agents. Its record, its commits and its
    saved work are kept, and only --plan chooses it from now on. This cannot be undone."""
    plan = open_for_writing(chosen_plan())
    cancelled = abandon(plan, reason, Authority(plan.repo.identity, has_terminal()))
    lines = [f"Abandoned {plan.name}; its record and its work are kept"]
    lines += [f"  cancelled {name}, of {plan.state.delegations[name].task}" for name in cancelled]
    data = {"plan": plan.name, "reason": plan.state.abandoned, "cancelled": cancelled}
    output.result(data, lambda: lines)
