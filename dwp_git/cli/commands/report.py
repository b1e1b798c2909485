import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import output
from dwp_git.errors import RecordInvalid
lazy from dwp_git.cli.report.markdown import report_markdown
lazy from dwp_git.cli.report.page import report_page
lazy from dwp_git.flows.audit.report.building import plan_report
lazy from dwp_git.flows.audit.report.contents import SoundRecord
lazy from dwp_git.model.views.json_output import as_json


@click.command(
    "report",
    cls=Command,
    examples=[
        "git dwp report | gh pr create --body-file -",
        "git dwp report --html report.html",
        "git dwp report --plan 001 --format json",
    ],
)
@click.option(
    "--html",
    "file",
    metavar="FILE",
    type=click.Path(dir_okay=False, readable=False),
    help="Write one page that needs no network, with the task graph and a timeline.",
)
def command(file: str | None) -> int:
    """Print what is done and what proves it, what failed and what it cost, as Markdown for a pull
    request. The record is verified first; if that fails, the report says so and this exits 6."""
    with notices.working("verifying"):
        report = plan_report(chosen_plan())
    if file is None:
        output.result(report, lambda: [report_markdown(report)], paged=True, exact=True)
    else:
        page = report_page(report)
        with click.open_file(file, "wb") as opened:
            opened.write(page)
        if file != "-":
            output.result(as_json(report) | {"html": file}, lambda: [f"Wrote {file}"])
    if isinstance(report.verification, SoundRecord):
        return 0
    hint = report.verification.hint or "git dwp verify"
    notices.warn(f"the record of {report.plan} does not verify\n  {hint}")
    return RecordInvalid.exit_code
