import os
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

import click

from dwp_git.cli.agent_options import agent_options
from dwp_git.cli.options import Command, Count, chosen_plan
from dwp_git.cli.output import one_line, output, paint
from dwp_git.cli.render.wording import TRANSITIONS
from dwp_git.errors import INTERRUPTED, CompletionRefused

if TYPE_CHECKING:
    from dwp_git.flows.run.transitions import OnEvent, Transition
    from dwp_git.record.store.plan import Plan


def _at_outset(plan: "Plan", task: str) -> "Transition":
    """Returns a task's first row: the run tells nothing of a task that it will not touch."""
    from dwp_git.flows.delegation.run_folder import clone_id
    from dwp_git.flows.run.transitions import Change, Transition
    from dwp_git.model.queue.standing import Action, standing_of

    standing = standing_of(plan.contract, plan.state, task, clone_id(plan.repo))
    change = {Action.NONE: Change.COMPLETED, Action.LEAVE: Change.LEFT}.get(standing.action)
    return Transition(
        task,
        change or Change.WAITING,
        standing.obstacle.text if change and standing.obstacle else "",
    )


def _display(plan: "Plan") -> "AbstractContextManager[OnEvent]":
    if sys.stdout.isatty() and not output.json and os.environ.get("TERM") != "dumb":
        from dwp_git.cli.render.board import Board
        from dwp_git.flows.delegation.logs_and_diff import last_line

        outset = (_at_outset(plan, task) for task in plan.contract.tasks)
        return Board(outset, lambda name: last_line(plan, name))
    column = max(map(len, plan.contract.tasks))

    def tell(news: "Transition") -> None:
        label, colour = TRANSITIONS[news.state]
        started = news.state in ("launched", "resumed")
        detail = f"{news.delegation} {news.detail}" if started else news.detail
        line = (
            f"{news.task:<{column}}  ",
            paint(label, colour),
            f"  {one_line(detail, 500)}".rstrip(),
        )
        with suppress(OSError):  # a reader that went away is no reason to abandon the agents
            output.result({"event": "transition", **news._asdict()}, lambda: [line])

    return nullcontext(tell)


@click.command(
    "run",
    cls=Command,
    examples=[
        "git dwp run --kind claude",
        "git dwp run -j 8 --branch csv-export",
        "git dwp run -- ./my-agent.sh",
    ],
)
@click.option(
    "--jobs",
    "-j",
    cls=Count,
    type=click.IntRange(min=1),
    metavar="N",
    help="Delegates at once; default: 4.",
)
@click.option(
    "--checks",
    cls=Count,
    type=click.IntRange(min=1),
    metavar="N",
    help="Candidates checked at once; default: the cores, at most -j.",
)
@click.option("--task", "-t", "tasks", metavar="TASK", multiple=True, help="Only this task.")
@click.option("--branch", metavar="NAME", help="Work on this new branch.")
@click.option("--dirty", is_flag=True, help="Let agents, but no check, see uncommitted changes.")
@click.option(
    "--wait",
    metavar="DURATION",
    help="Wait this long in all for an agent's provider; default: 10m.",
)
@agent_options
def command(
    jobs: int | None,
    checks: int | None,
    tasks: tuple[str, ...],
    branch: str | None,
    dirty: bool,
    wait: str | None,
    **launch: Any,
) -> int:
    """Hand every ready task to an agent, and put each result through a merge queue: the branch
    moves only to a commit whose own checks have passed in a clean worktree. Work that fails is
    tried again. Exits 0 if every task is complete, and otherwise 4, with what is left and why.
    Run it again to resume."""
    from dwp_git.cli.render.run_summary import summary_lines
    from dwp_git.flows.delegation.launch import LaunchOptions
    from dwp_git.flows.opening import open_for_writing
    from dwp_git.flows.run.config import RunOptions
    from dwp_git.flows.run.run import run_plan

    plan = open_for_writing(chosen_plan())
    options = RunOptions(LaunchOptions(**launch), jobs, checks, branch, dirty, tasks, wait)
    with _display(plan) as on_event:
        summary = output.pasteable(run_plan(plan, options, on_event))
    output.result({"event": "summary", **summary}, lambda: summary_lines(plan, summary))
    if summary["interrupted"]:
        return INTERRUPTED
    return CompletionRefused.exit_code if summary["undone"] or summary["problems"] else 0
