"""The prompt that asks an agent for a plan file."""

from typing import NamedTuple

from dwp_git.model.planning.advice import ADVICE
from dwp_git.model.planning.task_lists import TaskList
from dwp_git.model.views.markdown import block


class PlanRequest(NamedTuple):
    wish: str | None
    source_name: str | None
    source: TaskList | None
    test_commands: dict[str, str]  # each with the file that suggests it
    recent_subjects: list[str]


class Rejection(NamedTuple):
    """An earlier round's plan file, if its reply had one, and what was wrong."""

    plan_file: str | None
    problems: list[str]


_OPENING = """\
# Write a plan

Study the repository in your current folder, and write a plan for the work below. You only read:
change no file, and do none of the work. Read the code that the work will touch, its tests, and any
AGENTS.md, CLAUDE.md or CONTRIBUTING.md, so that every path, name and command in the plan is right.
A person will read the plan and approve it, and other agents will then carry it out unattended."""

_ITEMS = """\
It has {count} open items, and those that are finished have been taken out. One task may cover
several items. Account for each of them by its id, in comments of the plan file. Write every id out,
with no ranges:

- in each task, a line such as `# covers: {example}`, with commas between ids;
- at the top, for an item that no task covers, a line `# left out: {example}: the reason`.

The ids are: {ids}"""

_CLOSING = """\
## Your reply

End your reply with the whole plan file in one fenced `toml` block. Use only the keys shown above.
Only that block is kept. You cannot ask anything, so where the work is unclear, take the simplest
reading, and say so in a comment at the top of the file: `# assumed: ...`. Plan nothing that was not
asked for; one task is enough for a small change."""


def planning_prompt(request: PlanRequest, rejection: Rejection | None = None) -> str:
    parts = [_OPENING, "## The work", *_work(request), "## This project", *_project(request)]
    parts += ["## A good plan", ADVICE.rstrip()]
    if rejection:
        parts += ["## Your last reply was refused", *_refusal(rejection)]
    return "\n\n".join([*parts, _CLOSING]) + "\n"


def _work(request: PlanRequest) -> list[str]:
    parts = [block(request.wish)] if request.wish else []
    if source := request.source:
        parts.append(f"This text, from {request.source_name}, describes the work:")
        parts.append(block(source.text))
        if ids := [item.id for item in source.open]:
            parts.append(_ITEMS.format(count=len(ids), example=ids[0], ids=", ".join(ids)))
    return parts


def _project(request: PlanRequest) -> list[str]:
    found = [f"- `{command}` (from {file})" for command, file in request.test_commands.items()]
    if found:
        parts = ["Its tests seem to run as follows. Confirm that in its CI settings or its docs."]
        parts.append("\n".join(found))
    else:
        parts = ["No test command was found. Look for one in its CI settings and its docs."]
    subjects = block("\n".join(request.recent_subjects))
    return [*parts, "Write titles in the style of its latest commits:", subjects]


def _refusal(rejection: Rejection) -> list[str]:
    parts = ["Mend these problems, and keep the rest:", block("\n".join(rejection.problems))]
    if rejection.plan_file:
        parts += ["This was the plan file:", block(rejection.plan_file.rstrip(), "toml")]
    return parts
