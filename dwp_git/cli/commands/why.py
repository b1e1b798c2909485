import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import output
lazy from dwp_git.cli.render.stories import answer_data, answer_lines
lazy from dwp_git.flows.audit.why import why


@click.command("why", cls=Command, examples=["git dwp why HEAD~2", "git dwp why src/export.py:40"])
@click.argument("subject", metavar="REV|FILE:LINE")
def command(subject: str) -> None:
    """Tell which task and agent wrote a commit or a line: the prompt, the tries that failed
    first, and how well it is proved. It follows amend, rebase, cherry-pick and squash, and exits 1
    where nothing on the record matches."""
    with notices.working("searching the record"):
        answer = why(subject, chosen_plan())
    output.result(answer_data(answer), lambda: answer_lines(answer), paged=True)
