from collections.abc import Iterator

import click

from dwp_git.cli.options import Command, chosen_plan
from dwp_git.cli.output import Line, one_line, output, paint
from dwp_git.model.canonical import Json


@click.command(
    "clean",
    cls=Command,
    examples=[
        "git dwp clean --dry-run",
        "git dwp clean",
        "git dwp clean --id d20260105T0930004f2a1c",
    ],
)
@click.option("--dry-run", "-n", is_flag=True, help="Show what would go, and remove nothing.")
@click.option(
    "--id",
    "ids",
    multiple=True,
    metavar="ID",
    help="Remove just this, even if its work has not landed. May be repeated.",
)
def command(dry_run: bool, ids: tuple[str, ...]) -> None:
    """Show and free idle worktrees, finished runs and leftovers. The record stays, and so does
    work that has not landed. With --plan, only that plan's runs are looked at."""
    from dwp_git.flows.opening import choose_plan
    from dwp_git.flows.setup.clean import clean
    from dwp_git.flows.write_access import writable_repository

    repo, given = writable_repository(), chosen_plan()
    report = clean(repo, ids=ids, plan=given and choose_plan(repo, given), dry_run=dry_run)
    output.result(report, lambda: _lines(report))


def _lines(report: Json) -> Iterator[Line]:
    freed = "Would free" if report["dry_run"] else "Freed"
    for action, title in (("free", freed), ("keep", "Kept"), ("in_use", "In use")):
        items = [item for item in report["items"] if item["action"] == action]
        if items:
            yield paint(f"{title} {_size(sum(item['bytes'] for item in items))}", bold=True)
        elif action == "free":
            yield "Nothing to free"
        for item in items:
            reason = one_line(item["reason"])
            yield f"  {item['kind']:9}{item['id']:24}{_size(item['bytes']):>8}  {reason}"
            if action == "keep" and item["kind"] == "worktree":
                yield f"    {item['path']}"
        if items and action == "keep":
            yield "To remove one of these for good: git dwp clean --id ID"


def _size(count: float) -> str:
    for unit in ("kB", "MB", "GB"):
        count /= 1000
        if count < 999.5 or unit == "GB":
            break
    return f"{count:.1f} {unit}" if count < 10 else f"{count:.0f} {unit}"
