import click

from dwp_git.cli.authority import has_terminal
from dwp_git.cli.options import Command, chosen_plan, task_option
from dwp_git.cli.output import output
lazy from dwp_git.flows.authority import Authority
lazy from dwp_git.flows.task.signoff import sign_off
lazy from dwp_git.flows.write_access import open_for_writing


@click.command(
    "signoff",
    cls=Command,
    examples=["git dwp signoff --criterion copy --evidence-path review.md --authority Ann"],
)
@click.option(
    "--criterion", required=True, metavar="AC", help="A criterion that accepts a sign-off."
)
@click.option(
    "--evidence-path", required=True, metavar="FILE", help="A file in the repository that backs it."
)
@click.option("--authority", required=True, metavar="WHO", help="The person who gives it.")
@task_option(required=False)
def command(criterion: str, evidence_path: str, authority: str, task: str | None) -> None:
    """Record a person's word that a criterion holds. It is labelled asserted: nothing is run."""
    plan = open_for_writing(chosen_plan())
    event = sign_off(plan, criterion, evidence_path, Authority(authority, has_terminal()), task)
    said = f"{event['criterion']} is signed off by {event['actor']['identity']} (asserted)"
    output.result({"plan": plan.name, "event": event}, lambda: [said])
