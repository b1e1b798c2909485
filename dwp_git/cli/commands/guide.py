import os

import click

from dwp_git.cli.options import Command
from dwp_git.cli.output import output
from dwp_git.files import read_bytes
lazy from dwp_git.model.planning.advice import ADVICE

_PAGE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "guide.md")


@click.command("guide", cls=Command, examples=["git dwp guide", "git dwp init --agents-md"])
def command() -> None:
    """Print the Markdown page that teaches a coding agent the whole workflow."""
    page = read_bytes(_PAGE).decode().replace("{advice}\n", ADVICE)
    output.result({"guide": page}, page.splitlines, paged=True, exact=True)
