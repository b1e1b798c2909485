import sys
from collections.abc import Iterator

import click

from dwp_git import notices
from dwp_git.cli.options import Command, chosen_plan, task_option, timeout_option
from dwp_git.cli.output import Line, output, paint
from dwp_git.errors import TIMED_OUT
from dwp_git.model.canonical import parse_json
lazy from dwp_git.flows.checks.gate import GateOptions, run_gates
lazy from dwp_git.flows.checks.results import Checked
lazy from dwp_git.flows.write_access import open_for_writing
lazy from dwp_git.model.queue.readiness import next_command


def _json_string(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    try:
        value = None if text is None else parse_json(text)
    except ValueError:
        value = False
    if text is not None and not (isinstance(value, str) and value.strip() and "\0" not in value):
        raise click.BadParameter("""it must be a JSON string, such as '"pytest -q"'""")
    return value


def _lines(checks: list[Checked], folder: str, on_commit: bool) -> Iterator[Line]:
    for check in checks:
        mark = paint("passed", "green") if check.passed else paint("FAILED", "red", bold=True)
        yield mark, f"  {check.id}  {check.command}"
        if check.verdict:
            yield f"  control: {check.verdict}" + (f": {check.remark}" if check.remark else "")
        if check.exit_code:
            yield from (f"  | {line}" for line in check.output.splitlines()[-20:])
            cause = "timed out" if check.exit_code == TIMED_OUT else f"exit {check.exit_code}"
            yield f"  {cause}; log: {folder}/{check.log}"
    where = "HEAD, in a clean worktree" if on_commit else "your working tree, not a commit"
    yield paint(f"Checked: {where}", dim=True)


@click.command(
    "gate",
    cls=Command,
    examples=[
        "git dwp gate -t writer",
        "git dwp gate -t writer --criterion AC-writer --timeout 60",
    ],
)
@task_option()
@click.option("--criterion", metavar="AC", help="Only this criterion.")
@click.option(
    "--json",
    "given",
    metavar="""'"COMMAND"'""",
    callback=_json_string,
    help="The command, where an adopted plan's check is prose.",
)
@timeout_option("Stop a check after this long; default: the task's, or 600.")
@click.option(
    "--artifact",
    metavar="PATH",
    multiple=True,
    help="A file of the check, for a control whose plan names none.",
)
@click.option("--here", is_flag=True, help="Run in this checkout, even for an agent's work.")
def command(
    task: str,
    criterion: str | None,
    given: str | None,
    timeout: float | None,
    artifact: tuple[str, ...],
    here: bool,
) -> int:
    """Run a task's checks and the plan's invariant checks, and record the results. An agent's
    work that has landed is checked on HEAD, in a clean worktree; work done by hand is checked in
    this checkout. A control also runs its check on the old code. Exits 1 if any fails."""
    plan = open_for_writing(chosen_plan())
    task = plan.contract.task_named(task)
    checks, on_commit, held = run_gates(
        plan, task, GateOptions(criterion, given, timeout, artifact, here)
    )
    passed = all(check.passed for check in checks) and not held
    data = {
        "plan": plan.name,
        "task": task,
        "passed": passed,
        "where": "commit" if on_commit else "working_tree",
        "held": held and held.text,
        "checks": [each._asdict() for each in checks],
    }
    output.result(data, lambda: _lines(checks, plan.folder.relative, on_commit))
    if held:
        ways = f"see the diff and decide: git dwp approve -t {task}, or: git dwp retry -t {task}"
        notices.warn(f"the work is held: {held.text}\n  {ways}")
    if passed and sys.stdout.isatty():
        output.suggest(next_command(plan.contract, plan.state, task).command)
    return 0 if passed else 1
