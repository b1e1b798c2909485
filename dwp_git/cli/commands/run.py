import os
from typing import Any

import click

from dwp_git.cli.agent_options import agent_options
from dwp_git.cli.options import Command, Count, chosen_plan
from dwp_git.cli.output import output
lazy from dwp_git.cli.render.run.progress import showing_progress
lazy from dwp_git.cli.render.run.summary import summary_lines
lazy from dwp_git.flows.delegation.launching.launch import LaunchOptions
lazy from dwp_git.flows.run.config import RunOptions
lazy from dwp_git.flows.run.run import run_plan
lazy from dwp_git.flows.unattended.detach import NotStarted, start_detached
lazy from dwp_git.flows.write_access import open_for_writing
lazy from dwp_git.model.views.json_output import as_json
lazy from dwp_git.record.store.plan import Plan


class _RunCommand(Command):
    """Keeps its words, so that `--detach` can start the same run without that one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["attached"] = [word for word in args[:end] if word != "--detach"] + args[end:]
        return super().parse_args(ctx, args)


@click.command(
    "run",
    cls=_RunCommand,
    examples=[
        "git dwp run --kind claude",
        "git dwp run -j 8 --branch csv-export",
        "git dwp run --detach --wait 6h",
        "git dwp run -- ./my-agent.sh",
    ],
)
@click.option(
    "--jobs",
    "-j",
    cls=Count,
    type=click.IntRange(min=1),
    metavar="N",
    help="Agents at once; default: 4.",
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
@click.option("--detach", is_flag=True, help="Go on in the background, past the terminal's end.")
@click.option("--no-review", is_flag=True, help="Skip the agent's review of the whole change.")
@agent_options
def command(
    jobs: int | None,
    checks: int | None,
    tasks: tuple[str, ...],
    branch: str | None,
    dirty: bool,
    wait: str | None,
    detach: bool,
    no_review: bool,
    **launch: Any,
) -> int:
    """Hand every ready task to an agent, and put each result through a merge queue: the branch
    moves only to a commit whose own checks have passed in a clean worktree. Work that fails is
    tried again, and an agent reviews the whole. Exits 0 if every task is complete and no finding
    is critical, and otherwise 4, with what is left and why. Run it again to resume."""
    plan = open_for_writing(chosen_plan())
    if detach:
        return _detach(plan)
    options = RunOptions(
        LaunchOptions(**launch), jobs, checks, branch, dirty, tasks, wait, not no_review
    )
    with showing_progress(plan) as on_event:
        summary = output.pasteable(run_plan(plan, options, on_event))
    output.result({"event": "summary", **as_json(summary)}, lambda: summary_lines(plan, summary))
    return summary.exit_code


def _detach(plan: Plan) -> int:
    shared = ["--plan", plan.name, "--format", "json" if output.json else "text"]
    run = start_detached(plan, [*shared, "run", *click.get_current_context().meta["attached"]])
    if isinstance(run, NotStarted):
        said = run.output
        if output.json:
            output.verbatim((f"{line}\n".encode() for line in said[-1:]), paged=False)
        output.say(*(said[:-1] if output.json else said))
        return run.exit_code if run.exit_code > 0 else 1
    output.say(*run.warnings)
    lines = [
        f"The run of {plan.name} goes on as process {run.pid}",
        f"Its log: {os.path.relpath(run.log)}",
    ]
    data = {"event": "detached", "plan": plan.name, "pid": run.pid, "log": run.log}
    output.result(data, lambda: lines)
    output.suggest("git dwp status --watch, or: git dwp stop")
    return 0
