import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import output
lazy from dwp_git.flows.opening import choose_plan
lazy from dwp_git.flows.unattended.live_run import stop_run
lazy from dwp_git.flows.write_access import writable_repository
lazy from dwp_git.record.store.plan import Plan


@click.command("stop", cls=Command, examples=["git dwp stop"])
def command() -> None:
    """End the plan's live run as Ctrl-C would, and wait until it has ended. Its agents are stopped
    and their work is saved, so that git dwp run carries on from there."""
    repo = writable_repository()
    plan = Plan(repo, choose_plan(repo, chosen_plan()))
    with notices.working("stopping the run"):
        run = stop_run(plan)
    said = f"Stopped the run of {plan.name}" if run else f"No run of {plan.name} is live"
    output.result({"plan": plan.name, "stopped": run is not None}, lambda: [said])
    if run:
        output.suggest("git dwp run", "To carry on")
