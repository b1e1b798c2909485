from collections.abc import Iterator
from dataclasses import asdict

import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import Line, output
from dwp_git.errors import DwpError
lazy from dwp_git.flows.plan.sync import PlanOutcome, Synced, SyncOptions, sync

_TAKEN = {"new": "fetched", "extended": "fetched new events", "settled": "took the remote's side"}


def _plan_lines(outcome: PlanOutcome) -> Iterator[str]:
    done = [outcome.taken and _TAKEN[outcome.taken], "pushed" if outcome.pushed else None]
    if any(done):
        yield f"{outcome.plan}: {', '.join(filter(None, done))}"
    if fork := outcome.fork:
        yield f"  this clone's side is kept in {fork.kept}"
        yield from (f"  work that did not land is in {bundle}" for bundle in fork.bundles)
        if fork.next:
            yield "  its commits are still on your branch; pull, then gate its tasks again:"
            yield from (f"    {command}" for command in fork.next)


def _lines(synced: Synced) -> list[Line]:
    lines: list[Line] = [line for each in synced.plans for line in _plan_lines(each)]
    return [*lines, *["Notes: pushed"] * synced.notes_pushed]


def _as_one(problems: list[DwpError]) -> DwpError:
    gravest, *others = sorted(problems, key=lambda problem: -problem.exit_code)
    gravest.details += [f"also: {problem}" for problem in others]
    return gravest


@click.command(
    "sync",
    cls=Command,
    examples=["git dwp sync", "git dwp sync upstream --fetch-only", "git dwp sync --take-remote"],
)
@click.argument("remote", required=False)
@click.option("--fetch-only", is_flag=True, help="Push nothing, as a reviewer or in CI.")
@click.option(
    "--take-remote",
    is_flag=True,
    help="After a fork: go on from the remote's journal, and keep this clone's in quarantine.",
)
@click.option(
    "--range",
    "span",
    metavar="A..B",
    help="Only the plans that these commits cite, as from a fork.",
)
def command(remote: str | None, fetch_only: bool, take_remote: bool, span: str | None) -> None:
    """Fetch and push checkpoints and notes, and nothing else, never with force. What is fetched is
    verified before it is taken. REMOTE is by default the one that `git push` uses."""
    with notices.working("syncing"):
        synced = sync(SyncOptions(remote, chosen_plan(), fetch_only, take_remote, span))
    if synced.problems:
        output.say(*_lines(synced))
        raise _as_one(synced.problems)
    nothing = "Nothing new to fetch" if fetch_only else "Already in sync"
    data = {"plans": list(map(asdict, synced.plans)), "notes_pushed": synced.notes_pushed}
    output.result(data, lambda: _lines(synced) or [nothing])
