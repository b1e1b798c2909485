import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import output
lazy from dwp_git.cli.render.run.progress import showing_progress
lazy from dwp_git.cli.render.status import status_lines
lazy from dwp_git.flows.delegation.watching import live_view
lazy from dwp_git.flows.opening import open_for_reading
lazy from dwp_git.flows.status.checkout_status import checkout_status
lazy from dwp_git.flows.status.plan_status import PlanStatus
lazy from dwp_git.flows.status.rewritten_commits import with_rewritten_commits
lazy from dwp_git.flows.unattended.feed import follow
lazy from dwp_git.flows.unattended.live_run import live_run
lazy from dwp_git.record.store.plan import Plan


@click.command(
    "status",
    cls=Command,
    examples=[
        "git dwp status",
        "git dwp status --watch",
        "git dwp status --plan 001 --format json",
    ],
)
@click.option("--watch", is_flag=True, help="First follow the live run until it has ended.")
def command(watch: bool) -> None:
    """Show what is done, running and blocked, and the command to run next."""
    plan = open_for_reading(chosen_plan())
    if watch:
        _watch(plan)
    status = output.pasteable(_status(plan))
    if trouble := status.guard:
        notices.warn(f"the commit guard is off: {trouble.why}\n  {trouble.next}")
    output.result(status, lambda: status_lines(status), paged=not watch)


def _status(plan: Plan) -> PlanStatus:
    status = checkout_status(plan)
    if any(task.in_checkout is False for task in status.tasks):
        status = with_rewritten_commits(plan, status)
    if plan.state.open_delegations:
        for task in status.tasks:
            task.delegations[:] = [live_view(plan, each.id) for each in task.delegations]
    return status


def _watch(plan: Plan) -> None:
    run = live_run(plan)
    if run is None:
        notices.inform(f"No run of {plan.name} is live")
        return
    with showing_progress(plan, watching=True) as show:
        for at, news in follow(plan, run):
            show(news, at)
    plan.refresh()
