from collections.abc import Iterator
from shlex import quote
from typing import Any

import click

from dwp_git import notices
from dwp_git.cli.agent_options import AgentCommand, read_only_agent_options
from dwp_git.cli.output import Line, one_line, output, paint
from dwp_git.cli.render.drafts import decision_lines, task_lines
from dwp_git.cli.render.wording import cost_line, counted
from dwp_git.model.canonical import Json
lazy from dwp_git.flows.ask_agent import AgentChoice
lazy from dwp_git.flows.planning.draft import Drafted, draft_plan


@click.command(
    "plan",
    cls=AgentCommand,
    examples=[
        'git dwp plan "Let users download their orders as CSV"',
        "git dwp plan --from specs/001-export/tasks.md --kind codex",
        "gh issue view 12 | git dwp plan --from - -o export.toml",
    ],
)
@click.argument("wish", nargs=-1, metavar="[WISH]")
@click.option(
    "--from",
    "source",
    metavar="FILE",
    type=click.Path(),
    help="An issue or a task list; - is stdin.",
)
@click.option(
    "--output",
    "-o",
    "file",
    metavar="FILE",
    type=click.Path(),
    default="plan.toml",
    help="The new plan file; default: plan.toml.",
)
@read_only_agent_options
def command(wish: tuple[str, ...], source: str | None, file: str, **choice: Any) -> None:
    """Have a read-only agent study the repository and draft a plan file. Nothing is sealed and no
    check is run: read the file, then approve it with `git dwp create`."""
    words = " ".join(wish).strip()
    if not (words or source):
        raise click.UsageError("git dwp plan needs a wish, or --from FILE")
    drafted = draft_plan(words or None, source, file, AgentChoice(**choice))
    output.result(_data(drafted, file), lambda: _lines(drafted, file))
    if lost := drafted.coverage.unmentioned:
        notices.warn(f"the plan says nothing of {counted(len(lost), 'item')}; {file} lists them")
    output.suggest(f"git dwp create {quote(file)}", "Read it, then approve it")


def _data(drafted: Drafted, file: str) -> Json:
    contract, coverage = drafted.draft.contract, drafted.coverage
    tasks = [
        {
            "id": name,
            "title": task["title"],
            "prerequisites": task["prerequisites"],
            "touches": contract.surface(name),
            "checks": list(contract.checks(name).values()),
        }
        for name, task in contract.tasks.items()
    ]
    items = {
        "finished": drafted.source.finished if drafted.source else 0,
        "covered": [item.id for item in coverage.covered],
        "left_out": {item.id: why for item, why in coverage.left_out.items()},
        "unmentioned": [item.id for item in coverage.unmentioned],
    }
    usage = drafted.usage._asdict()
    return {"file": file, "rounds": drafted.rounds, "tasks": tasks, "items": items, "usage": usage}


def _lines(drafted: Drafted, file: str) -> Iterator[Line]:
    contract = drafted.draft.contract
    yield paint("Wrote ", "green"), f"{file}, with {counted(len(contract.tasks), 'task')}"
    yield from task_lines(contract, checks=True)
    yield from decision_lines(drafted.draft)
    if source := drafted.source:
        yield from _item_lines(drafted, len(source.open), source.finished)
    yield cost_line(*drafted.usage)


def _item_lines(drafted: Drafted, open: int, finished: int) -> Iterator[Line]:
    if not open:
        yield "The text has no checklist, so compare the plan with it yourself"
        return
    covered, left_out, unmentioned = drafted.coverage
    done = f", and leaves out {finished:,} finished" if finished else ""
    yield f"It covers {len(covered):,} of {counted(open, 'open item')}{done}"
    for item, why in left_out.items():
        yield f"  left out: {item.id} {one_line(item.title, 60)}: {one_line(why)}"
    for item in unmentioned:
        yield "  ", paint("not planned: ", "red"), f"{item.id} {one_line(item.title, 120)}"
