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
    from dwp_git.flows.run.transitions import Tell, Transition
    from dwp_git.record.store.plan import Plan


def _at_outset(plan: "Plan", task: str) -> "Transition":
    """The run tells nothing of a task that it will not touch, so the board must know already."""
    from dwp_git.flows.run.moves import move_for
    from dwp_git.flows.run.transitions import Transition

    if plan.state.is_complete(task):
        return Transition(task, "completed")
    move = move_for(plan, task)
    if move.kind == "leave" and move.obstacle:
        return Transition(task, "left", move.obstacle.text)
    return Transition(task, "waiting")


def _teller(plan: "Plan") -> "AbstractContextManager[Tell]":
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
@click.option("--branch", metavar="NAME", help="Work on this new branch.")
@click.option("--dirty", is_flag=True, help="Go ahead although tracked files have changes.")
@agent_options
def command(jobs: int | None, branch: str | None, dirty: bool, **launch: Any) -> int:
    """Delegate every ready task, then land, gate and complete each as its agent ends. Work that
    fails its gate is taken off the branch and tried again. Exits 0 if every task is complete, and
    otherwise 4, with what is left and why. Run it again to resume."""
    from dwp_git.cli.render.run_summary import summary_lines
    from dwp_git.flows.delegation.launch import LaunchOptions
    from dwp_git.flows.opening import open_for_writing
    from dwp_git.flows.run.run import RunOptions, run_plan

    plan = open_for_writing(chosen_plan())
    with _teller(plan) as tell:
        account = run_plan(plan, RunOptions(LaunchOptions(**launch), jobs, branch, dirty), tell)
    account = output.pasteable(account)
    output.result({"event": "summary", **account}, lambda: summary_lines(plan, account))
    if not account["undone"]:
        return 0
    return INTERRUPTED if account["interrupted"] else CompletionRefused.exit_code
