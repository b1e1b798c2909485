import os
from collections.abc import Iterator

import click

from dwp_git import notices
from dwp_git.cli.authority import has_terminal
from dwp_git.cli.options import Command
from dwp_git.cli.output import Line, output, paint
from dwp_git.cli.render.drafts import decision_lines, task_lines
from dwp_git.cli.render.wording import counted
from dwp_git.errors import listed
from dwp_git.model.canonical import Json
lazy from dwp_git.flows.plan.create import Created, create_plan

_TASKS_NAMED = 30
_FILES_NAMED = 5


@click.command(
    "create",
    cls=Command,
    examples=[
        "git dwp create plan.toml --dry-run",
        "git dwp create plan.toml",
        "git dwp create contract.json",
    ],
)
@click.argument("file", type=click.Path())
@click.option("--dry-run", is_flag=True, help="Check the file and show the plan; write nothing.")
def command(file: str, dry_run: bool) -> None:
    """Seal a plan file (TOML), or a Deep Work Plan contract (JSON), as a new plan. Running this
    is your approval of the plan and of the checks in it.

    Run again with the same content while that plan is unfinished, it makes no second one."""
    with notices.working(f"checking {file}"):
        made = create_plan(file, dry_run=dry_run, at_terminal=has_terminal())
    output.result(_data(made, dry_run), lambda: _lines(made, dry_run))
    if not (output.json or dry_run):
        output.say(*_advice(made))


def _data(made: Created, dry_run: bool) -> Json:
    contract = made.contract
    tasks = [
        {
            "id": name,
            "prerequisites": task["prerequisites"],
            "ordered_after": made.draft.ordered.get(name, []),
            "parallel_safe": task.get("parallel_safe", False),
            "why_not_parallel": made.draft.not_parallel.get(name),
            "check_files": made.check_files[name]._asdict(),
        }
        for name, task in contract.tasks.items()
    ]
    return {
        "plan": contract.plan,
        "contract_id": contract.id,
        "created": not (dry_run or made.existed),
        "existed": made.existed,
        "store": made.store,
        "folder": f".dwp/plans/{contract.plan}",
        "tasks": tasks,
        **({"contract": contract.document, "extras": contract.extras} if dry_run else {}),
    }


def _lines(made: Created, dry_run: bool) -> Iterator[Line]:
    contract = made.contract
    if made.existed:
        amended = f", and is now at revision {contract.revision}" if contract.revision > 1 else ""
        yield f"{contract.plan} was made from this content before{amended}"
    else:
        size = counted(len(contract.tasks), "task")
        verb = "Would create " if dry_run else paint("Created ", "green")
        yield (verb, f"{contract.plan}, with {size}")
        yield from task_lines(contract, checks=dry_run)
        yield from decision_lines(made.draft)
        yield from _reach_lines(made)
    if not dry_run:
        nearby = os.path.relpath(made.store)
        yield f"The record: {made.store if nearby.startswith('..') else nearby}"
        yield f"Its copy to read: .dwp/plans/{contract.plan}"


def _reach_lines(made: Created) -> Iterator[Line]:
    """Says which tasks can change the files of their own checks."""
    reaching = [(task, files) for task, files in made.check_files.items() if any(files)]
    for task, files in reaching[:_TASKS_NAMED]:
        for says, paths in (
            ("can change its own check's files", files.guarded),
            ("may rewrite its own check's files", files.editable),
            ("writes its own check", files.unwritten),
        ):
            if paths:
                yield f"{task} {says}: {listed(paths, _FILES_NAMED)}"
    if reaching[_TASKS_NAMED:]:
        yield f"{len(reaching) - _TASKS_NAMED:,} more tasks can reach their own check's files"
    if any(files.guarded for _, files in reaching):
        yield "Work that passes only by changing such a file is held, unless edits_checks names it"


def _advice(made: Created) -> Iterator[Line]:
    contract = made.contract
    named = f" --plan {contract.plan}" if made.others else ""
    if made.others:
        yield f"Also unfinished, so commands need --plan: {listed(made.others)}"
    yield f"Next: git dwp {'run' if 'agent_delegation' in contract.grants else 'next'}{named}"
