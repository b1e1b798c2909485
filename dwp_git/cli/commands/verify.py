import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import output
lazy from dwp_git.cli.render.verification import findings_data, findings_lines
lazy from dwp_git.flows.audit.rerun import run_again
lazy from dwp_git.flows.audit.verify import VerifyOptions, verify


@click.command(
    "verify",
    cls=Command,
    examples=[
        "git dwp verify",
        "git dwp verify --plan ../other/PLAN_x_y",
        "git dwp verify --range origin/main..HEAD --rerun --require-proof",
    ],
)
@click.option(
    "--range",
    "span",
    metavar="A..B",
    help="Check that the record backs each commit that cites it, and list those that cite nothing.",
)
@click.option("--rerun", is_flag=True, help="Show the checks, then run them in clean worktrees.")
@click.option(
    "--require-proof", is_flag=True, help="Take only tasks whose checks fail without their work."
)
@click.option(
    "--require-signature", is_flag=True, help="Take only checkpoints signed by a key git trusts."
)
def command(span: str | None, rerun: bool, require_proof: bool, require_signature: bool) -> None:
    """Check the seals, schemas, record rules and digests of every plan, of one, or of those in a
    range, and say how well their tasks are proved. Exits 6 at the first fault. Without --rerun it
    changes nothing and runs nothing."""
    options = VerifyOptions(chosen_plan(), span, rerun, require_signature, require_proof)
    with notices.working("verifying"):
        found = verify(options)
        if found.reruns and not found.objection:
            found = found._replace(objection=run_again(found.reruns))
    if not (found.objection and output.json):
        output.result(findings_data(found), lambda: findings_lines(found))
    if found.objection:
        raise found.objection
