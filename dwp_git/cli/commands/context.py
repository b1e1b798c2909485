import click

from dwp_git.cli.options import Command, chosen_plan, task_option
from dwp_git.cli.output import output
from dwp_git.errors import WrongUsage
from dwp_git.model.canonical import Json
lazy from dwp_git.flows.opening import open_for_reading
lazy from dwp_git.flows.task.context import read_summary, surface_files, task_manifest
lazy from dwp_git.model.plan.contract import Contract
lazy from dwp_git.model.views.prompts import briefing


def _lines(contract: Contract, manifest: Json) -> list[str]:
    return [
        *briefing(contract, manifest),
        "",
        f"Next: {output.pasteable(manifest['next_action']['action'])}",
        f"inputs_fingerprint: {manifest['freshness']['inputs_fingerprint']}",
    ]


def _tell_freshness(path: str, saved: str | None, manifest: Json | None) -> int:
    current = manifest["freshness"]["inputs_fingerprint"] if manifest else None
    stale = saved is None or saved != current
    why = "the plan or the task's files have changed" if saved else "it holds no inputs_fingerprint"
    said = f"{path} is stale: {why}" if stale else f"{path} is fresh"
    task = manifest["task"] if manifest else None
    output.result(
        {"task": task, "stale": stale, "saved": saved, "current": current}, lambda: [said]
    )
    return int(stale)


@click.command(
    "context",
    cls=Command,
    examples=[
        "git dwp context -t writer --format json > summary.json",
        "git dwp context --check summary.json",
    ],
)
@task_option(required=False)
@click.option(
    "--check",
    type=click.Path(exists=True, dir_okay=False),
    metavar="FILE",
    help="Say whether this saved summary is stale; exit 1 if so.",
)
def command(task: str | None, check: str | None) -> int:
    """Show all that is needed to work on a task: its criteria, the rules, the dead ends and the
    next step. With --format json it is the standard's context manifest."""
    plan = open_for_reading(chosen_plan())
    named, saved = read_summary(check) if check else (None, None)
    if check and not (task or named or saved):
        return _tell_freshness(check, None, None)
    if not (task or named):
        raise WrongUsage("name a task", hint="add -t TASK; to see them: git dwp status")
    task = plan.contract.task_named(task or named or "")
    manifest = task_manifest(plan, task, surface_files(plan, task))
    if check:
        return _tell_freshness(check, saved, manifest)
    output.result(manifest, lambda: _lines(plan.contract, manifest), paged=True)
    return 0
