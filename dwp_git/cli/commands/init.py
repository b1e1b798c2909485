import os
from collections.abc import Iterator

import click

from dwp_git.cli.options import Command
from dwp_git.cli.output import Line, output, paint
lazy from dwp_git.flows.setup import init
lazy from dwp_git.flows.write_access import writable_repository

_OFFERS = {
    "local": "start an agent's own CLI on this machine",
    "agentkit": "start agents through `ak`",
    "herdr": "ask agents in herdr panes",
}


@click.command(
    "init",
    cls=Command,
    examples=[
        "git dwp init",
        "git dwp init --enable local --agents-md",
        "git dwp init --enable local --track-plans",
    ],
)
@click.option(
    "--enable",
    multiple=True,
    metavar="ADDON",
    help="Enable an addon, such as local. May be repeated.",
)
@click.option("--track-plans", is_flag=True, help="Let git track .dwp/plans/ like any folder.")
@click.option(
    "--agents-md/--no-agents-md",
    default=None,
    help="Point coding agents to `git dwp guide` from AGENTS.md.",
)
def command(enable: tuple[str, ...], track_plans: bool, agents_md: bool | None) -> None:
    """Prepare this repository: write .dwp/config.json and the ignore rules, and install the
    hooks that guard the record. It can be run again, and keeps what you have in those files.

    On a terminal it asks about what the options leave open."""
    repo = writable_repository()
    if os.isatty(0) and os.isatty(2) and not output.json:
        if not enable:
            offered = init.transports_to_offer(repo)
            enable = tuple(key for key in offered if _agrees(f"Enable {key}, to {_OFFERS[key]}?"))
        if agents_md is None and init.can_point_to_guide(repo):
            agents_md = _agrees("Point coding agents to `git dwp guide` from AGENTS.md?")
    done = init.initialise(
        repo, enable=enable, track_plans=track_plans, point_to_guide=bool(agents_md)
    )
    output.result(done._asdict(), lambda: _lines(done))
    if not done.transports:
        output.say("To hand tasks to agents, enable a transport: git dwp config enable local")
    output.suggest('git dwp plan "WISH"', "Commit these files, then" if done.written else "Next")


def _agrees(question: str) -> bool:
    return click.confirm(question, err=True)


def _lines(done: init.Initialised) -> Iterator[Line]:
    for file in done.written:
        yield (paint("Wrote ", "green"), file)
    if not done.written:
        yield "The config and the ignore rules are in place"
    yield from done.hooks
