"""`git dwp guard`, which the sh hooks call when bytes differ."""

import os
import sys

import click

from dwp_git.cli.options import Command
from dwp_git.cli.output import output
lazy from dwp_git.flows.setup.guard_commit import check_commit
lazy from dwp_git.flows.setup.guard_push import check_push


@click.command("guard", cls=Command, hidden=True, examples=["git dwp guard pre-commit"])
@click.argument(
    "event", type=click.Choice(["pre-commit", "pre-merge-commit", "pre-push", "pre-receive"])
)
@click.argument("dwp_folders", nargs=-1, type=click.Path(exists=True, file_okay=False))
def command(event: str, dwp_folders: tuple[str, ...]) -> None:
    """Judge what a hook has found. A commit's hooks name each checkout's .dwp folder; a push's
    give lines of OLD NEW REF on stdin."""
    if event in ("pre-push", "pre-receive"):
        check_push(map(os.fsdecode, sys.stdin.buffer), receiving=event == "pre-receive")
    else:
        checkouts = [os.path.dirname(os.path.abspath(folder)) for folder in dwp_folders]
        check_commit(checkouts, merging=event == "pre-merge-commit")
    output.result({"accepted": True}, list)
