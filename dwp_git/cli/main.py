"""The top-level group. It lists commands from a table, so help imports none of them."""

import io
import os
import sys
from importlib import import_module

import click

from dwp_git import __version__, notices
from dwp_git.cli.failure import report_failure
from dwp_git.cli.options import Command, Group, wants_json
from dwp_git.cli.output import Commentary, output

SECTIONS = {
    "Set up": {
        "init": "Prepare this repository: config, ignore rules and hooks",
        "doctor": "Check the set-up, and say how to mend what is wrong",
        "config": "Show or change addons, host abilities and benchmarking",
        "hooks": "Install or remove the hooks that guard the record",
        "abilities": "Show what this host and its addons can do",
        "guide": "Print the whole workflow on one page, for a coding agent",
    },
    "Plan": {
        "plan": "Have an agent draft a plan file from a wish or a task list",
        "template": "Print a plan file to start from",
        "create": "Seal and approve a plan",
        "amend": "Change a plan, on a person's authority",
        "abandon": "End a plan that will not be finished",
        "adopt": "Check and seal a plan that another tool wrote",
        "list": "List this repository's plans",
    },
    "Look": {
        "status": "Show what is done, running and blocked",
        "next": "Show the ready tasks, and why the others wait",
        "log": "Show the journal",
        "diff": "Show the plan's whole change",
        "context": "Show all that is needed to work on a task",
        "report": "Write the plan's report as Markdown or HTML",
        "why": "Tell who was asked to write a commit, and what proved it",
        "project": "Write state.json for other Deep Work Plan tools",
    },
    "Work": {
        "run": "Take the plan to green with agents, in parallel",
        "stop": "End the live run as Ctrl-C would",
        "retry": "Ask for one more try at a task, with a message for its agent",
        "approve": "Let held work into the queue, on a person's authority",
        "review": "Review the plan's whole change, with an agent or yourself",
        "start": "Start a task",
        "delegate": "Hand a task to an agent, and bring its work back",
        "gate": "Run a task's checks and record the results",
        "complete": "Close a task whose criteria are satisfied",
        "signoff": "Record a person's sign-off of a criterion",
        "block": "Record what a task of a v8 plan waits for",
        "unblock": "Resolve a task's blocker",
        "append": "Record an event that has no command of its own",
        "resources": "Show and manage limits and costs",
    },
    "Trust": {
        "verify": "Check the record, and the commits that cite it",
        "repair": "Set raw writes aside and restore the record",
        "sync": "Exchange checkpoints and notes with a remote",
        "clean": "Show and free the space that git dwp uses",
    },
}
SUMMARIES = {name: summary for section in SECTIONS.values() for name, summary in section.items()}
# Called by hooks and completion scripts, not by people.
HIDDEN = ("guard", "completion")


class TopLevel(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUMMARIES and cmd_name not in HIDDEN:
            return None
        command: Command = import_module(f"dwp_git.cli.commands.{cmd_name}").command
        command.short_help = SUMMARIES.get(cmd_name)
        command.describe_plan_option(cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), text) for name, text in section.items()])


@click.group(
    "dwp",
    cls=TopLevel,
    examples=[
        "git dwp init --enable local",
        "git config dwp.agent claude",
        'git dwp plan "Let users download their orders as CSV"',
        "git dwp create plan.toml",
        "git dwp run",
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="git-dwp %(version)s")
def top_level() -> None:
    """Hand a plan's tasks to coding agents, each in its own worktree, and accept a task only
    when its check has passed here."""


def _prepare_streams() -> None:
    # A closed descriptor would be given to the next file that we open, such as the journal.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            lowest_free = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(lowest_free, True)
            setattr(sys, name, os.fdopen(lowest_free, mode))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _invoke(arguments: list[str]) -> object:
    """Runs the command. Click's own `main` would turn a closed pipe into exit 1."""
    try:
        with top_level.make_context("git dwp", list(arguments)) as context:
            return top_level.invoke(context)
    except click.exceptions.Exit as early:  # after --help or --version
        return early.exit_code


def run(arguments: list[str]) -> int:
    """Runs one command line and returns its exit code, with all output flushed."""
    _prepare_streams()
    notices.listener = Commentary()
    output.json, output.plan = wants_json(arguments), None
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    try:
        code = _invoke(arguments or ["--help"])
        output.flush()
    except BaseException as error:
        return report_failure(error, arguments)
    return code if isinstance(code, int) else 0
